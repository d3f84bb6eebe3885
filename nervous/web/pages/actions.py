"""Handles every form that posts to /do/OPERATION, so that a button needs no handler of its own."""

from typing import Any

from starlette.responses import Response, StreamingResponse

from nervous.app.core.operation_kinds import File
from nervous.kernel.codes import Code
from nervous.kernel.refusal import Refusal
from nervous.web.forms import local_path, read_form
from nervous.web.page_request import PageRequest
from nervous.web.refused_forms import RefusedForm


async def run_form(request: PageRequest) -> Response:
    """The form's fields are the request. `_then` is the page to go to afterwards, and `_done` the message for it."""
    name, back = request.http.path_params["operation"], local_path(request.http.query_params.get("back"))
    if request.caller is None or not request.is_signed_in:
        return request.redirect("/signin")
    fields: dict[str, Any] = {}
    try:
        operation = request.find_operation(name)
        fields = await read_form(request, operation.max_bytes)
        then, done = fields.pop("_then", back), fields.pop("_done", None)
        answer = await request.submit(operation, fields)
    except Refusal as refusal:
        if refusal.code == Code.CROSS_SITE:
            raise
        request.site.refused_forms[request.form_token] = RefusedForm.of(name, fields)
        return request.redirect(back, refusal)
    if isinstance(answer, File):
        headers = {"content-disposition": f'attachment; filename="{answer.name}"'}
        return StreamingResponse(answer.chunks, media_type="application/octet-stream", headers=headers)
    # An answer that has something of its own to tell the person offers it as `message`.
    return request.redirect(local_path(then), getattr(answer, "message", done))
