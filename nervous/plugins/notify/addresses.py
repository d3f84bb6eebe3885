"""From what a person types to the address that the vault keeps."""

import re
from typing import Literal, NamedTuple
from urllib.parse import SplitResult, quote, urlencode, urlsplit

from nervous.sdk.messages import msg
from nervous.sdk.refusal import Code, Refusal

Kind = Literal["ntfy", "email", "apprise"]
Security = Literal["starttls", "ssl", "insecure"]

_NTFY_SCHEMES = {"ntfy": "http", "ntfys": "https", "http": "http", "https": "https"}
_TOPIC = re.compile(r"[A-Za-z0-9_-]{1,64}")
_MAILBOX = re.compile(r"[^\s@,;<>\"]+@[^\s@,;<>\"]+")
_SERVER = re.compile(r"[A-Za-z0-9.-]+(:\d{1,5})?")
_EXAMPLE = "Give the server and the topic, as in https://ntfy.example.org/a-long-secret-topic."


class Address(NamedTuple):
    kind: Kind
    secret: str


def parse(text: str) -> Address:
    """An ntfy topic's web address, or any of Apprise's."""
    text = text.strip()
    parts = _split(text)
    steps = parts.path.strip("/").split("/")
    # An ntfy server lives at its root. A longer web address is some service's webhook, which Apprise may know.
    if parts.scheme not in _NTFY_SCHEMES or (parts.scheme.startswith("http") and len(steps) > 1):
        return Address("email" if parts.scheme in ("mailto", "mailtos") else "apprise", text)
    # To Apprise, ntfy://topic means the public service. Nothing goes there unless it is named.
    if not parts.hostname or len(steps) > 1 or not steps[0] or parts.query not in ("", "mode=private"):
        raise Refusal(
            Code.BAD_ADDRESS, msg("An ntfy address is a server and one topic, with nothing after it."), _EXAMPLE
        )
    return Address("ntfy", f"{_NTFY_SCHEMES[parts.scheme]}://{parts.netloc}/{_checked_topic(steps[0])}")


def of_ntfy(server: str, topic: str, token: str) -> Address:
    parts = _split(server if "://" in server else f"https://{server}")
    if parts.path.strip("/") or parts.scheme not in _NTFY_SCHEMES:
        raise Refusal(Code.BAD_ADDRESS, msg("That is not an ntfy server’s address."), msg("Give it without the topic."))
    login = f":{quote(token, safe='')}@" if token else ""
    return parse(f"{parts.scheme}://{login}{parts.netloc}/{_checked_topic(topic)}")


def of_email(to: str, sender: str, server: str, user: str, password: str, security: Security) -> Address:
    if not (_MAILBOX.fullmatch(to) and _MAILBOX.fullmatch(sender)):
        raise Refusal(Code.BAD_ADDRESS, msg("That is not one email address."), msg("Give one such as you@example.com."))
    if not _SERVER.fullmatch(server):
        raise Refusal(
            Code.BAD_ADDRESS, msg("That is not a mail server’s name."), msg("Give one such as smtp.example.com:587.")
        )
    login = f"{quote(user or sender, safe='')}:{quote(password, safe='')}@" if password else ""
    options = {"smtp": server.partition(":")[0], "from": sender, "to": to, "mode": security, "format": "text"}
    scheme = "mailto" if security == "insecure" else "mailtos"
    return parse(f"{scheme}://{login}{server}?{urlencode(options, quote_via=quote)}")


def usual_name(address: Address) -> str:
    if address.kind == "apprise":
        return address.secret.partition(":")[0].capitalize()
    return "Email" if address.kind == "email" else "ntfy"


def _split(text: str) -> SplitResult:
    try:
        parts = urlsplit(text)
        # Only these are known to have a port after the colon. Apprise keeps tokens there too.
        has_bad_port = parts.scheme in (*_NTFY_SCHEMES, "mailto", "mailtos") and parts.port == 0
        if re.fullmatch(r"[A-Za-z0-9]{2,32}://\S*", text) and text.isprintable() and not has_bad_port:
            return parts
    except ValueError:
        pass
    remedy = msg("Paste the whole of one, such as https://ntfy.example.org/a-long-secret-topic.")
    raise Refusal(Code.BAD_ADDRESS, msg("That is not an address for notifications."), remedy)


def _checked_topic(topic: str) -> str:
    if not _TOPIC.fullmatch(topic):
        raise Refusal(Code.BAD_ADDRESS, msg("A topic is up to 64 letters, digits, dashes and underscores."), _EXAMPLE)
    return topic
