"""Tests channels with a GET request. A plugin's channels are tested by the plugin's own reads instead."""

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

_TIMEOUT_SECONDS = 30
_MIN_INTERVAL_MS = 60_000


def probe(person: Person, id: str) -> None:
    """Probes one channel. A failure is recorded and shows in the channel's health, so it is not raised."""
    with person.ledger.snapshot() as snapshot:
        sealed = snapshot.sealed_secret(id)

    def get() -> Reading[None]:
        if sealed is None:
            raise Refusal(
                Code.SECRET_UNREADABLE,
                msg("The channel's address is not in the vault."),
                msg("Forget the channel, and add it again."),
            )
        request = partial(io.send, "GET", person.runtime.unseal(id, sealed), {}, None)
        answer = person.runtime.supervise(request, _TIMEOUT_SECONDS)
        if not 200 <= answer.status < 300:
            raise Refusal(
                Code.SERVER_ERROR,
                msg("The answer had status {status}.", status=answer.status),
                msg("Check whether the server is working."),
            )
        return Reading(None, changed=True, bytes=len(answer.text))

    with suppress(Refusal):
        gated_read(person.ledger, Read(person.verifier, Attempt(CHANNEL_PROBE, id), id), get)


def start_all_due(person: Person) -> None:
    """Probes each channel after half of its freshness limit, so that one slow answer doesn't make it stale."""
    with person.ledger.snapshot() as snapshot:
        probed = [each for each in snapshot.state.where(Channel, probe=CHANNEL_PROBE) if each.state != "closed"]
    for channel in probed:
        if not channel.fresh_ms:
            continue
        interval = max(channel.fresh_ms // 2, _MIN_INTERVAL_MS)
        elapsed = person.ledger.clock() - (channel.tried_at or 0)
        if elapsed < 0 or elapsed >= interval:  # negative if the clock was set back
            person.threads.background.start(channel.id, partial(probe, person, channel.id), again=False)
