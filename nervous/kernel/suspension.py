"""Recording refusals, and suspending a principal that keeps trying what is forbidden. See contracts/gate.md."""

from dataclasses import dataclass, replace

from nervous.kernel.codes import Code
from nervous.kernel.durations import MINUTE_MS
from nervous.kernel.events import Context, Draft, Event
from nervous.kernel.header import Header, Token
from nervous.kernel.identity import Principal, check_owner, known_principal
from nervous.kernel.messages import msg
from nervous.kernel.refusal import Refusal
from nervous.kernel.state import Record, State, require

# The refusals that count as a strike. Expiry, Stop, a budget, a lost race and an outage don't, because a
# well-behaved assistant meets all of those.
FORBIDDEN = frozenset({Code.NO_GRANT, Code.OWNER_ONLY, Code.WIDER_THAN_PARENT, Code.OWN_WORK, Code.REQUEST_CHANGED})
STRIKES = 10
WINDOW_MS = 10 * MINUTE_MS


@dataclass(frozen=True, slots=True)
class Strikes(Record):
    table = "strikes"
    count: int
    since: int


class RequestRefused(Event):
    """A request was refused."""

    type = "request.refused"
    operation: Token
    code: Token

    def apply(self, state: State, header: Header) -> None:
        if self.code in FORBIDDEN:
            strikes = state.get(Strikes, header.actor)
            if strikes is None or not strikes.count or abs(header.at - strikes.since) > WINDOW_MS:
                strikes = Strikes(header.actor, 0, header.at)
            state.put(replace(strikes, count=strikes.count + 1))


class PrincipalSuspended(Event):
    """An assistant was suspended, because it kept trying what it may not do."""

    type = "principal.suspended"

    def apply(self, state: State, header: Header) -> None:
        state.put(replace(require(state, Principal, header.subject), state="suspended"))


class PrincipalReinstated(Event):
    """A suspension was lifted."""

    type = "principal.reinstated"

    def apply(self, state: State, header: Header) -> None:
        state.put(replace(require(state, Principal, header.subject), state="active"))
        state.put(Strikes(header.subject, 0, header.at))


def trace_of(refusal: Refusal, operation: str, actor: str) -> Draft:
    return RequestRefused(operation=operation, code=refusal.code).to_draft(refusal.subject or actor)


def is_due(state: State, actor: str) -> bool:
    """Whether the actor has enough strikes to be suspended.

    Plugins and permanent principals never are. Suspending the terminal would lock a person out of their command line.
    """
    principal, strikes = state.get(Principal, actor), state.get(Strikes, actor)
    if principal is None or principal.is_permanent or principal.kind == "plugin" or principal.state != "active":
        return False
    return strikes is not None and strikes.count >= STRIKES


def reinstate(state: State, context: Context, id: str) -> list[Draft]:
    check_owner(state, context.actor)
    if known_principal(state, id).state != "suspended":
        raise Refusal(Code.ILLEGAL_MOVE, msg("{id} is not suspended.", id=id), msg("Nothing needs doing."), id)
    return [PrincipalReinstated().to_draft(id)]
