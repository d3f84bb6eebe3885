"""The household's pages: who is here, inviting somebody, and the trial."""

from starlette.responses import Response

from nervous.kernel.refusal import Refusal
from nervous.web.forms import read_form
from nervous.web.page_request import PageRequest


async def household(visit: PageRequest) -> Response:
    people, backups = await visit.call("person.list"), await visit.call("backup.list")
    return await visit.page("household.html", "Household", people=people, backups=backups)


async def invite(visit: PageRequest) -> Response:
    """The link is shown in the answer to the form, so that no address and no later page holds it."""
    import segno

    try:
        invited = await visit.call("person.invite", await read_form(visit))
    except Refusal as refusal:
        return visit.redirect("/household", refusal)
    return await visit.page("invited.html", "Invitation", invited=invited, squares=segno.make_qr(invited.url).matrix)


async def trial(visit: PageRequest) -> Response:
    if (await visit.call("system.status")).is_administrator:
        return await visit.page("trial_report.html", "Trial", report=await visit.call("trial.report"))
    host = (await visit.call("share.list"))[0]
    return await visit.page("trial.html", "Trial", host=host, figures=await visit.call("trial.figures"))
