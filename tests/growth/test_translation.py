"""The sentences that the daemon composes for a card are stored so that they can still be translated."""

from nervous.app.features.growth import cards
from tests.support.growth import offered
from tests.support.pages import signed_in_browser


def chinese_inbox(world):
    return signed_in_browser(world).get("inbox", headers={"accept-language": "zh-CN"}).text


def offer_a_grant(world):
    helper = world.assistant("Inbox")  # a name that the catalog could translate
    for number in range(3):
        asked = helper("gate.request", action="send.mail", resource="shop", summary=f"Order {number}")
        world.owner("inbox.approve", id=asked["id"])
    [card] = offered(world)
    return card


def test_a_grant_card_is_in_chinese_after_a_restart(world):
    offer_a_grant(world)
    world.restart()
    page = chinese_inbox(world)
    assert "允许 Inbox 不经询问对“shop”执行“send.mail”？" in page
    assert "为期 90 天" in page and "每天最多 3 次" in page


def test_a_card_that_was_stored_as_plain_text_opens_and_can_be_approved(world, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(cards, "pack", dict)  # as release 0.1.0 stored it
        card = offer_a_grant(world)
    page = chinese_inbox(world)
    assert "Let Inbox do “send.mail” on “shop” without asking" in page
    assert "你已多次批准这件事。" in page
    world.owner("inbox.approve", id=card["id"])
    assert world.terminal("card.show", id=card["id"])["is_on"]
