"""The SDK's Host: what a plugin reaches of the ledger, and with it the kernel's operations and cards."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from nervous.app.core import config_editing, profile, secret_check
from nervous.app.core.execute import run_now
from nervous.app.core.household import Caller, Household
from nervous.app.core.operation_kinds import PublicOperation, StopCommand
from nervous.app.core.person import Person
from nervous.app.features.growth import cards
from nervous.app.plugin_host import effects, notices, reach
from nervous.app.plugin_host.base import LedgerHost
from nervous.app.plugin_host.transaction import PluginTransaction
from nervous.kernel import grants, identity, stop
from nervous.kernel.codes import Code
from nervous.kernel.messages import msg
from nervous.kernel.refusal import Refusal
from nervous.sdk.endpoint import Endpoint, P, R
from nervous.sdk.host import Desk, Effect, Note, Notice, Offered, Outcome, ProgramHost, Ran
from nervous.sdk.manifest import Card, Manifest
from nervous.store.transaction import Transaction
from nervous.system import process_tree, script_digests

T = TypeVar("T")

_ANSWER_SECONDS = 10


@dataclass
class PluginHost(LedgerHost):
    household: Household
    person: Person

    def call(self, operation: Endpoint[P, R], /, *args: P.args, **fields: P.kwargs) -> R:
        return self._call_as(self.principal, operation, fields)

    def relay(self, operation: Endpoint[P, R], /, *args: P.args, **fields: P.kwargs) -> R:
        if operation not in self.manifest.relays:
            raise ValueError(f"{operation} is not in the manifest's relays")
        return self._call_as(self.caller, operation, fields)

    def change_settings(self, values: Mapping[str, str | int]) -> None:
        Caller(self.household, self.person, self.caller).check_is_administrator()
        with self.person.ledger.snapshot() as snapshot:
            identity.check_owner(snapshot.state, self.caller)
            stop.check_running(snapshot.state, self.person.ledger.context(self.caller))
        if unknown := values.keys() - self.manifest.settings.keys():
            raise ValueError(f"{min(unknown)} is not in the manifest's [settings]")
        config_editing.change_settings(self.household, self.manifest.name, values)
        self.settings = self.household.settings.of_plugin(self.manifest.name)

    def offer(self, key: str, card: Card, payload: Mapping[str, object] | None = None) -> None:
        instance = cards.CardInstance(self._card_id(key), "option", self.manifest.name, card, payload=payload or {})
        self.person.ledger.write(cards.STREAM, self.principal, lambda transaction: cards.draft(transaction, instance))

    def offered(self, key: str) -> Offered | None:
        with self.person.ledger.snapshot() as snapshot:
            instance = cards.drafted(snapshot, self._card_id(key))
        return None if instance is None else Offered(instance.id, instance.is_on, instance.payload)

    @property
    def serves_the_owner(self) -> bool:
        return self.caller == self.person.owner

    def check_holds_no_secret(self, content: object) -> None:
        with self.person.ledger.snapshot() as snapshot:
            secret_check.check(self.runtime, snapshot, content)

    def together(self, work: Callable[[Desk], T]) -> T:
        caller = Caller(self.household, self.person, self.principal)

        def in_transaction(transaction: Transaction) -> T:
            stop.check_running(transaction.state, transaction.context)
            if not cards.of_plugin(transaction, self.manifest).is_on:
                raise Refusal(
                    Code.CARD_NOT_APPROVED,
                    msg("“{title}” is switched off.", title=self.manifest.card.title),
                    msg("Switch it on."),
                )
            if self.runtime.closing.is_set():
                raise Refusal(
                    Code.INTERRUPTED, msg("nervous is shutting down."), msg("It goes on after the next start.")
                )
            return work(PluginTransaction(caller, transaction, self._stream, self._draft))

        return self.person.ledger.write(self._stream, self.principal, in_transaction)

    def in_background(self, key: str, work: Callable[[ProgramHost], None]) -> None:
        def as_itself() -> None:
            host = host_for(self.household, self.person, self.manifest)
            if host.principal != self.person.guest:
                work(host)

        self.person.threads.plugin_background.start(f"{self._stream} {key}", as_itself)

    def scripts_of(self, run: Sequence[str], folder: str) -> dict[str, str]:
        self.check_may_start_processes()
        return script_digests.digests(run, folder, ())

    def run_program(
        self, id: str, run: Sequence[str], folder: str, seconds: float, given: str, variables: Mapping[str, str]
    ) -> Ran:
        reach.permit(self.person, self.principal, reach.PROGRAM)
        return reach.run_program(self.person, id, run, folder, seconds, given, variables)

    def end_program(self, id: str) -> None:
        if self.is_administrator:
            process_tree.kill_tree(id)

    def post(self, url: str, headers: Mapping[str, str], body: str, seconds: float) -> tuple[int, str]:
        reach.permit(self.person, self.principal, reach.SERVICE)
        return reach.post(self.person, url, headers, body, seconds)

    def compute_warm(
        self, folder: str, confined: bool, seconds: float, function: Callable[..., Any], *args: Any
    ) -> Any:
        self.check_may_start_processes()
        if not confined:
            reach.permit(self.person, self.principal, reach.PROGRAM)
        return self.runtime.process_pool.call(folder, confined, seconds, partial(function, *args))

    def translate(self, text: str) -> str:
        from nervous.system.translation import language_for  # Babel is slow to load, and few commands need it

        with self.person.ledger.snapshot() as snapshot:
            locale = profile.locale_of(snapshot)
        installed = self.household.plugins.manifests.values()
        return language_for(locale, installed, self._switched_on()).translate(text) if locale else text

    def _switched_on(self) -> list[Manifest]:
        with self.person.ledger.snapshot() as snapshot:
            return [each for each in self.household.plugins.manifests.values() if cards.of_plugin(snapshot, each).is_on]

    def link(self, path: str) -> str | None:
        return None if self.household.url is None else self.household.url.rstrip("/") + path

    def notices(self) -> list[Notice]:
        ledger, plugins = self.person.ledger, self.household.plugins
        with ledger.snapshot() as snapshot:
            grants.check_granted(snapshot.state, ledger.context(self.principal), notices.NOTICE_VIEW, "notices")
        found = notices.of_the_daemon(self.household, self.person, self._own_actions())
        for manifest in self._switched_on():
            asking = partial(plugins.load(manifest.name).notices, host_for(self.household, self.person, manifest))
            with suppress(Refusal, TimeoutError):  # one plugin's fault must not silence an alarm
                found += self.person.threads.plugins[manifest.name].call_with_timeout(
                    "notices", asking, _ANSWER_SECONDS
                )
        return found

    def perform(self, effect: Effect, act: Callable[[], object], notes: Callable[[str], Sequence[Note]]) -> None:
        self._began_stopped = False
        effects.perform(self.person, self.principal, effect, act, lambda id: map(self._draft, notes(id)))

    def outcome(self, effect: str) -> Outcome:
        with self.person.ledger.snapshot() as snapshot:
            return effects.outcome(snapshot, effect, self._own_actions())

    def _own_actions(self) -> set[str]:
        return {action for each in self.manifest.card.permissions for action in (each.action, *each.also)}

    def _card_id(self, key: str) -> str:
        return cards.card_id(f"{self.manifest.name}.{key}")

    def _call_as(self, actor: str, name: Endpoint[P, R], fields: Mapping[str, object]) -> R:
        operation = self.household.operations[name]
        if isinstance(operation, PublicOperation | StopCommand):
            raise ValueError(f"{name} is not for plugins")
        answer = run_now(Caller(self.household, self.person, actor), operation, operation.parse(fields))
        as_json: R = operation.response.dump_python(answer, mode="json")
        return as_json


def host_for(household: Household, person: Person, manifest: Manifest, caller: str | None = None) -> PluginHost:
    """With no caller, the plugin acts on its own. While its card is off, it has only what its caller has."""
    with person.ledger.snapshot() as snapshot:
        instance, zone = cards.of_plugin(snapshot, manifest), profile.zone_of(snapshot)
    principal = (instance.status.principal if instance.is_on else caller) or person.guest
    settings = household.settings.of_plugin(manifest.name)
    return PluginHost(person.runtime, manifest, settings, zone, principal, caller or principal, household, person)
