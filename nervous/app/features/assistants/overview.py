"""What the owner sees of each assistant: whether it is gated, what it may do, what it did today and what it spent."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime, time
from itertools import islice, takewhile
from typing import Literal, get_args
from zoneinfo import ZoneInfo

from pydantic import Field

from nervous.app.core import passwords, profile
from nervous.app.core.models import Named
from nervous.app.core.operation_kinds import Query, QueryContext
from nervous.app.features.assistants import call_history, hook_settings, permission_text, principals
from nervous.app.features.assistants.call_history import CallView
from nervous.app.features.assistants.hook_settings import GateStatus
from nervous.app.features.assistants.permission_text import PermissionView, permission_view
from nervous.kernel.actions import Action
from nervous.kernel.grants import Grant
from nervous.kernel.header import Count
from nervous.kernel.identity import Principal, check_owner
from nervous.kernel.messages import Message, join, msg, plural, sentences
from nervous.kernel.permissions import TOOL_USE
from nervous.sdk.operations import DAILY_VIEW, Nothing, WhileStopped
from nervous.store import call_queries
from nervous.store.clock import millis, optional_datetime, to_datetime

_SPENT_BY_REQUEST = "amount > 0 AND state IN ('used', 'started', 'succeeded', 'unknown') AND changed_at >= ?"


class ShowAssistant(Named):
    limit: int = Field(50, ge=1, le=1_000, description="How many calls.")
    before: Count | None = Field(None, description="Only calls before the one with this `seq`.")
    with_ordinary: bool = Field(True, description="If false, only calls that needed a yes or were denied.")


@dataclass(frozen=True)
class Gating:
    """Whether the assistant's own tool calls reach the gate. `says` explains it, and gives the remedy.

    `unseen` was connected, but not from this home, so its settings can't be read. `token_only` never was connected.
    """

    state: Literal["proved", "unproved", "not_gated", "unseen", "token_only"]
    says: str
    proved_at: datetime | None = None


@dataclass(frozen=True)
class Today:
    """Since the owner's midnight. `risky` counts the calls that sent, spent, deleted or shared, and went ahead.

    `spent` is what it spent through the gate, in the smallest unit of money. A tool call names no amount.
    """

    calls: int
    risky: int
    denied: int
    waiting: int
    spent: int
    says: str
    says_of_spending: str


@dataclass(frozen=True)
class AssistantView:
    id: str
    name: str
    state: Literal["active", "suspended", "revoked"]
    gating: Gating
    permissions: list[PermissionView]
    today: Today


@dataclass(frozen=True)
class AssistantDetail:
    """If `is_redacted`, the calls' files are left out. `days_kept` is how long a call stays in the record."""

    assistant: AssistantView
    calls: list[CallView]
    has_older: bool
    is_redacted: bool
    days_kept: int


@Query.declare("assistant.list", DAILY_VIEW, WhileStopped.OWNER_AND_TERMINAL)
def list_assistants(view: QueryContext, request: Nothing) -> list[AssistantView]:
    """The assistants, with each removed one whose calls are still in the record. An assistant sees only itself."""
    overview = _Overview(view)
    return [
        overview.of(each)
        for each in view.state.where(Principal)
        if principals.is_an_assistant(each) and _may_see(view, each)
        if each.state != "revoked" or call_queries.subjects_of(view.store, each.id)
    ]


@Query.declare("assistant.show", DAILY_VIEW, WhileStopped.OWNER_AND_TERMINAL)
def show_assistant(view: QueryContext, request: ShowAssistant) -> AssistantDetail:
    """One assistant with its recent tool calls, newest first."""
    assistant = principals.known_assistant(view.store, request.id)
    if not _may_see(view, assistant):
        check_owner(view.state, view.context.actor)
    every_call = call_history.calls_of(view, assistant.id, with_ordinary=request.with_ordinary)
    wanted = (call for call in every_call if request.before is None or call.seq < request.before)
    calls = list(islice(wanted, request.limit + 1))
    return AssistantDetail(
        assistant=_Overview(view).of(assistant),
        calls=calls[: request.limit],
        has_older=len(calls) > request.limit,
        is_redacted=not call_history.may_read_files(view, assistant.id),
        days_kept=view.caller.household.settings.assistants.record_days,
    )


def _may_see(view: QueryContext, assistant: Principal) -> bool:
    return view.context.actor in (assistant.id, view.caller.person.owner, view.caller.person.terminal)


