"""The tables of the daemon's own operations and event types. A new feature module is listed here."""

from nervous.app import batch
from nervous.app.core import auth, jobs, profile
from nervous.app.features import account, memory, status
from nervous.app.features.assistants import (
    call_record,
    patterns,
    principals,
    processes,
    standing,
    supervision,
    tool_check,
    tool_questions,
    tools,
)
from nervous.app.features.backups import exporting, records
from nervous.app.features.backups import operations as backups
from nervous.app.features.effects import failures, named_secrets, places
from nervous.app.features.gate import channels, secrets
from nervous.app.features.gate import operations as gate
from nervous.app.features.growth import building, cards, friction, friction_operations, programs, usage
from nervous.app.features.growth import operations as growth
from nervous.app.features.history import operations as history
from nervous.app.features.history import remote_verifier
from nervous.app.features.household import people, shares, trial
from nervous.app.features.inbox import approvals
from nervous.app.features.inbox import operations as inbox
from nervous.app.features.tasks import changes, commands, views
from nervous.sdk.operations import operations_in

_WITH_OPERATIONS = (
    *(account, status, principals, memory, commands, views, changes),
    *(gate, inbox, approvals, batch, channels, secrets, history, backups, growth),
    call_record,
    *(tools, tool_check, standing, patterns, processes, remote_verifier, friction_operations, people, shares, trial),
)
OPERATIONS = {operation.name: operation for operation in operations_in(*_WITH_OPERATIONS)}

# The sentence that Activity shows for each `app.` event. Each comes from the module that writes the event.
EVENTS: dict[str, str] = {
    **auth.EVENTS,
    **building.EVENTS,
    **cards.EVENTS,
    **exporting.EVENTS,
    **failures.EVENTS,
    **friction.EVENTS,
    **jobs.EVENTS,
    **named_secrets.EVENTS,
    **people.EVENTS,
    **places.EVENTS,
    **principals.EVENTS,
    **profile.EVENTS,
    **programs.EVENTS,
    **records.EVENTS,
    **shares.EVENTS,
    **supervision.EVENTS,
    **patterns.EVENTS,
    **call_record.EVENTS,
    **tool_questions.EVENTS,
    **trial.EVENTS,
    **usage.EVENTS,
    **remote_verifier.EVENTS,
}
