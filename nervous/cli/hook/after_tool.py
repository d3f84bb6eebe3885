"""Reports how a tool call ended. Nothing of its output is sent."""

import json
import os

from nervous.cli.hook.connection import CallFailed, Connection, Json

_TRANSCRIPT_TAIL_BYTES = 4_000_000
_CODEX_OUTCOMES = {"completed": "succeeded", "failed": "failed"}


def report(event: Json, connection: Connection) -> None:
    call_id = event.get("tool_use_id")
    if not call_id or not (outcome := _outcome(event, connection.program)):
        return
    try:
        connection.call("tool.report", {"call_id": call_id, "outcome": outcome})
    except CallFailed:
        return  # the call has run, and the assistant can do nothing about a gap in the record


def _outcome(event: Json, program: str | None) -> str | None:
    response = event.get("tool_response")
    if event["hook_event_name"] == "PostToolUseFailure" or (isinstance(response, dict) and response.get("isError")):
        return "failed"
    if program == "codex" and event.get("tool_name") == "Bash":
        return _codex_command_outcome(event.get("transcript_path") or "", event["tool_use_id"])
    return "succeeded"


def _codex_command_outcome(transcript: str, call_id: str) -> str | None:
    """Codex tells a hook a command's output, but not its exit status. Only its transcript has that."""
    try:
        with open(transcript, "rb") as file:
            file.seek(max(os.path.getsize(transcript) - _TRANSCRIPT_TAIL_BYTES, 0))
            lines = [line for line in file if call_id.encode() in line]
    except OSError:
        return None
    for line in reversed(lines):
        try:
            item = json.loads(line)["payload"]["item"]
            if item["id"] == call_id:
                return _CODEX_OUTCOMES[item["status"]]
        except (ValueError, LookupError, TypeError):
            continue
    return None
