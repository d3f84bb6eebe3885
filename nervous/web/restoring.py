"""Restoring from a backup: on the first-run page, and for the administrator when somebody's files are damaged."""

from urllib.parse import urlencode

from starlette.responses import Response

from nervous.app.features.backups import operations as backups_operations
from nervous.app.features.backups.restoring import Restored
from nervous.kernel.codes import Code
from nervous.kernel.refusal import Refusal
from nervous.web.account import show_recovery_code
from nervous.web.forms import new_passphrase, read_fields, read_form
from nervous.web.page_request import PageRequest

_TITLE = "Restore from a backup"


async def restore_at_first_run(visit: PageRequest) -> Response:
    invitation = visit.request.path_params["invitation"]
    if not visit.household.needs_setting_up:
        return visit.redirect("/")
    visit.household.invitation(invitation)
    damage = visit.household.administrators_damage()
    if visit.request.method != "POST":
        return await visit.page("restore.html", _TITLE, folder="", damage=damage, is_older=False)
    fields = await read_fields(visit)
    try:
        restored = await _restore(visit, fields, invitation)
    except Refusal as refusal:
        values = {"message": refusal, "folder": fields.get("path", ""), "damage": damage}
        values["is_older"] = refusal.code == Code.OLDER_BACKUP or "again" in fields
        return await visit.page("restore.html", _TITLE, refusal.status, **values)
    if restored.opened_by == "recovery_code":
        return visit.redirect(f"/recover?{urlencode({'restored': visit.household.id_of(None)})}")
    await visit.sign_in(fields["passphrase"], None, fields.get("_key"))
    if restored.opened_by is None:
        (arrived,) = restored.people.values()
        return show_recovery_code(visit, arrived.recovery_code or "")
    return visit.redirect("/household", restored.message)


async def restore_the_damaged(visit: PageRequest) -> Response:
    try:
        return visit.redirect("/household", (await _restore(visit, await read_form(visit))).message)
    except Refusal as refusal:
        return visit.redirect("/household", refusal)


async def _restore(visit: PageRequest, fields: dict[str, str], invitation: str = "") -> Restored:
    request = {"path": fields.get("path", "").strip(), "passphrase": fields.get("passphrase", "")}
    if "again" in fields:
        request["new_passphrase"] = new_passphrase(fields)
    return await visit.submit_public(backups_operations.restore_household, request | {"invitation": invitation})
