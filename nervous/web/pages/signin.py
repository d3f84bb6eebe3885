"""The pages for somebody who is not signed in: first run, signing in and recovering.

Their forms need no token. Each carries a secret of its own, and the guard refuses a post from another origin.
"""

from starlette.responses import Response

from nervous.app.core import invitations
from nervous.app.core.passwords import digest
from nervous.app.features.account import create_person
from nervous.app.features.account import recover as recover_passphrase
from nervous.kernel.messages import msg
from nervous.kernel.refusal import Refusal
from nervous.web.forms import local_path, new_passphrase, read_fields
from nervous.web.page_request import PageRequest
from nervous.web.pages.account import show_recovery_code


async def welcome(request: PageRequest) -> Response:
    invitation = request.http.path_params["invitation"]
    if request.is_signed_in and not request.household.registry.invitation(digest(invitation)):
        return request.redirect("/")
    found = invitations.require(request.household, invitation)
    name = found.name
    if found.is_for_setting_up and request.household.administrators_damage():
        return request.redirect(f"/welcome/{invitation}/restore")
    if request.http.method != "POST":
        return await request.page("welcome.html", msg("Welcome"), name=name)
    try:
        fields = await read_fields(request)
        arguments = {"invitation": invitation, "passphrase": new_passphrase(fields), "tz": fields.get("tz")}
        created = await request.submit_public(create_person, arguments)
    except Refusal as refusal:
        return await request.page("welcome.html", msg("Welcome"), refusal.status, message=refusal, name=name)
    await request.sign_in(fields["passphrase"], created.id, fields.get("_key"))
    return show_recovery_code(request, created.recovery_code)


async def sign_in(request: PageRequest) -> Response:
    then = local_path(request.http.query_params.get("then"))
    if request.is_signed_in:
        return request.redirect(then)
    if request.http.method != "POST":
        return await request.page("sign_in.html", msg("Sign in"))
    try:
        fields = await read_fields(request)
        await request.sign_in(fields.get("passphrase", ""), fields.get("person"), fields.get("_key"))
    except Refusal as refusal:
        return await request.page("sign_in.html", msg("Sign in"), refusal.status, message=refusal)
    return request.redirect(then)


async def recover(request: PageRequest) -> Response:
    # The person whom the recovery code has just restored from a backup, if any.
    restored = request.http.query_params.get("restored")
    if request.http.method != "POST":
        return await request.page("recover.html", msg("Set a new passphrase"), restored=restored)
    try:
        fields = await read_fields(request)
        arguments = {"recovery_code": fields.get("recovery_code", ""), "passphrase": new_passphrase(fields)}
        recovered = await request.submit_public(
            recover_passphrase, arguments | {"person": restored or fields.get("person")}
        )
    except Refusal as refusal:
        return await request.page(
            "recover.html", msg("Set a new passphrase"), refusal.status, message=refusal, restored=restored
        )
    await request.sign_in(fields["passphrase"], recovered.id, fields.get("_key"))
    return show_recovery_code(request, recovered.recovery_code)
