"""The Growth page with its cards, and the page of a program that was built here."""

from starlette.responses import Response

from nervous.app.features.backups.operations import list_backups
from nervous.app.features.growth import operations
from nervous.app.features.growth.friction_operations import list_friction
from nervous.kernel.messages import msg
from nervous.sdk.operations import Nothing
from nervous.web.page_request import PageRequest


async def growth(request: PageRequest) -> Response:
    cards = await request.call(operations.list_cards, Nothing())
    friction = await request.call(list_friction, Nothing())
    backups = await request.call(list_backups, Nothing())
    return await request.page("growth.html", msg("Growth"), cards=cards, friction=friction, backups=backups)


async def program(request: PageRequest) -> Response:
    result = await request.submit(operations.result, request.http.path_params)
    code = await request.submit(operations.code, request.http.path_params)
    return await request.page("program.html", result.title, result=result, code=code)
