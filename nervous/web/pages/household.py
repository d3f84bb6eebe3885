"""The household's pages: who is here, inviting somebody, and the trial."""

from starlette.responses import Response

from nervous.app.features.backups.operations import list_backups
from nervous.app.features.household import people, shares, trial
from nervous.app.features.status import status
from nervous.kernel.messages import msg
from nervous.kernel.refusal import Refusal
from nervous.sdk.operations import Nothing
from nervous.web.forms import back_to_form, read_form
from nervous.web.page_request import PageRequest


async def household(request: PageRequest) -> Response:
    residents = await request.call(people.list_people, Nothing())
    backups = await request.call(list_backups, Nothing())
    return await request.page("household.html", msg("Household"), people=residents, backups=backups)


async def invite(request: PageRequest) -> Response:
    """The link is shown in the answer to the form, so that no address and no later page holds it."""
    import segno  # slow to load, and only this page needs it

    fields = await read_form(request)
    try:
        invited = await request.submit(people.invite, fields)
    except Refusal as refusal:
        return back_to_form(request, "/household", refusal, fields)
    squares = segno.make_qr(invited.url).matrix
    return await request.page("invited.html", msg("Invitation"), invited=invited, squares=squares)


async def trial_page(request: PageRequest) -> Response:
    if (await request.call(status, Nothing())).is_administrator:
        report = await request.call(trial.report, Nothing())
        return await request.page("trial_report.html", msg("Trial"), report=report)
    administrator, *_others = await request.call(shares.list_shares, Nothing())
    figures = await request.call(trial.figures, Nothing())
    return await request.page("trial.html", msg("Trial"), host=administrator, figures=figures)
