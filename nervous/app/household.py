"""Everyone in one home. Whoever opens it must hold the home's lock."""

import secrets
import shutil
import threading
import unicodedata
from collections.abc import Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field

from nervous.app import access, profile, proofs
from nervous.app.fair_pool import FairPool
from nervous.app.person import Person
from nervous.app.settings import Settings
from nervous.host.bounds import Bounds
from nervous.host.catalog import Catalog
from nervous.host.forgetting import cache_root
from nervous.host.vault import Vault
from nervous.kernel.durations import WEEK_MS
from nervous.kernel.events import KERNEL
from nervous.kernel.refusal import Refusal
from nervous.store.clock import Clock
from nervous.store.database import check_not_newer
from nervous.store.files import write_private
from nervous.store.home import Home, not_set_up
from nervous.store.ledger import DATABASE, Ledger
from nervous.store.registry import Invitation, Registry
from nervous.store.tokens import person_of
from nervous.store.transaction import Transaction, new_id

FIRST_NAME = "admin"
_INVITATION_MS = WEEK_MS


@dataclass(frozen=True)
class Caller:
    """An authenticated principal."""

    household: "Household"
    person: Person
    actor: str
    token: str | None = field(default=None, repr=False)

    def check_is_administrator(self) -> None:
        if not self.household.is_administrator(self.person):
            cause = "Only this machine's administrator may do that."
            raise Refusal("administrator_only", cause, "Ask them.")


def find_named(names: Mapping[str, str], id_or_name: str) -> str | None:
    """However a phone's keyboard spelt it."""

    def folded(text: str) -> str:
        visible = "".join(each for each in text if unicodedata.category(each) != "Cf")
        return " ".join(unicodedata.normalize("NFKC", visible).casefold().split())

    return next((id for id, name in names.items() if folded(id_or_name) in (id, folded(name))), None)


