"""A program or a request that a plugin asks for. Each passes the gate, and its secrets stay on this side."""

import tempfile
from collections.abc import Mapping, Sequence
from functools import partial

from nervous.app.core.person import Person
from nervous.app.features.effects import named_secrets, places
from nervous.kernel import gate
from nervous.kernel.codes import Code
from nervous.kernel.messages import msg
from nervous.kernel.refusal import Refusal
from nervous.kernel.secrets import redact_encoded
from nervous.sdk.host import Ran
from nervous.system import commands, io

PROGRAM, SERVICE = "effect.program", "effect.service"

_LONGEST_OUTPUT = 4_000_000


def permit(person: Person, principal: str, action: str) -> None:
    person.runtime.permit(principal, gate.Attempt(action, places.ANYWHERE))


def run_program(
    person: Person, id: str, run: Sequence[str], folder: str, seconds: float, given: str, variables: Mapping[str, str]
) -> Ran:
    runtime = person.runtime
    filled, used = named_secrets.filled(person, {"env": variables})
    with tempfile.TemporaryFile() as stdin, tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        stdin.write(given.encode("utf-8", "replace"))
        stdin.seek(0)
        status = runtime.supervise_command(id, run, folder, seconds, filled, (stdin, stdout, stderr))
        stdout.seek(0)
        said = [stdout.read(_LONGEST_OUTPUT).decode("utf-8", "replace"), commands.tail(stderr)]
    if status is None and runtime.should_abort():
        raise Refusal(
            Code.INTERRUPTED, msg("It was ended by a Stop or a shutdown."), msg("Try again once it is running.")
        )
    if status is None:
        raise Refusal(
            Code.TIMED_OUT,
            msg("It took longer than the limit of {seconds:g} seconds.", seconds=seconds),
            msg("Try again later."),
        )
    return Ran(status, *(redact_encoded(text, used) if used else text for text in said))


def post(person: Person, url: str, headers: Mapping[str, str], body: str, seconds: float) -> tuple[int, str]:
    filled, used = named_secrets.filled(person, {"url": url, "headers": headers})
    answer = person.runtime.supervise(partial(io.send, "POST", url, filled, body, seconds), seconds)
    return answer.status, redact_encoded(answer.text, used) if used else answer.text
