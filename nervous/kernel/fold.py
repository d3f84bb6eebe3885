"""The fold: every type of event and record, and what one header does to the state."""

from dataclasses import fields
from typing import Any

from nervous.kernel import (
    actions,
    budgets,
    channels,
    dependencies,
    gate,
    grants,
    identity,
    leases,
    ledger,
    memory,
    signin,
    stop,
    suspension,
    tasks,
    verdicts,
)
from nervous.kernel.codes import Code
from nervous.kernel.events import Event
from nervous.kernel.header import Header, data_of
from nervous.kernel.messages import msg
from nervous.kernel.refusal import Refusal
from nervous.kernel.state import Record, State

_CONTRACT_MODULES = (
    *(ledger, identity, grants, signin, stop, memory),
    *(tasks, dependencies, leases, verdicts),
    *(gate, budgets, actions, suspension, channels),
)
_DECLARED = [value for module in _CONTRACT_MODULES for value in vars(module).values() if isinstance(value, type)]

EVENT_TYPES = {kind.type: kind for kind in _DECLARED if issubclass(kind, Event) and kind is not Event}
RECORD_KINDS = {kind.table: kind for kind in _DECLARED if issubclass(kind, Record) and kind is not Record}

# Events of these families are stored and chained, but mean nothing to the kernel.
OPAQUE_FAMILIES = ("app.", "plugin.")


def apply(state: State, header: Header, line: bytes | None = None) -> None:
    """Folds one event into the state.

    Pass `line` for an event that another program may have written. Its data is then validated strictly.
    """
    kind = EVENT_TYPES.get(header.type)
    if kind is not None and header.version == 1:
        event = kind.model_validate_json(data_of(line), strict=True) if line else kind.model_validate(header.data)
        event.apply(state, header)
    elif not header.type.startswith(OPAQUE_FAMILIES):
        raise Refusal(
            Code.STORE_TOO_NEW,
            msg(
                "Event {seq} is a {type} of version {version}, which this program doesn't know.",
                seq=header.seq,
                type=header.type,
                version=header.version,
            ),
            msg("Upgrade nervous. Nothing was changed."),
        )


def as_json(state: State) -> dict[str, Any]:
    """The state as contracts/state.md defines it. `derivations` only repeats each memory's parents."""
    tables = {name: _table_as_json(state, kind) for name, kind in RECORD_KINDS.items() if kind is not memory.Derivation}
    return tables | {"system": tables["system"][ledger.SYSTEM]}


def stream_of(event_type: str) -> str | None:
    """The stream by which an opaque event is looked up: `plugin.NAME` or `app.NAME`. A kernel event has none."""
    return ".".join(event_type.split(".")[:2]) if event_type.startswith(OPAQUE_FAMILIES) else None


def _table_as_json(state: State, kind: type[Record]) -> dict[str, Any]:
    names = [field.name for field in fields(kind) if field.name != "id"]
    return {record.id: {name: getattr(record, name) for name in names} for record in state.each(kind)}
