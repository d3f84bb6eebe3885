"""The pages on which a signed-in person changes their passphrase and gets a recovery code."""

from starlette.responses import Response

from nervous.app.features import signin
from nervous.kernel.refusal import Refusal
from nervous.web.forms import new_passphrase, read_form
from nervous.web.page_request import PageRequest


async def change_passphrase(visit: PageRequest) -> Response:
    if visit.request.method != "POST":
        return await visit.page("passphrase.html", "Change the passphrase")
    try:
        fields = await read_form(visit)
        request = {"passphrase": fields.get("current", ""), "new_passphrase": new_passphrase(fields)}
        await visit.submit(signin.change_passphrase, request)
    except Refusal as refusal:
        return await visit.page("passphrase.html", "Change the passphrase", refusal.status, message=refusal)
    return visit.redirect("/settings", "The passphrase is changed, and every other browser is signed out.")


async def recovery_code(visit: PageRequest) -> Response:
    """Shows a code that is not yet written down, or else the form that asks for a new one."""
    if visit.request.method != "POST":
        return await visit.page("recovery_code.html", "Your recovery code", code=visit.pending_recovery_code())
    try:
        fields = await read_form(visit)
        answer = await visit.submit(signin.replace_recovery_code, {"passphrase": fields.get("passphrase", "")})
    except Refusal as refusal:
        return visit.redirect("/recovery-code", refusal)
    return show_recovery_code(visit, answer.recovery_code)


def show_recovery_code(visit: PageRequest, code: str) -> Response:
    """By a redirect, so that reloading the page or coming back to it posts nothing again."""
    visit.site.recovery_codes[visit.form_token] = code
    return visit.redirect("/recovery-code")


async def recovery_code_kept(visit: PageRequest) -> Response:
    await read_form(visit)
    visit.site.recovery_codes.pop(visit.form_token, None)
    return visit.redirect("/")
