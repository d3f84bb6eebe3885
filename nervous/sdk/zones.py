"""The time zone that a person names, or that their machine is in."""

from zoneinfo import ZoneInfo

from nervous.sdk.messages import msg
from nervous.sdk.refusal import Code, Refusal


def checked_zone(name: str) -> str:
    """Returns the name if it is an IANA time zone, and refuses it otherwise."""
    try:
        return ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        cause = msg("There is no time zone called “{name}”.", name=name[:80])
        raise Refusal(Code.UNKNOWN_ZONE, cause, msg("Use a name such as Europe/Berlin or America/New_York.")) from None


def machine_zone() -> str:
    import tzlocal  # slow to load

    try:
        return checked_zone(tzlocal.get_localzone_name() or "UTC")
    except (KeyError, ValueError):
        cause = msg("This machine's time zone has no standard name.")
        raise Refusal(Code.UNKNOWN_ZONE, cause, msg("Give one, such as --tz Europe/Berlin.")) from None