class Household:
    def __init__(self, home: Home, catalog: Catalog, settings: Settings, clock: Clock) -> None:
        self.home = home
        self.catalog = catalog
        self.settings = settings
        self.clock = clock
        self.config_fault: Refusal | None = None
        # Where people's browsers find it, which may be off this machine.
        self.url: str | None = None
        self.registry = Registry.open(home.registry)
        self.vault = Vault(self.registry, home.vault_key)
        for id in self.registry.people():  # all of them, before any is written to
            check_not_newer(home.people / id / DATABASE)
        for unfinished in home.people.glob(".importing-*"):
            shutil.rmtree(unfinished)
        self.names = self.registry.people()
        self.people = {id: self._open(id) for id in self.names}
        # For callers who have not yet proved who they are. Each passphrase check takes 64 MB.
        self.doorstep = FairPool(2, "doorstep")
        self.parsing = FairPool(2, "parsing")
        self.admitting = threading.Lock()
        if self.people and not home.terminal_token.exists():
            self._equip_terminal()

    def id_of(self, id_or_name: str | None) -> str | None:
        """By default, the administrator's."""
        return find_named(self.names, id_or_name) if id_or_name else next(iter(self.names), None)

    def person(self, id_or_name: str | None = None) -> Person:
        """By default, the administrator."""
        if not self.people:
            raise not_set_up()
        id = self.id_of(id_or_name)
        if id not in self.people:
            raise Refusal("unauthenticated", "That name doesn't go with that passphrase or code.", "Check both.")
        return self.people[id]

    def caller_with_token(self, token: str) -> Caller:
        person = self.people.get(person_of(token) or "")
        if person is None:
            raise access.unauthenticated() if self.people else not_set_up()
        return Caller(self, person, access.principal_of_token(person, token), token)

    def caller_with_passphrase(self, passphrase: str, person_id: str | None = None) -> Future[Caller]:
        def check() -> Caller:
            person = self.person(person_id)
            access.check_passphrase(person, passphrase)
            return Caller(self, person, person.owner)

        return self.doorstep.submit(self.id_of(person_id) or "", check)

    def is_administrator(self, person: Person) -> bool:
        return person is self.person()

    def invite_first_person(self) -> str | None:
        """A one-time invitation, which voids any earlier one. None once somebody lives here."""
        if self.people:
            return None
        secret = secrets.token_urlsafe(24)
        self.registry.invite(Invitation(proofs.digest(secret), FIRST_NAME))
        return secret

    def new_invitation(self, name: str, person: str | None = None) -> tuple[str, Invitation]:
        secret = secrets.token_urlsafe(24)
        return secret, Invitation(proofs.digest(secret), name, person, self.clock() + _INVITATION_MS)

    def link_to(self, invitation: str) -> str:
        return f"{self.url or f'http://127.0.0.1:{self.settings.server.port}'}/welcome/{invitation}"

    def check_name_is_free(self, name: str) -> None:
        if find_named(self.names | self.registry.people(removed=True), name):
            raise Refusal("name_taken", f"Somebody here is called “{name}” already.", "Choose another name.")

    def invitation(self, secret: str) -> Invitation:
        found = self.registry.invitation(proofs.digest(secret))
        if found and (found.expires_at is None or found.expires_at > self.clock()):
            return found
        if self.people and not secret:
            raise Refusal("already_set_up", "nervous has been set up already.", "Sign in with your passphrase.")
        remedy = (
            "Sign in if you have used it, or ask for a new one."
            if self.people
            else "Use the link that `nervous serve` printed last."
        )
        raise Refusal("bad_invitation", "This link is no longer valid.", remedy)

    def admit(self, secret: str, passphrase: str, zone: str) -> tuple[Person, str]:
        """Give a newcomer their ledger, or an imported one its passphrase. Answers with the recovery code too."""
        with self.admitting:
            invitation = self.invitation(secret)
            id, codes = invitation.person or new_id("per"), []
            passphrase_hash, chosen_zone = proofs.hash_passphrase(passphrase), profile.choose_zone(id, zone)

            def furnish(transaction: Transaction) -> None:
                transaction.append([chosen_zone])
                codes.append(access.set_owner_secrets(transaction, transaction.context.actor, passphrase_hash))

            if invitation.person:
                self.people[id].ledger.write("person.create", self.people[id].owner, furnish)
            else:
                Ledger.create(self.home.people / id, self.clock(), furnish)
            return self.move_in(id, invitation.name), codes[0]

    def move_in(self, id: str, name: str, invitation: Invitation | None = None) -> Person:
        """The registry's commit is what makes a folder under `people` somebody's."""
        self.registry.admit(id, name, invitation)
        self.names = self.registry.people()
        if id not in self.people:
            self.people = self.people | {id: self._open(id)}
        if len(self.people) == 1:
            self._equip_terminal()
            if address := self.home.address():
                self.home.publish(address._replace(invitation=None))
        return self.people[id]

    def move_out(self, id: str, *, erase: bool) -> None:
        """Their folder stays unless it is erased. Should they come back, they are stopped until they resume."""
        person = self.people.get(id)
        if person is not None:
            person.ledger.latch.set(self.clock())
        self.registry.remove(id, for_good=erase)
        self.names = self.registry.people()
        self.people = {other: each for other, each in self.people.items() if other != id}
        if person is not None:
            person.close()
        if erase:
            shutil.rmtree(self.home.people / id)

    def close(self) -> None:
        self.doorstep.close()
        self.parsing.close()
        for person in self.people.values():
            person.close()
        self.registry.close()

    def _open(self, id: str) -> Person:
        def bounds() -> Bounds | None:
            cache = cache_root(person.ledger)
            return None if self.is_administrator(person) else Bounds(cache, self.settings.household.members_may_reach)

        person = Person(self.home.people / id, self.vault, self.clock, bounds)
        return person

    def _equip_terminal(self) -> None:
        person = self.person()

        def replace_token(transaction: Transaction) -> str:
            transaction.credentials.remove_held_by(person.terminal)
            return access.issue_token(transaction, person.id, person.terminal)

        write_private(self.home.terminal_token, person.ledger.write("terminal.equip", KERNEL, replace_token).encode())
