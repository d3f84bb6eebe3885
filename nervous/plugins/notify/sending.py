"""One message to one destination, as an effect."""

from collections.abc import Sequence

from nervous.plugins.notify import apprise_client, compose, health, ntfy
from nervous.plugins.notify.journal import Destination, digest
from nervous.plugins.notify.notification import HARMLESS, Message, no_answer
from nervous.sdk.host import Effect, Host, Note, Notice

SEND = "send.notification"
_SECONDS = 60


def send_notices(host: Host, destination: Destination, notices: Sequence[Notice], show_content: bool) -> None:
    # An address that nobody has confirmed may be mistyped, and so a stranger's.
    with_content = show_content and host.health(destination.id).proved_at is not None
    message, about = compose.of_notices(host, notices, with_content), compose.most_urgent(notices).kind
    code = health.new_code() if health.needs_confirming(host, destination) else None
    _send(host, destination, message, about=about, news=[digest(each.key) for each in notices], code=code)


def send_test(host: Host, destination: Destination, new_address: str | None = None) -> None:
    """`new_address` is tried before the vault has it."""
    code = None if destination.is_read_back else health.new_code()
    _send(host, destination, compose.of_a_test(host), about="test", news=[], code=code, new_address=new_address)


def _send(
    host: Host,
    destination: Destination,
    message: Message,
    *,
    about: str,
    news: list[str],
    code: str | None,
    new_address: str | None = None,
) -> None:
    whole = compose.with_code(host, message, code) if code else message

    def act() -> None:
        address = new_address or host.secret(destination.id)
        if destination.is_read_back:
            has_arrived = host.compute(_SECONDS, ntfy.publish, address, whole)
        else:
            has_arrived = host.compute(_SECONDS, apprise_client.send, address, whole, host.is_administrator)
        if not has_arrived:
            raise no_answer()

    def notes(effect: str) -> list[Note]:
        data = {"effect": effect, "about": about, "news": news, "code": code and digest(code)}
        return [Note("message_begun", destination.id, data)]

    key = " ".join(sorted(news)) or host.new_id("tst")
    effect = Effect(SEND, destination.id, key, f"Send the notification “{message.title}”", HARMLESS)
    host.perform(effect, act, notes)
