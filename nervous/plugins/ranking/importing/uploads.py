"""A list that was uploaded on the page and waits for the person's yes.

It is held in memory only, one for each person. Forgetting anything, a Stop, a restart or half an hour drops it.
"""

from dataclasses import dataclass, field
from datetime import datetime, timedelta

from nervous.plugins.ranking.importing.importer import Choices
from nervous.plugins.ranking.lists.listing import Listing
from nervous.sdk.host import Host
from nervous.sdk.messages import msg
from nervous.sdk.refusal import Code, Refusal

_KEPT_FOR = timedelta(minutes=30)


@dataclass
class Upload:
    id: str
    at: datetime
    file_name: str
    data: bytes = field(repr=False)  # to read it again, once the person says how it writes dates
    listing: Listing = field(repr=False)
    choices: Choices


class _Held:
    upload: Upload | None = None


def hold(host: Host, upload: Upload | None) -> None:
    host.kept(_Held).upload = upload


def waiting(host: Host) -> Upload | None:
    drop_if_expired(host)
    return host.kept(_Held).upload


def drop_if_expired(host: Host) -> None:
    if upload := host.kept(_Held).upload:
        resumed_at = host.resumed_at()
        was_stopped = host.is_stopped() or (resumed_at is not None and resumed_at > upload.at)
        if was_stopped or not upload.at <= host.now() < upload.at + _KEPT_FOR:
            hold(host, None)


def require(host: Host, id: str) -> Upload:
    upload = waiting(host)
    if upload is None or upload.id != id:
        raise Refusal(Code.NOT_FOUND, msg("That file no longer waits to be imported."), msg("Choose it again."))
    return upload
