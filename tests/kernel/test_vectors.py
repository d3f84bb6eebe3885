"""The ledger's bytes are fixed. If one of these fails, the code is wrong, not the vector."""

import json
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from nervous.kernel import audit, header
from nervous.kernel.ledger import Checkpoint, fingerprint, system
from tests.support.state import InMemory

VECTOR = json.loads((Path(__file__).parents[2] / "contracts/vectors/ledger.json").read_text())


def test_headers_are_written_and_hashed_as_in_the_vector():
    for event in VECTOR["events"]:
        line = header.encode(header.Header(**json.loads(event["header"])))
        assert (line.decode(), header.hash_of(line)) == (event["header"], event["hash"])


def test_checkpoints_are_signed_as_in_the_vector():
    key, expected = Ed25519PrivateKey.from_private_bytes(bytes.fromhex(VECTOR["signing_seed"])), VECTOR["checkpoint"]
    assert Checkpoint.sign(key, expected["ledger"], expected["seq"], expected["hash"]) == Checkpoint(**expected)
    assert fingerprint(VECTOR["public_key"]) == VECTOR["fingerprint"]


def stored_events():
    return [
        audit.Stored(
            event["header"].encode(), *(event[part] and bytes.fromhex(event[part]) for part in ("salt", "body"))
        )
        for event in VECTOR["events"]
    ]


def test_the_vector_replays_with_its_forgotten_content():
    stored = stored_events()
    state = InMemory()
    assert audit.replay(stored, state, [Checkpoint(**VECTOR["checkpoint"])]).hash == VECTOR["checkpoint"]["hash"]
    assert system(state).stopped_at == 1780000000007


@pytest.mark.parametrize("body", [b"{}", None], ids=["changed", "missing"])
def test_an_audit_names_the_event_whose_content_was_tampered_with(body):
    stored = stored_events()
    index = next(index for index, each in enumerate(stored) if each.body)
    stored[index] = stored[index]._replace(body=body)
    with pytest.raises(audit.Broken) as caught:
        audit.replay(stored, InMemory())
    assert caught.value.seq == index + 1