class _Overview:
    """Reads once what all the assistants' views need."""

    def __init__(self, view: QueryContext) -> None:
        self._view = view
        zone = ZoneInfo(profile.zone_of(view.store))
        self._midnight = datetime.combine(to_datetime(view.context.now).astimezone(zone), time(), zone)
        self._spent = _spent_since(view, millis(self._midnight))
        self._connected = _connected_programs(view)

    def of(self, assistant: Principal) -> AssistantView:
        view = self._view
        grants = view.state.where(Grant, principal=assistant.id)
        current = (each for each in grants if not each.has_ended and each.is_current(view.context.now))
        permissions = [permission_view(view, each) for each in current]
        permissions.sort(key=lambda each: get_args(permission_text.Kind).index(each.kind))
        gating = _gating(self._connected.get(assistant.id), any(TOOL_USE in each.actions for each in grants))
        name = view.store.who(assistant.id)
        return AssistantView(assistant.id, name, assistant.state, gating, permissions, self._today(assistant.id))

    def _today(self, assistant: str) -> Today:
        calls = list(takewhile(lambda call: call.at >= self._midnight, call_history.calls_of(self._view, assistant)))
        outcomes = Counter(call.outcome for call in calls)
        risky = [call for call in calls if call.classes and call.outcome in ("ran", "failed", "allowed")]
        denied, waiting, spent = outcomes["denied"], outcomes["waiting"], self._spent[assistant]
        return Today(
            calls=len(calls),
            risky=len(risky),
            denied=denied,
            waiting=waiting,
            spent=spent,
            says=_calls_in_words(len(calls), len(risky), denied, waiting),
            says_of_spending=_spending_in_words(spent, sum("spend" in call.classes for call in risky)),
        )


def _connected_programs(view: QueryContext) -> dict[str, GateStatus]:
    """By the id of the assistant whose token the hook holds. Names prove nothing: anybody can choose one."""
    home = view.caller.household.home
    statuses, found = hook_settings.gate_status(home), {}
    for installation in hook_settings.load_all(home):
        credential = view.store.credentials.find(passwords.digest(installation.token))
        if credential and installation.program in statuses:
            found[credential.principal] = statuses[installation.program]
    return found


def _gating(status: GateStatus | None, was_connected: bool) -> Gating:
    if status is None and was_connected:
        says = msg(
            "It was set up on another computer, or its setup here is gone, so nervous can’t tell whether it is asked "
            "before each step. Run `nervous doctor` where the assistant runs."
        )
        return Gating("unseen", says)
    if status is None:
        says = msg(
            "It only has a token. nervous controls what it does here, with your tasks and memory, but can’t see or "
            "stop what it does anywhere else."
        )
        return Gating("token_only", says)
    by_state = {
        "proved": msg("nervous checks each step before it happens, and asks you about those that it knows to be risky."),
        "unproved": msg("It is set up to ask nervous before each step, but that is not confirmed."),
        "not_gated": msg("It can act without asking nervous, and Stop doesn’t reach it."),
    }
    return Gating(status.state, sentences(by_state[status.state], status.why), optional_datetime(status.proved_at))


def _spent_since(view: QueryContext, since: int) -> Counter[str]:
    spent: Counter[str] = Counter()
    for permit in call_queries.permits_with_an_amount(view.store, since):
        spent[permit.actor] += permit.data.get("amount", 0)
    for action in view.store.state.select(Action, _SPENT_BY_REQUEST, since):
        spent[action.principal] += action.amount
    return spent


def _calls_in_words(calls: int, risky: int, denied: int, waiting: int) -> Message:
    if not calls:
        return msg("No tool calls.")
    parts = [
        (calls, plural("{n:,} tool call", "{n:,} tool calls", calls)),
        (risky, msg("{n:,} risky and allowed", n=risky)),
        (denied, msg("{n:,} denied", n=denied)),
        (waiting, msg("{n:,} waiting for you", n=waiting)),
    ]
    return msg("{counts}.", counts=join(msg(", "), (text for count, text in parts if count)))


def _spending_in_words(spent: int, unpriced: int) -> Message:
    known = msg("{amount:,} cents.", amount=spent) if spent else None
    unknown = plural(
        "{n:,} tool call may have cost money, but nervous can’t see how much.",
        "{n:,} tool calls may have cost money, but nervous can’t see how much.",
        unpriced,
    )
    return sentences(known, unknown if unpriced else None) or msg("Nothing that nervous can see.")
