import base64

import pytest

from nervous.kernel.gate import GatePermitted
from tests.support.household import member
from tests.support.ics import calendar, event

pytestmark = pytest.mark.long
DAY = base64.b64encode(calendar(event("Swimming", "0900"))).decode()
ANSWERS = {"correct": True, "helped_at_first": 0, "helped_later": 1, "it_read": "calendars", "to_stop": "close"}


@pytest.fixture
def three(world):
    """Their first results come after 4, 8 and 12 minutes. Two open it on three days, and one only on the first."""
    people = [member(world, name) for name in ("Ann", "Bo", "Cy")]
    people[2]("calendar.sample")
    people[2]("calendar.brief")
    for each in people:
        world.advance(minutes=4)
        each("calendar.upload", file=DAY)
        each("calendar.brief")
        each("trial.answer", **ANSWERS)
        each("share.set", person="admin", among="trial.figures", gets="trial.figures")
    for _ in range(2):
        world.advance(days=2)
        for each in people[:2]:
            each("calendar.brief")
    return people


def test_the_report_follows_from_the_ledgers_of_those_who_agree(world, three):
    assert world.owner("trial.report")["verdict"] == "not_yet"
    world.advance(days=10)
    three[2]("calendar.brief")
    report = world.owner("trial.report")
    figures = [each["figures"] for each in report["people"]]
    assert [(each["minutes_to_first_result"], each["days_opened"]) for each in figures] == [(4, 3), (8, 3), (12, 1)]
    assert (figures[0]["knows_what_it_read"], figures[0]["knows_how_to_stop"]) == (True, False)
    assert report["verdict"] == "passed"

    three[0]("trial.answer", **ANSWERS | {"helped_at_first": 1})
    assert world.owner("trial.report")["verdict"] == "failed"
    three[0]("share.set", person="admin", among="trial.figures")
    report = world.owner("trial.report")
    assert ([each["name"] for each in report["people"]], report["left"], report["verdict"]) == (
        ["Bo", "Cy"],
        1,
        "failed",
    )


def test_one_action_outside_a_grant_fails_it_whole_even_if_they_then_stop(world, three):
    world.advance(days=10)
    cy = world.household.person("Cy")
    cy.ledger.append(
        "gate.permit", cy.terminal, [GatePermitted(action="send", resource="x", grant=None).to_draft(cy.id)]
    )
    three[2]("system.stop")
    report = world.owner("trial.report")
    assert (report["verdict"], report["people"][2]["figures"]["unauthorized"]) == ("failed", 1)
