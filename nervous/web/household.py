"""The household's pages: who is here, inviting somebody, and the trial."""

from starlette.responses import Response

from nervous.app.features import status as status_operations
from nervous.app.features.backups import operations as backups_operations
from nervous.app.features.household import people as people_operations
from nervous.app.features.household import shares
from nervous.app.features.household import trial as trial_operations
from nervous.kernel.refusal import Refusal
from nervous.sdk.operations import Nothing
from nervous.web.forms import read_form
from nervous.web.page_request import PageRequest


async def household(visit: PageRequest) -> Response:
    people, backups = (
        await visit.call(people_operations.list_people, Nothing()),
        await visit.call(backups_operations.list_backups, Nothing()),
    )
    return await visit.page("household.html", "Household", people=people, backups=backups)


async def invite(visit: PageRequest) -> Response:
    """The link is shown in the answer to the form, so that no address and no later page holds it."""
    import segno

    try:
        invited = await visit.submit(people_operations.invite, await read_form(visit))
    except Refusal as refusal:
        return visit.redirect("/household", refusal)
    return await visit.page("invited.html", "Invitation", invited=invited, squares=segno.make_qr(invited.url).matrix)


async def trial(visit: PageRequest) -> Response:
    if (await visit.call(status_operations.status, Nothing())).is_administrator:
        return await visit.page(
            "trial_report.html", "Trial", report=await visit.call(trial_operations.report, Nothing())
        )
    host = (await visit.call(shares.list_shares, Nothing()))[0]
    return await visit.page(
        "trial.html", "Trial", host=host, figures=await visit.call(trial_operations.figures, Nothing())
    )
