"""What a member, who is anybody but the administrator, may not do on the server. No grant or approval changes it."""

from pathlib import Path

from nervous.kernel.codes import Code
from nervous.kernel.messages import msg
from nervous.kernel.refusal import Refusal
from nervous.system.sandbox import Network, Sandbox


def member_sandbox(caches: Path, may_reach: tuple[Network, ...]) -> Sandbox:
    """A member's work may read their own caches, and connect to public addresses and those in `may_reach`."""
    refusal = not_for_members(
        msg("Only the administrator may have this server reach a private address."),
        msg("Use a public address, or ask them to list this one under household.members_may_reach."),
    )
    return Sandbox(caches, may_reach, connection_refusal=refusal)


def not_for_members(cause: str, remedy: str) -> Refusal:
    return Refusal(Code.NOT_FOR_MEMBERS, cause, remedy)


def no_files() -> Refusal:
    return not_for_members(
        msg("Only the administrator may have this server read its own files."), msg("Upload the file instead.")
    )


def no_processes() -> Refusal:
    return not_for_members(
        msg("Only the administrator may have this server start a program."),
        msg("Run it on a machine of your own, with `nervous worker`."),
    )
