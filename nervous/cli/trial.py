"""`nervous trial`: the report on whether nervous helps the people who take part."""

import click

from nervous.sdk import core_api
from nervous.sdk.terminal import Session, Styled, show, table, with_session

_HEADINGS = ("minutes", "correct", "helped", "days of 7", "outside a grant", "knows what it read", "knows Stop")


@click.command()
@with_session
def trial(session: Session) -> None:
    """Report whether this helps the people who agreed to be asked."""
    report = session.call_as_owner(core_api.trial_report)
    rows = [(each["name"], *_cells(each["figures"])) for each in report["people"]]
    lines = table([("", *_HEADINGS), *rows] if rows else [], "Nobody takes part. They join under Household.")
    verdict = report["verdict"].replace("_", " ").capitalize()
    show(report, [*lines, "", Styled(f"{verdict}. {report['why']}", bold=True)])


def _cells(figures: core_api.Figures | None) -> list[str]:
    if figures is None:
        return [_cell(None)] * len(_HEADINGS)
    return [
        _cell(figures["minutes_to_first_result"]),
        _cell(figures["correct"]),
        _cell(figures["times_helped"]),
        _cell(figures["days_opened"]),
        _cell(figures["unauthorized"]),
        _cell(figures["knows_what_it_read"]),
        _cell(figures["knows_how_to_stop"]),
    ]


def _cell(value: float | None) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "?" if value is None else f"{round(value, 1):g}"
