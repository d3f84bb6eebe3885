"""The pages for somebody who is not signed in: first run, signing in and recovering.

Their forms need no token. Each carries a secret of its own, and the guard refuses a post from another origin.
"""

from starlette.responses import Response

from nervous.app.core.passwords import digest
from nervous.app.features import signin
from nervous.kernel.refusal import Refusal
from nervous.web.account import show_recovery_code
from nervous.web.forms import local_path, new_passphrase, read_fields
from nervous.web.page_request import PageRequest


async def welcome(visit: PageRequest) -> Response:
    invitation = visit.request.path_params["invitation"]
    if visit.is_signed_in and not visit.household.registry.invitation(digest(invitation)):
        return visit.redirect("/")
    found = visit.household.invitation(invitation)
    name = found.name
    if found.is_for_setting_up and visit.household.administrators_damage():
        return visit.redirect(f"/welcome/{invitation}/restore")
    if visit.request.method != "POST":
        return await visit.page("welcome.html", "Welcome", name=name)
    try:
        fields = await read_fields(visit)
        request = {"invitation": invitation, "passphrase": new_passphrase(fields), "tz": fields.get("tz")}
        created = await visit.submit_public(signin.create_person, request)
    except Refusal as refusal:
        return await visit.page("welcome.html", "Welcome", refusal.status, message=refusal, name=name)
    await visit.sign_in(fields["passphrase"], created.id, fields.get("_key"))
    return show_recovery_code(visit, created.recovery_code)


async def sign_in(visit: PageRequest) -> Response:
    then = local_path(visit.request.query_params.get("then"))
    if visit.is_signed_in:
        return visit.redirect(then)
    if visit.request.method != "POST":
        return await visit.page("sign_in.html", "Sign in")
    try:
        fields = await read_fields(visit)
        await visit.sign_in(fields.get("passphrase", ""), fields.get("person"), fields.get("_key"))
    except Refusal as refusal:
        return await visit.page("sign_in.html", "Sign in", refusal.status, message=refusal)
    return visit.redirect(then)


async def recover(visit: PageRequest) -> Response:
    # Whom the recovery code has just brought back from a backup.
    restored = visit.request.query_params.get("restored")
    if visit.request.method != "POST":
        return await visit.page("recover.html", "Set a new passphrase", restored=restored)
    try:
        fields = await read_fields(visit)
        request = {"recovery_code": fields.get("recovery_code", ""), "passphrase": new_passphrase(fields)}
        recovered = await visit.submit_public(signin.recover, request | {"person": restored or fields.get("person")})
    except Refusal as refusal:
        return await visit.page(
            "recover.html", "Set a new passphrase", refusal.status, message=refusal, restored=restored
        )
    await visit.sign_in(fields["passphrase"], recovered.id, fields.get("_key"))
    return show_recovery_code(visit, recovered.recovery_code)
