"""What a message says. Without the person's choice, only that something is waiting."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from nervous.plugins.notify.health import PAGE
from nervous.plugins.notify.notification import Message
from nervous.sdk.host import Host, Notice
from nervous.sdk.refusal import Refusal
from nervous.sdk.text import printable

_URGENCY = ("alarm", "question", "brief")
_TITLES = {"alarm": "nervous: alarm", "question": "nervous: waiting for you", "brief": "nervous: your brief"}
# ntfy turns a message of over 4,096 bytes into an attachment.
_LONGEST_BYTES = 3_000


def most_urgent(notices: Sequence[Notice]) -> Notice:
    return min(notices, key=_urgency)


def of_notices(host: Host, notices: Sequence[Notice], with_content: bool) -> Message:
    first = most_urgent(notices)
    said = Counter(_text(each, with_content) for each in sorted(notices, key=_urgency))
    body = "\n\n".join(text if count == 1 else f"{text} (×{count})" for text, count in said.items())
    return Message(_TITLES[first.kind], _shortened(printable(body)), host.link(first.path), first.kind == "alarm")


def of_a_test(host: Host) -> Message:
    return Message("nervous: test", "This is a test. Your notifications will arrive like this.", host.link(PAGE))


def with_code(host: Host, message: Message, code: str) -> Message:
    request = f"To confirm that this arrived, enter the code {code} on the Notifications page."
    paragraphs = [message.body]
    # The code's link takes the place of the message's own, which therefore moves into the text.
    if message.link and message.link != host.link(PAGE):
        paragraphs.append(message.link)
    return replace(message, body="\n\n".join([*paragraphs, request]), link=host.link(f"{PAGE}?code={code}"))


def _urgency(notice: Notice) -> int:
    return _URGENCY.index(notice.kind)


def _text(notice: Notice, with_content: bool) -> str:
    if with_content:
        with suppress(Refusal):  # the summary is still worth sending
            return f"{notice.summary}\n{notice.detail()}".strip()
    return notice.summary


def _shortened(text: str) -> str:
    data = text.encode()
    return text if len(data) <= _LONGEST_BYTES else data[:_LONGEST_BYTES].decode(errors="ignore") + "…"
