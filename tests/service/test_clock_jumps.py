"""A clock that jumps and comes back changes no budget and no card. One that has really moved on catches up."""

from contextlib import contextmanager

import pytest

from nervous.kernel.refusal import Refusal
from nervous.store.clock import SteadyClock
from tests.support.work import inbox
from tests.support.world import World

DAY = 86_400


@contextmanager
def jumped(world, days):
    world.advance(days=days)
    world.tick()
    world.tick()
    yield
    world.advance(days=-days, seconds=5)
    world.tick()
    world.sign_in()


def spender(world, period_days):
    helper = world.assistant()
    world.owner("grant.issue", principal=helper.id, actions=["spend"], max_amount=10, period_seconds=period_days * DAY)

    def spend(most=20):
        """Spend one unit at a time, and return how many were allowed."""
        for spent in range(most):
            try:
                helper("gate.permit", action="spend", resource="shop", amount=1)
            except Refusal as refusal:
                assert refusal.code == "over_budget"
                return spent
        return most

    return spend


@pytest.mark.parametrize("days", [400, 8, -2, -400])
def test_a_jump_that_is_undone_leaves_a_weekly_budget_as_it_was(world, days):
    spend = spender(world, period_days=7)
    spend(6)
    world.advance(days=1)
    with jumped(world, days):
        pass
    world.restart()
    assert spend() == 4
    world.advance(days=5)
    assert spend() == 0
    world.advance(days=1)
    assert spend() == 10
    assert world.terminal("ledger.audit")["ok"]


@pytest.mark.parametrize("days", [400, -400])
@pytest.mark.parametrize("before", [0, 4])
def test_what_was_spent_during_a_jump_counts_for_one_period_and_locks_nothing(world, days, before):
    spend = spender(world, period_days=1)
    spend(before)
    with jumped(world, days):
        assert spend(3) == 3
    assert spend() == 7 - before
    world.advance(days=1)
    assert spend() == 10
    assert world.terminal("ledger.audit")["ok"]


def test_a_clock_that_is_set_back_for_good_locks_a_budget_for_one_period_at_most(world):
    spend = spender(world, period_days=1)
    spend()
    world.advance(days=-400)
    assert spend() == 0
    world.advance(days=1)
    assert spend() == 10


def test_a_jump_that_is_undone_leaves_cards_on_and_a_real_absence_does_not(world, feed):
    world.owner("calendar.add", source=feed.url)
    with jumped(world, 400):
        assert world.terminal("card.show", id="calendar")["state"] == "dormant"
    assert world.terminal("card.show", id="calendar")["is_on"]
    assert inbox(world, "dormant") == []
    assert world.terminal("calendar.refresh")[0]["state"] == "fresh"
    assert world.terminal("ledger.audit")["ok"]

    world.advance(days=31)
    world.tick()
    with jumped(world, -400):
        assert world.terminal("card.show", id="calendar")["state"] == "dormant"
    assert world.terminal("card.show", id="calendar")["state"] == "dormant"


@pytest.mark.parametrize("is_kept", [True, False])
def test_after_a_move_a_jump_that_is_undone_wakes_a_card_only_if_the_owner_kept_its_permissions(
    world, tmp_path, is_kept
):
    world.owner("inbox.approve", id="graph")
    with World(tmp_path / "other", bundle=world.export(tmp_path / "me.zip")) as moved:
        moved.owner("system.resume")
        held = inbox(moved, "held")
        assert held
        for item in held if is_kept else ():
            moved.owner("inbox.approve", id=item["id"])
        with jumped(moved, 400):
            assert moved.terminal("card.show", id="graph")["state"] == "dormant"
        assert moved.terminal("card.show", id="graph")["is_on"] == is_kept


class Clocks:
    wall, elapsed = 1_800_000_000_000, 5_000

    def pass_time(self, seconds):
        self.wall += seconds * 1000
        self.elapsed += seconds * 1000


@pytest.fixture
def clocks():
    made = Clocks()
    made.steady = SteadyClock(lambda: made.wall, lambda: made.elapsed)
    return made


@pytest.mark.parametrize("jump", [400 * DAY * 1000, -3_600_000])
def test_the_daemon_believes_a_jump_only_once_it_has_lasted(clocks, jump):
    for _ in range(3):
        clocks.wall += jump
        for _ in range(20):
            assert clocks.steady() == clocks.wall - jump
            clocks.pass_time(1)
        clocks.wall -= jump
        assert clocks.steady() == clocks.wall
    clocks.wall += jump
    clocks.steady()
    clocks.pass_time(30)
    assert clocks.steady() == clocks.wall


def test_sleep_and_small_corrections_are_believed_at_once(clocks):
    clocks.pass_time(400 * DAY)
    assert clocks.steady() == clocks.wall
    clocks.wall -= 2_000
    assert clocks.steady() == clocks.wall
