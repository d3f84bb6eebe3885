"""The cards that the plugin puts to the owner."""

from collections.abc import Mapping

from nervous.plugins.ranking.order.board import WEIGHTS
from nervous.sdk.host import Host
from nervous.sdk.manifest import Card

PROMOTION = "layered"
LEARNED = "weights"


def is_promoted(host: Host) -> bool:
    offered = host.offered(PROMOTION)
    return offered is not None and offered.is_on


def weights(host: Host) -> dict[str, float]:
    offered = host.offered(LEARNED)
    return dict(offered.payload) if offered and offered.is_on else WEIGHTS


def offer_promotion(host: Host, conclusion: str) -> None:
    solves = f"Hard deadlines, and whatever holds up important work, would decide what is next. {conclusion}"
    checks = ("Each change at the top leaves a receipt, and one tap undoes it.", "The report goes on comparing both.")
    host.offer(PROMOTION, _card("Use the layered order", solves, checks))


def offer_weights(host: Host, learned: Mapping[str, float], finding: str) -> None:
    moved = sorted(learned, key=lambda name: -abs(learned[name] - WEIGHTS[name]))
    changes = tuple(f"“{name}” counts {learned[name]:.1f} instead of {WEIGHTS[name]:.1f}." for name in moved[:5])
    solves = f"The layered order would weigh things as your own choices do. {finding}"
    host.offer(LEARNED, _card("Use weights learned from you", solves, changes), learned)


def _card(title: str, solves: str, checks: tuple[str, ...]) -> Card:
    return Card(
        title=title,
        solves=solves,
        permissions=(),
        cannot="Give anybody a permission, or take a task away from whoever is working on it.",
        checks=checks,
        removal="Switch it off under Growth. Nothing is lost.",
        cost="Nothing.",
    )
