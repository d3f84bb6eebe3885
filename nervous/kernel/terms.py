"""The kernel's names for records and their states, as translatable words for use inside a refusal."""

from nervous.kernel.messages import msg

_RECORDS = [
    msg("action"),
    msg("channel"),
    msg("dependency"),
    msg("grant"),
    msg("memory"),
    msg("request"),
    msg("task"),
]
_STATES = [
    msg("active"),
    msg("approved"),
    msg("asked"),
    msg("blocked"),
    msg("cancelled"),
    msg("claimed"),
    msg("confirmed"),
    msg("done"),
    msg("failed"),
    msg("open"),
    msg("rejected"),
    msg("revoked"),
    msg("started"),
    msg("submitted"),
    msg("succeeded"),
    msg("superseded"),
    msg("unconfirmed"),
    msg("unknown"),
    msg("used"),
    msg("withdrawn"),
]
_TERMS = {str(message): message for message in [*_RECORDS, *_STATES]}


def term(name: str) -> str:
    """A name that isn't listed stays English."""
    return _TERMS.get(name, name)
