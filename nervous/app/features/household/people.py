"""The operations that invite, list, rename, remove and stop people. The administrator sees only their names."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from nervous.app.core import invitations
from nervous.app.core.household import Caller, Household, find_named
from nervous.app.core.models import Name
from nervous.app.core.operation_kinds import Procedure
from nervous.app.core.secret_check import STORED
from nervous.app.features.household import shares
from nervous.kernel.codes import Code
from nervous.kernel.events import KERNEL, Draft
from nervous.kernel.messages import msg
from nervous.kernel.refusal import Refusal
from nervous.sdk.operations import DAILY_CHANGE, DAILY_VIEW, OWNER, Done, Nothing, Request, WhileStopped
from nervous.store.clock import optional_datetime
from nervous.store.latch import Latch

STOPPED_BY_ADMINISTRATOR = "app.household.stopped"
EVENTS = {
    STOPPED_BY_ADMINISTRATOR: msg("The administrator stopped everyone."),
}


class Called(Request):
    name: Annotated[Name, STORED]


class RemovePerson(Request):
    name: Name
    erase: bool = Field(False, description="Delete their files too, for good.")


@dataclass(frozen=True)
class Invited:
    name: str
    url: str
    expires_at: datetime | None


@dataclass(frozen=True)
class Resident:
    id: str | None
    name: str
    standing: Literal["administrator", "member", "invited", "removed"]
    is_set_aside: bool = False


@dataclass(frozen=True)
class AllStopped:
    stopped: int


@Procedure.declare("person.invite", OWNER, WhileStopped.OWNER_AND_TERMINAL)
def invite(caller: Caller, request: Called) -> Invited:
    """For the administrator: a link with which somebody sets themselves up, once, within a week."""
    household = caller.household
    caller.check_is_administrator()
    with household.membership_lock:
        # An imported person who has not chosen a passphrase yet may get a new link. Nobody else who is here may.
        earlier = _invitations(household)
        name = earlier.get(find_named(earlier, request.name) or "", request.name)
        imported = next((each.person for each in household.registry.invitations() if each.name == name), None)
        if imported is None:
            household.check_name_is_free(name)
        secret, invitation = invitations.create(household, name, imported)
        household.registry.invite(invitation)
    return Invited(name, invitations.link_to(household, secret), optional_datetime(invitation.expires_at))


@Procedure.declare("person.list", DAILY_VIEW, WhileStopped.OWNER_AND_TERMINAL)
def list_people(caller: Caller, request: Nothing) -> list[Resident]:
    """Everybody's name. The administrator also sees who is invited or removed."""
    household = caller.household
    found = [
        Resident(id, name, "administrator" if position == 0 else "member", id in household.set_aside)
        for position, (id, name) in enumerate(household.names.items())
    ]
    if household.is_administrator(caller.person):
        found += [Resident(None, each.name, "invited") for each in household.registry.invitations() if not each.person]
        found += [Resident(id, name, "removed") for id, name in household.registry.people(removed=True).items()]
    return found


@Procedure.declare("person.rename", OWNER, WhileStopped.OWNER_AND_TERMINAL)
def rename(caller: Caller, request: Called) -> Done:
    """Change the name by which you sign in, and by which the others know you."""
    household, id = caller.household, caller.person.id
    with household.membership_lock:
        if find_named(household.names, request.name) != id:
            household.check_name_is_free(request.name)
        if find_named(_invitations(household), request.name):
            raise Refusal(Code.NAME_TAKEN, msg("Somebody was invited under that name."), msg("Choose another name."))
        household.registry.rename(id, request.name)
        household.names = household.registry.people()
    return Done(id)


@Procedure.declare("person.remove", OWNER, WhileStopped.OWNER_AND_TERMINAL)
def remove(caller: Caller, request: RemovePerson) -> Resident:
    """For the administrator: end a member's access and all their work, or withdraw an invitation."""
    household = caller.household
    caller.check_is_administrator()
    with household.membership_lock:
        known = household.names | household.registry.people(removed=True)
        invited = _invitations(household)
        if (id := find_named(known, request.name)) == caller.person.id:
            raise Refusal(
                Code.BAD_REQUEST, msg("The administrator can't be removed."), msg("Export, and set up a new home.")
            )
        if id is not None:
            household.remove_person(id, erase=request.erase)
            if request.erase:
                shares.forget_viewer(household, id)
            return Resident(id, known[id], "removed")
        name = invited[_find_or_refuse(invited, request.name)]
        household.registry.withdraw_invitation(name)
        return Resident(None, name, "removed")


@Procedure.declare("person.readmit", OWNER, WhileStopped.OWNER_AND_TERMINAL)
def readmit(caller: Caller, request: Called) -> Done:
    """For the administrator: let a removed member sign in again, with the passphrase that they had."""
    household = caller.household
    caller.check_is_administrator()
    with household.membership_lock:
        removed = household.registry.people(removed=True)
        id = _find_or_refuse(removed, request.name)
        return Done(household.add_person(id, removed[id]).id)


@Procedure.declare("household.stop", DAILY_CHANGE, WhileStopped.OWNER_AND_TERMINAL)
def stop_everyone(caller: Caller, request: Nothing) -> AllStopped:
    """For the administrator: press everybody's Stop. Each person resumes for themselves."""
    caller.check_is_administrator()
    household = caller.household
    for id in household.names:
        with suppress(FileNotFoundError):  # without a folder there is nothing to run
            Latch(household.home.people / id).set(household.clock())
    for person in household.people.values():
        with suppress(Refusal):  # the latch has stopped them, even if the event can't be written
            person.ledger.append("household.stop", KERNEL, [Draft(STOPPED_BY_ADMINISTRATOR, person.id, {})])
    return AllStopped(len(household.names))


def _invitations(household: Household) -> dict[str, str]:
    return {each.digest: each.name for each in household.registry.invitations()}


def _find_or_refuse(names: dict[str, str], id_or_name: str) -> str:
    if id := find_named(names, id_or_name):
        return id
    raise Refusal(
        Code.NOT_FOUND,
        msg("There is no such person as “{name}”.", name=id_or_name),
        msg("See `nervous person list`."),
    )
