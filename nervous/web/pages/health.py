"""The Health page: each channel, and when it was last proved to work."""

from starlette.responses import Response

from nervous.app.features.gate.channels import list_channels
from nervous.kernel.messages import msg
from nervous.sdk.operations import Nothing
from nervous.web.page_request import PageRequest


async def health(request: PageRequest) -> Response:
    channels = await request.call(list_channels, Nothing())
    return await request.page("health.html", msg("Health"), channels=channels)
