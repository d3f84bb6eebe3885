"""Binds the approval of a command to the scripts that it runs."""

from collections.abc import Sequence

from nervous.kernel.codes import Code
from nervous.kernel.messages import msg
from nervous.kernel.refusal import Refusal
from nervous.system import script_digests


def pin(run: Sequence[str], folder: str, pins: Sequence[str]) -> dict[str, str]:
    """Returns each script's digest by its path.

    A script that can't be found could be swapped unseen, so it is refused, unless `pins` names the files that matter.
    """
    found = script_digests.digests(run, folder, pins)
    missing = next((path for path, digest in found.items() if digest == script_digests.ABSENT), None)
    if missing and not pins:
        raise Refusal(
            Code.BAD_REQUEST,
            msg(
                "The command's script {missing} doesn't exist, so an approval could not be bound to it.",
                missing=missing,
            ),
            msg("Write the script first and name it plainly, or list its files in `pins`."),
        )
    return found
