"""A read whose grant changes while it runs leaves a history that passes the audit (ST-4)."""

from nervous.app.core.reads import Read, gated_read
from nervous.kernel.gate import Attempt, GateRead
from nervous.sdk.host import Reading
from tests.support.world import refused

CHANNEL = f"chn_{1:020x}"


def grant(world, reader):
    return world.owner("grant.issue", principal=reader.id, actions=["feed.read"], expires_at=world.later(hours=1))["id"]


def read(world, reader, meanwhile):
    def probe():
        meanwhile()
        return Reading(None, changed=True, bytes=0)

    gated_read(world.person.ledger, Read(reader.id, Attempt("feed.read", CHANNEL), CHANNEL), probe)


def test_a_read_is_recorded_under_the_grant_that_replaced_its_own(world):
    reader = world.assistant()
    grants = [grant(world, reader)]

    def replace_the_grant():
        world.owner("grant.revoke", id=grants[0])
        grants.append(grant(world, reader))

    read(world, reader, replace_the_grant)

    assert [each["data"]["grant"] for each in world.events("gate.read")] == [grants[1]]
    assert world.owner("ledger.audit")["ok"]


def test_a_read_whose_grant_expires_is_discarded_and_a_forged_one_fails_the_audit(world):
    reader = world.assistant()
    expiring = grant(world, reader)
    with refused("interrupted"):
        read(world, reader, lambda: world.advance(hours=1))
    assert world.owner("ledger.audit")["ok"]

    forged = GateRead(action="feed.read", grant=expiring, outcome="read").to_draft(CHANNEL)
    world.person.ledger.append("feed.read", reader.id, [forged])

    with refused("ledger_broken") as caught:
        world.owner("ledger.audit")
    assert "beyond its grant" in caught.value.cause
