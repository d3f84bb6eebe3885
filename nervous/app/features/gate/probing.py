"""Channels that are proved by a GET. A plugin's channels are proved by the plugin's own reads."""

from contextlib import suppress
from functools import partial

from nervous.app.core.person import Person
from nervous.app.core.reads import Read, gated_read
from nervous.kernel.channels import Channel
from nervous.kernel.codes import Code
from nervous.kernel.gate import Attempt
from nervous.kernel.messages import msg
from nervous.kernel.permissions import CHANNEL_PROBE
from nervous.kernel.refusal import Refusal
from nervous.sdk.host import Reading
from nervous.system import io

_SECONDS = 30
_FEWEST_MS_APART = 60_000


def probe(person: Person, id: str) -> None:
    """A failure is not raised: it is on record, and shows in the channel's health."""
    with person.ledger.snapshot() as snapshot:
        sealed = snapshot.sealed_secret(id)

    def get() -> Reading[None]:
        if sealed is None:
            raise Refusal(
                Code.SECRET_UNREADABLE, msg("Its address is not in the vault."), msg("Forget it, and add it again.")
            )
        request = partial(io.send, "GET", person.runtime.unseal(id, sealed), {}, None)
        answer = person.runtime.supervise(request, _SECONDS)
        if not 200 <= answer.status < 300:
            raise Refusal(
                Code.SERVER_ERROR,
                msg("The answer had status {status}.", status=answer.status),
                msg("Look at the other side."),
            )
        return Reading(None, changed=True, bytes=len(answer.text))

    with suppress(Refusal):
        gated_read(person.ledger, Read(person.verifier, Attempt(CHANNEL_PROBE, id), id), get)


def start_all_due(person: Person) -> None:
    """At half the freshness limit, so that one slow answer doesn't make a channel stale."""
    with person.ledger.snapshot() as snapshot:
        probed = [each for each in snapshot.state.where(Channel, probe=CHANNEL_PROBE) if each.state != "closed"]
    for channel in probed:
        wait = max((channel.fresh_ms or 0) // 2, _FEWEST_MS_APART)
        if channel.fresh_ms and not 0 <= person.ledger.clock() - (channel.tried_at or 0) < wait:
            person.threads.background.start(channel.id, partial(probe, person, channel.id), again=False)
