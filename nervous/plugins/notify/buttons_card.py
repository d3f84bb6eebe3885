"""The card that switches on the Approve, Reject and Stop buttons."""

from nervous.sdk.buttons import BUTTONS_CARD, BUTTONS_PERMISSION
from nervous.sdk.host import Host
from nervous.sdk.manifest import Card, Permission
from nervous.sdk.messages import msg

CARD = Card(
    title=msg("Answer from your phone"),
    solves=msg(
        "An assistant waits until you are back at this computer. "
        "This puts Approve, Reject and Stop buttons on the request’s ntfy message."
    ),
    permissions=(
        Permission(
            "send.notification",
            msg(
                "Send who asks and exactly what, such as a command and its folder, even if you hide other content. "
                "Your lock screen may show it. The ntfy server and the push service that it uses can read it."
            ),
        ),
        Permission(
            BUTTONS_PERMISSION,
            msg(
                "Take a tap as your own answer, without your passphrase. Whoever can read the message can tap: "
                "whoever holds your phone, whoever runs those services and, on a public server such as ntfy.sh, "
                "anyone who knows your topic. Never let an assistant see the topic."
            ),
        ),
    ),
    cannot=msg(
        "Resume after a Stop, allow anything for good, make a rule, or approve what is private, "
        "too long to show, over a budget or able to switch off the check of an assistant."
    ),
    checks=(
        msg("Each button works once, for one request, within 12 hours. A second message says what your tap did."),
        msg("Buttons are not sent to a topic that is easy to guess, or unencrypted over the internet."),
    ),
    removal=msg("Switch it off under Notifications, or run `nervous card remove notify.buttons`."),
    cost=msg("No money. This computer must be awake, and stays connected to the ntfy server while a request waits."),
)


def offer(host: Host) -> None:
    if host.offered(BUTTONS_CARD) is None:
        host.offer(BUTTONS_CARD, CARD)


def is_on(host: Host) -> bool:
    offered = host.offered(BUTTONS_CARD)
    return offered is not None and offered.is_on
