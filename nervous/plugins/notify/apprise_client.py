"""Sends email, and to every other service, through Apprise. It is imported only in a supervised process."""

import logging
import re
import smtplib
import socket
import ssl
import sys
import traceback
from collections.abc import Iterator
from typing import Any

from nervous.plugins.notify.notification import SILENCE_SECONDS, Message, not_accepted, offline
from nervous.sdk import outcomes
from nervous.sdk.messages import msg
from nervous.sdk.refusal import Code, Refusal

_NEVER_CONNECTED = (ConnectionRefusedError, PermissionError, socket.gaierror, ssl.SSLCertVerificationError)
_SAID_NO = (smtplib.SMTPResponseException, smtplib.SMTPRecipientsRefused, smtplib.SMTPNotSupportedError)
_STATUS = re.compile(r"\b[345]\d\d\b")


class _Observer(logging.Handler):
    """Apprise answers only yes or no. Why not shows in what it logs, and in the error it is handling just then."""

    def __init__(self) -> None:
        super().__init__()
        self.errors: list[BaseException] = []
        self.statuses: set[int] = set()
        self.saw_a_connection = False

    def begin(self) -> None:
        """For the rest of this process's life."""
        logger = logging.getLogger("apprise")
        logger.setLevel(logging.DEBUG)
        logger.addHandler(self)
        sys.addaudithook(self._note_connection)

    def emit(self, record: logging.LogRecord) -> None:
        if error := sys.exception():
            self.errors.append(error)
        if record.levelno >= logging.WARNING:
            self.statuses |= set(map(int, _STATUS.findall(record.getMessage())))

    def proof_of_failure(self) -> Refusal | None:
        """None unless it is certain that nothing arrived."""
        if not self.errors:
            was_told_no = set(map(outcomes.of_http_status, self.statuses)) == {"failed"}
            return not_accepted() if was_told_no or not self.saw_a_connection else None
        if all(isinstance(error, _SAID_NO) for error in self.errors):
            return not_accepted()
        return offline() if all(map(_came_before_the_message, self.errors)) else None

    def _note_connection(self, event: str, arguments: object) -> None:
        if event in ("socket.connect", "socket.sendto"):
            self.saw_a_connection = True


def send(address: str, message: Message, is_administrator: bool) -> bool:
    """False if it may or may not have arrived."""
    import apprise

    service, observer = _service(address, is_administrator), _Observer()
    observer.begin()
    sender: Any = apprise.Apprise(service)
    result = sender.notify(
        "\n\n".join(filter(None, [message.body, message.link])),
        message.title,
        apprise.NotifyType.WARNING if message.is_alarm else apprise.NotifyType.INFO,
        body_format=apprise.NotifyFormat.TEXT,
    )
    if result:
        return True
    # With several recipients, some may have had it.
    has_several = len(service) > 1 or getattr(service, "cc", None) or getattr(service, "bcc", None)
    if result.timeout_count or has_several:
        return False
    if failure := observer.proof_of_failure():
        raise failure
    return False


def _service(address: str, is_administrator: bool) -> Any:
    import apprise
    from apprise.manager_plugins import NotificationManager

    services: Any = NotificationManager()  # type: ignore[no-untyped-call]
    scheme = address.partition(":")[0].lower()
    if not is_administrator and scheme in services and not _is_web_or_email(services[scheme]):
        cause = msg("Only the administrator may use that service, because it could act on this server itself.")
        raise Refusal(Code.NOT_FOR_MEMBERS, cause, msg("Use ntfy, email or a service on the web."))
    asset = apprise.AppriseAsset(app_id="nervous", app_desc="nervous", async_mode=False)
    service: Any = apprise.Apprise.instantiate(address, asset=asset)
    if service is None or not service.enabled:
        remedy = msg("Compare it with Apprise’s page for that service, which also names any package that it needs.")
        raise Refusal(Code.BAD_ADDRESS, msg("Apprise can’t use that address."), remedy)
    # Whatever the address asks for: one try, to one place, and a failure counts as one.
    service.retry, service.redirects, service.optional = 0, False, False
    service.socket_connect_timeout = service.socket_read_timeout = SILENCE_SECONDS
    return service


def _is_web_or_email(service: type) -> bool:
    """A list of what is allowed, so that a desktop, printer or log that Apprise learns later is refused as well."""
    modules = [each.__module__ for each in service.__mro__ if each.__module__.startswith("apprise.plugins.")]
    own = [sys.modules[name] for name in modules if name != "apprise.plugins.base"]
    return any(hasattr(module, "requests") or hasattr(module, "smtplib") for module in own)


def _came_before_the_message(error: BaseException) -> bool:
    causes = list(_causes(error))
    frames = [frame for each in causes for frame, _ in traceback.walk_tb(each.__traceback__)]
    steps = {(frame.f_globals["__name__"], frame.f_code.co_name) for frame in frames}
    if any(module == "smtplib" for module, _ in steps):
        return ("smtplib", "data") not in steps
    return ("urllib3.connection", "_new_conn") in steps or any(isinstance(each, _NEVER_CONNECTED) for each in causes)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__
