"""The Activity page: the ledger's events in words, newest first."""

from urllib.parse import urlencode

from starlette.responses import Response

from nervous.app.features.history.operations import log
from nervous.kernel.messages import msg
from nervous.web.page_request import PageRequest

_PAGE_SIZE = 100


async def activity(request: PageRequest) -> Response:
    filters = request.query("before", "subject")
    entries = await request.submit(log, filters | {"limit": _PAGE_SIZE})
    older = urlencode(filters | {"before": entries[0].seq}) if len(entries) == _PAGE_SIZE else None
    return await request.page("activity.html", msg("Activity"), entries=entries, older=older)
