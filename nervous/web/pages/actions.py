"""Handles every form that posts to /do/OPERATION, so that a button needs no handler of its own."""

from functools import partial
from urllib.parse import urldefrag

from starlette.responses import Response, StreamingResponse

from nervous.app.core.operation_kinds import Command, File
from nervous.kernel.codes import Code
from nervous.kernel.messages import msg
from nervous.kernel.refusal import Refusal
from nervous.sdk.operations import AnyOperation
from nervous.web import refilling
from nervous.web.forms import local_path, read_values
from nervous.web.operation_forms import FormValues, OperationForm
from nervous.web.page_request import PageRequest
from nervous.web.refused_forms import RefusedForm


async def run_form(request: PageRequest) -> Response:
    """The form's fields are the request. `_then` is the page to go to afterwards, and `_done` the message for it."""
    name, back = request.http.path_params["operation"], local_path(request.http.query_params.get("back"))
    if request.caller is None or not request.is_signed_in:
        return request.redirect("/signin")
    values: FormValues = {}
    try:
        operation = request.find_operation(name)
        values = await read_values(request, operation.max_bytes)
        form = OperationForm(operation, values)
        request.check_form_token(form.text("_token"))
        then = local_path(form.text("_then") or back)
        if form.is_untouched:
            return request.redirect(then, msg("Nothing was changed."))
        answer = await _run_once(request, operation, form)
    except Refusal as refusal:
        if refusal.code == Code.CROSS_SITE:
            raise
        # Without JavaScript, an anchor is all that keeps the person's place.
        place = back if urldefrag(back).fragment else f"{back}#{refilling.ANCHOR}"
        return request.redirect(place, refusal, refused=RefusedForm.of(name, values))
    if isinstance(answer, File):
        headers = {"content-disposition": f'attachment; filename="{answer.name}"'}
        return StreamingResponse(answer.chunks, media_type="application/octet-stream", headers=headers)
    # An answer that has something of its own to tell the person offers it as `message`.
    message = getattr(answer, "message", form.text("_done"))
    return request.redirect(then, message, undo=form.undo(answer, urldefrag(then).fragment))


async def _run_once(request: PageRequest, operation: AnyOperation, form: OperationForm) -> object:
    arguments, key = operation.parse(form.request_fields()), form.idempotency_key()
    if key is None or isinstance(operation, Command):
        return await request.call(operation, arguments, key)
    return await request.site.sent_forms.run_once(key, partial(request.call, operation, arguments))
