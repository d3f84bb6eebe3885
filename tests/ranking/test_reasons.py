"""The sentences that explain a task's place."""

from datetime import UTC

import pytest

from nervous.plugins.ranking.order.board import WEIGHTS, Board
from nervous.plugins.ranking.order.hours import DEFAULT_HOURS, Hours
from nervous.plugins.ranking.order.layered import layered
from nervous.plugins.ranking.order.reasons import Reasons
from nervous.plugins.ranking.order.wording import TERM_NAMES
from tests.support.tasks import NOW, after, item


def reasons_for(*items, may_see=lambda id: True):
    return Reasons(Board(items, NOW.timestamp()), UTC, may_see)


def first_layered_reason(reasons):
    return reasons.layered(layered(reasons.board, Hours.parse(DEFAULT_HOURS, UTC)).places[0]).why


@pytest.mark.parametrize(
    ("hours", "sentence"),
    [(-1, "Overdue."), (13, "Due today."), (15, "Due tomorrow."), (72, "Due Friday."), (168, "Due in 7 days.")],
)
def test_a_due_date_is_counted_in_calendar_days(hours, sentence):
    reasons = reasons_for(item("form", due=after(hours=hours), priority="H"))
    assert reasons.weighted("form").why == f"{sentence} High priority."


def test_a_task_without_any_term_has_a_reason_too():
    reasons = reasons_for(item("plain"))
    assert reasons.weighted("plain").why == first_layered_reason(reasons) == "Nothing makes it urgent."


def test_a_prerequisite_names_its_goal_only_to_those_who_may_see_it():
    items = [item("step"), item("goal", needs=("step",), priority="H", due=after(hours=2), hard=True)]
    assert first_layered_reason(reasons_for(*items)) == (
        "Holds up “goal”, whose hard deadline is Tue 9 Jun 12:00. Its score comes from “goal”, which waits for it."
    )
    assert "goal" not in first_layered_reason(reasons_for(*items, may_see=lambda id: id == "step"))


def test_a_reason_names_the_most_urgent_task_that_waits_and_leaves_out_what_hardly_counts():
    receipts = item("receipts", due=after(days=6), tags=("money",), project="home")
    items = [receipts, item("tax return", needs=("receipts",), priority="H"), item("filing", needs=("receipts",))]
    assert reasons_for(*items[:2]).weighted("receipts").why == "Due Monday. “tax return” waits for it."
    assert reasons_for(*items).weighted("receipts").why == "Due Monday. “tax return” and 1 more wait for it."
    alone = reasons_for(*items, may_see=lambda id: id == "receipts")
    assert alone.weighted("receipts").why == "Due Monday. Another task waits for it."


def test_the_terms_add_up_to_the_score_under_either_order():
    reasons = reasons_for(item("step", tags=("a",), due=after(days=3)), item("goal", needs=("step",), tags=("next",)))
    board = reasons.board
    for is_layered, score in ((False, board.weighted["step"]), (True, board.layered_score("step"))):
        assert sum(term.points for term in reasons.points("step", is_layered)) == pytest.approx(score, abs=0.05)


def test_every_term_has_a_name():
    assert TERM_NAMES.keys() == WEIGHTS.keys()
