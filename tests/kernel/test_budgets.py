import pytest

from nervous.kernel import gate, grants
from nervous.kernel.durations import DAY_MS, HOUR_MS
from tests.support.kernel import refused, types


@pytest.fixture
def spend(kernel, assistant):
    return lambda amount, actor=assistant: kernel.do(actor, gate.permit, gate.Attempt("spend", "shop", amount))[0]


@pytest.fixture
def daily(kernel, assistant):
    """The assistant may spend 100 a day."""
    kernel.grant(assistant, "spend", max_amount=100, period_ms=DAY_MS)


@pytest.mark.parametrize("count", [0, 1, 3])
def test_a_budget_by_count_allows_exactly_that_many(kernel, assistant, spend, count):
    kernel.grant(assistant, "spend", max_count=count)
    for _ in range(count):
        spend(1)
    with refused("over_budget"):
        spend(1)


def test_a_budget_by_amount_can_be_used_to_the_last_unit(daily, spend):
    spend(60)
    with refused("over_budget"):
        spend(41)
    spend(40)
    with refused("over_budget"):
        spend(1)


def test_what_a_delegate_spends_counts_against_the_grant_above(kernel, assistant, other, spend):
    parent = kernel.grant(assistant, "spend", max_amount=100)
    kernel.grant(other, "spend", by=assistant, parent=parent, max_amount=1_000)
    spend(70, other)
    for actor in (assistant, other):
        with refused("over_budget"):
            spend(31, actor)


def test_the_next_grant_is_used_when_one_is_spent(kernel, assistant, spend):
    both = [kernel.grant(assistant, "spend", max_count=1) for _ in range(2)]
    assert [spend(1).data["grant"] for _ in range(2)] == both


def test_a_grant_with_a_budget_counts_only_at_the_gate(kernel, assistant, other):
    parent = kernel.grant(assistant, "mail.read", max_count=5)
    kernel.grant(other, "mail.read", by=assistant, parent=parent)
    for actor in (assistant, other):
        assert not kernel.ask(actor, grants.is_granted, "mail.read", "inbox")


def test_a_budget_without_a_period_never_renews(kernel, assistant, spend):
    kernel.grant(assistant, "spend", max_amount=100)
    spend(100)
    kernel.advance(1_000 * DAY_MS)
    with refused("over_budget"):
        spend(1)


def test_a_period_begins_with_the_first_use_and_then_renews(kernel, daily, spend):
    kernel.advance(5 * HOUR_MS)
    spend(100)
    kernel.advance(DAY_MS - 1)
    with refused("over_budget"):
        spend(1)

    assert types(kernel.advance(1)) == ["budget.renewed"]

    spend(100)


def test_setting_the_clock_back_gives_no_new_budget(kernel, daily, spend):
    spend(100)
    kernel.advance(-3 * DAY_MS)
    with refused("over_budget"):
        spend(1)
    kernel.advance(4 * DAY_MS)
    spend(100)


def test_a_period_that_a_clock_jump_ended_counts_again_when_the_clock_comes_back(kernel, daily, spend):
    spend(70)
    kernel.advance(30 * DAY_MS)
    kernel.advance(-30 * DAY_MS + HOUR_MS)
    with refused("over_budget"):
        spend(31)
    spend(30)


def test_what_was_spent_while_the_clock_was_behind_counts_for_one_period_after_it_is_put_right(kernel, daily, spend):
    kernel.advance(-30 * DAY_MS)
    spend(100)
    kernel.advance(30 * DAY_MS)
    with refused("over_budget"):
        spend(1)
    kernel.advance(DAY_MS)
    spend(100)
