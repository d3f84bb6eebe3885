"""Restoring from a backup: on the first-run page, and for the administrator when somebody's files are damaged."""

from urllib.parse import urlencode

from starlette.responses import Response

from nervous.app.core import invitations
from nervous.app.features.backups import operations as backups_operations
from nervous.app.features.backups.restoring import Restored
from nervous.kernel.codes import Code
from nervous.kernel.messages import msg
from nervous.kernel.refusal import Refusal
from nervous.web.forms import new_passphrase, read_fields, read_form
from nervous.web.page_request import PageRequest
from nervous.web.pages.account import show_recovery_code

_TITLE = msg("Restore from a backup")


async def restore_at_first_run(request: PageRequest) -> Response:
    invitation = request.http.path_params["invitation"]
    if not request.household.needs_setting_up:
        return request.redirect("/")
    invitations.require(request.household, invitation)
    damage = request.household.administrators_damage()
    if request.http.method != "POST":
        return await request.page("restore.html", _TITLE, folder="", damage=damage, is_older=False)
    fields = await read_fields(request)
    try:
        restored = await _restore(request, fields, invitation)
    except Refusal as refusal:
        values = {"message": refusal, "folder": fields.get("path", ""), "damage": damage}
        values["is_older"] = refusal.code == Code.OLDER_BACKUP or "again" in fields
        return await request.page("restore.html", _TITLE, refusal.status, **values)
    if restored.opened_by == "recovery_code":
        return request.redirect(f"/recover?{urlencode({'restored': request.household.id_of(None)})}")
    await request.sign_in(fields["passphrase"], None, fields.get("_key"))
    if restored.opened_by is None:
        (arrived,) = restored.people.values()
        return show_recovery_code(request, arrived.recovery_code or "")
    return request.redirect("/household", restored.message)


async def restore_damaged_people(request: PageRequest) -> Response:
    try:
        return request.redirect("/household", (await _restore(request, await read_form(request))).message)
    except Refusal as refusal:
        return request.redirect("/household", refusal)


async def _restore(request: PageRequest, fields: dict[str, str], invitation: str = "") -> Restored:
    arguments = {"path": fields.get("path", "").strip(), "passphrase": fields.get("passphrase", "")}
    if "again" in fields:
        arguments["new_passphrase"] = new_passphrase(fields)
    return await request.submit_public(backups_operations.restore_household, arguments | {"invitation": invitation})
