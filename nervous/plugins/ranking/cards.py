"""The two cards that the plugin offers: switching to the layered order, and using learned weights."""

from collections.abc import Mapping

from nervous.plugins.ranking.order.board import WEIGHTS
from nervous.plugins.ranking.order.wording import TERM_NAMES
from nervous.sdk.host import Host
from nervous.sdk.manifest import Card
from nervous.sdk.messages import Message, msg, sentences

PROMOTION = "layered"
LEARNED = "weights"
_CHANGES_SHOWN = 5


def is_promoted(host: Host) -> bool:
    offered = host.offered(PROMOTION)
    return offered is not None and offered.is_on


def weights(host: Host) -> dict[str, float]:
    offered = host.offered(LEARNED)
    return dict(offered.payload) if offered and offered.is_on else WEIGHTS


def offer_promotion(host: Host, conclusion: str) -> None:
    solves = sentences(
        msg("Hard deadlines, and whatever holds up important work, would decide what is next."), conclusion
    )
    checks = (
        msg("Each change at the top leaves a receipt, and one tap undoes it."),
        msg("The report goes on comparing both."),
    )
    host.offer(PROMOTION, _card(msg("Use the layered order"), solves, checks))


def offer_weights(host: Host, learned: Mapping[str, float], finding: str) -> None:
    most_changed = sorted(learned, key=lambda term: -abs(learned[term] - WEIGHTS[term]))[:_CHANGES_SHOWN]
    changes = tuple(_describe_change(term, learned[term]) for term in most_changed)
    solves = sentences(msg("The layered order would weigh things as your own choices do."), finding)
    host.offer(LEARNED, _card(msg("Use weights learned from you"), solves, changes), learned)


def _describe_change(term: str, weight: float) -> Message:
    return msg(
        "The weight of {term} becomes {new:.1f} instead of {old:.1f}.",
        term=TERM_NAMES[term],
        new=weight,
        old=WEIGHTS[term],
    )


def _card(title: str, solves: str, checks: tuple[str, ...]) -> Card:
    return Card(
        title=title,
        solves=solves,
        permissions=(),
        cannot=msg("Give anybody a permission, or take a task away from whoever is working on it."),
        checks=checks,
        removal=msg("Switch it off under Growth. Nothing is lost."),
        cost=msg("Nothing."),
    )
