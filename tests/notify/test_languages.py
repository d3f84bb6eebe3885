"""Notifications are written in the language that the person chose."""

import pytest

# The plugin's catalog has Chinese for this sentence, so it shows whether a person's own text is looked up there.
OWN_TEXT = "Send a test"


@pytest.fixture(autouse=True)
def chinese(world):
    world.owner("person.choose_language", locale="zh_CN")


def test_a_question_has_a_chinese_title_and_keeps_its_own_text(world, phone, ask):
    world.owner("notify.add", address=phone.address)
    world.owner("notify.content", show=True)
    ask(OWN_TEXT)
    world.tick()
    test, question = phone.messages()
    assert (test["title"], test["message"]) == ("nervous：测试", "这是测试。你的通知会像这样送达。")
    assert question["title"] == "nervous：有事等你"
    assert question["message"].splitlines()[1:] == [OWN_TEXT]


@pytest.mark.long
def test_an_alarm_by_email_is_chinese_except_for_the_destinations_name(world, phone, mail):
    world.owner("notify.add", address=phone.address, name=OWN_TEXT)
    world.owner("notify.add", address=mail.address)
    assert "请在“通知”页输入验证码" in mail.received[0].get_content()
    world.owner("notify.confirm", code=mail.latest_code())
    world.owner("notify.content", show=True)
    phone.is_cut = True
    world.advance(hours=10)
    world.tick()
    alarm = mail.received[-1]
    assert alarm["subject"] == "nervous：警报"
    assert alarm.get_content().splitlines() == ["你的一种接收方式已失效。", OWN_TEXT]
