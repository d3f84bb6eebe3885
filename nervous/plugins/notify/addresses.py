"""Parses what a person types into the address that is stored in the vault."""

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
_EXAMPLE = msg("Give the server and the topic, as in https://ntfy.example.org/a-long-secret-topic.")


class Address(NamedTuple):
    kind: Kind
    secret: str


def parse(text: str) -> Address:
    """Accepts an ntfy topic's web address, or any address that Apprise takes."""
    text = text.strip()
    parts = _split(text)
    segments = parts.path.strip("/").split("/")
    # An ntfy server lives at its root. A longer web address is some service's webhook, which Apprise may know.
    if parts.scheme not in _NTFY_SCHEMES or (parts.scheme.startswith("http") and len(segments) > 1):
        return Address("email" if parts.scheme in ("mailto", "mailtos") else "apprise", text)
    # Apprise reads ntfy://topic as the public server. That is refused, so that nothing goes to an unnamed server.
    if not parts.hostname or len(segments) > 1 or not segments[0] or parts.query not in ("", "mode=private"):
        raise Refusal(
            Code.BAD_ADDRESS, msg("An ntfy address is a server and one topic, with nothing after it."), _EXAMPLE
        )
    return Address("ntfy", f"{_NTFY_SCHEMES[parts.scheme]}://{parts.netloc}/{_checked_topic(segments[0])}")


def from_ntfy(server: str, topic: str, token: str) -> Address:
    parts = _split(server if "://" in server else f"https://{server}")
    if parts.path.strip("/") or parts.scheme not in _NTFY_SCHEMES:
        raise Refusal(Code.BAD_ADDRESS, msg("That is not an ntfy server’s address."), msg("Give it without the topic."))
    login = f":{quote(token, safe='')}@" if token else ""
    return parse(f"{parts.scheme}://{login}{parts.netloc}/{_checked_topic(topic)}")


def from_email(to: str, sender: str, server: str, user: str, password: str, security: Security) -> Address:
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


def default_name(address: Address) -> str:
    if address.kind == "apprise":
        return address.secret.partition(":")[0].capitalize()
    return "Email" if address.kind == "email" else "ntfy"


def _split(text: str) -> SplitResult:
    try:
        parts = urlsplit(text)
        # Only these schemes are known to have a port after the colon. Apprise's other schemes may have a token there.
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
