import pytest

from nervous.app.core import invitations
from nervous.app.registry import OPERATIONS
from nervous.kernel import signin
from nervous.kernel.authority import OWNER, authorize
from tests.support.world import PASSPHRASE, Actor, files_holding, refused


def grant(by, to, actions=("mail.*",), **more):
    return by("grant.issue", principal=to.id, actions=actions, **more)["id"]


def may(actor, action="mail.read", resource="inbox"):
    return actor("gate.permit", action=action, resource=resource)["decision"] == "allow"


def test_nothing_is_allowed_without_a_grant_that_covers_it(world):
    helper = world.assistant()
    with refused("no_grant"):
        may(helper)
    grant(world.owner, helper, resources=["inbox"])
    assert may(helper)
    for action, resource in (("mailbox.read", "inbox"), ("mail.read", "inbox2")):
        with refused("no_grant"):
            may(helper, action, resource)
    assert [(e["actor"], e["data"]["code"]) for e in world.events("request.refused")] == [(helper.id, "no_grant")] * 3


def test_no_grant_gives_the_owners_powers(world):
    helper = world.assistant()
    grant(world.owner, helper, ["*"])
    owners = [operation for operation in OPERATIONS.values() if operation.authority.needs == OWNER]
    assert {"system.resume", "content.forget", "principal.enrol"} <= {operation.name for operation in owners}
    with world.person.ledger.snapshot() as snapshot:
        for operation in owners:
            for actor in (helper, world.terminal):
                with refused("owner_only"):
                    authorize(
                        snapshot.state, world.person.ledger.context(actor.id), operation.authority, operation.name
                    )


@pytest.mark.parametrize("what", ["grant", "principal"])
def test_revoking_reaches_all_that_was_delegated(world, what):
    first, second, third = (world.assistant(name) for name in "abc")
    root = grant(world.owner, first)
    grant(second, third, parent=grant(first, second, parent=root))
    with refused("owner_only"):
        third("grant.revoke", id=root)
    world.owner(f"{what}.revoke", id=root if what == "grant" else "a")
    with refused("no_grant"):
        may(third)
    with refused("no_grant" if what == "grant" else "unauthenticated"):
        may(first)


def test_setting_the_clock_back_revives_no_grant_or_session(world):
    helper = world.assistant()
    grant(world.owner, helper, expires_at=world.later(hours=1))
    world.advance(days=31)
    world.tick()
    world.advance(days=-31)
    with refused("grant_expired"):
        may(helper)
    with refused("owner_only"):
        world.assistant("another")


def test_no_file_holds_the_owners_power(world):
    helper = world.assistant()
    for secret in (PASSPHRASE, world.recovery_code, world.owner.token, helper.token):
        assert files_holding(world.home.path, secret) == []
    with world.person.ledger.snapshot() as snapshot:
        digests = [row[0] for row in snapshot.connection.execute("SELECT digest FROM credentials")]
    for digest in digests:
        with refused("unauthenticated"):
            Actor(world, digest)("system.status")


def test_recovery_sets_a_new_passphrase_once_and_loses_nothing(world):
    helper = world.assistant()
    with refused("wrong_recovery_code"):
        world.nobody("owner.recover", recovery_code="AAAA-AAAA", passphrase="another phrase")
    with refused("weak_passphrase"):
        world.nobody("owner.recover", recovery_code=world.recovery_code, passphrase="short")
    as_copied = world.recovery_code.lower().replace("-", " ").replace("o", "0")

    answer = world.nobody("owner.recover", recovery_code=as_copied, passphrase="caf\u00e9 au lait")

    assert answer["recovery_code"] != world.recovery_code
    with refused("owner_only"):
        world.owner("ledger.read")
    with refused("wrong_passphrase"):
        world.sign_in()
    with refused("wrong_recovery_code"):
        world.nobody("owner.recover", recovery_code=world.recovery_code, passphrase="a third phrase")
    world.sign_in("cafe\u0301 au lait")
    assert helper("system.status")["principal"] == helper.id


def test_guessing_is_throttled_across_restarts(world):
    for _ in range(signin.FREE_TRIES):
        with refused("wrong_passphrase"):
            world.sign_in("a wrong guess")
    world.restart()
    with refused("throttled"):
        world.sign_in()
    world.advance(milliseconds=signin.FIRST_PAUSE_MS)
    world.sign_in()
    assert world.owner("system.status")["acting_as"] == "owner"


def test_an_invitation_works_once(world):
    assert invitations.invite_first_person(world.household) is None
    with refused("already_set_up"):
        world.nobody("person.create", invitation="", passphrase=PASSPHRASE)
