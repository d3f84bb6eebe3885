"""The brief on a phone: dismissing, tapping, naming, the week, and a page that stays open."""

import base64
import re

import pytest
from playwright.sync_api import expect

from tests.support.ics import calendar, event, tomorrow
from tests.support.world import PASSPHRASE

pytestmark = pytest.mark.long

NOTES = (
    "DESCRIPTION:Please bring a towel.\\nPlease send the form to jo@example.org.\\nSee https://example.org/a?b=1&c=2"
)
SWIMMING = tomorrow("Swimming", "0900", "1000", NOTES, "LOCATION:12 High St\\, 020 7946 0124", "RRULE:FREQ=DAILY")
DENTIST = tomorrow("Dentist", "0930", "1030", "LOCATION:Harbour Clinic")
WORDS = {
    "en-US": {},
    "zh-CN": {
        "Dismiss": "忽略",
        "Undo": "撤销",
        "Week": "一周",
        "Keep both": "两个都保留",
        "Replace the older one": "替换旧的",
        "Rename…": "重命名…",
        "Rename": "重命名",
        "may be incomplete": "可能有遗漏",
        "has that name": "已经叫这个名字",
    },
}
in_both_languages = pytest.mark.parametrize("locale", WORDS)


@pytest.fixture
def say(locale):
    return lambda english: WORDS[locale].get(english, english)


@pytest.fixture
def owner(machine, phone):
    token = machine.owner_token()
    return lambda operation, **fields: machine.post(operation, token, **fields).raise_for_status().json()


@pytest.fixture
def phone(page, machine):
    machine.init()
    page.set_viewport_size({"width": 360, "height": 640})
    page.goto(machine.url)
    page.locator("[type=password]").fill(PASSPHRASE)
    page.keyboard.press("Enter")
    page.locator("#source").wait_for()
    return page


def wake(page):
    page.evaluate("() => document.dispatchEvent(new Event('visibilitychange'))")


def restart(machine):
    port = machine.url.rpartition(":")[2]
    machine.end()
    machine.serve(port=port)


@in_both_languages
def test_a_line_is_dismissed_and_put_back_and_addresses_can_be_tapped(phone, machine, feed, look, say, locale):
    feed.body = calendar(SWIMMING, DENTIST)
    phone.locator("#source").fill(feed.url)
    phone.locator("#calendar-name").fill("Club")
    phone.keyboard.press("Enter")
    section, listed = phone.locator("section:has(#prepare)"), phone.locator("#prepare + form ul")
    expect(section).to_contain_text(say("may be incomplete"))
    expect(listed.get_by_role("link", name="jo@example.org")).to_have_attribute("href", "mailto:jo@example.org")
    assert phone.locator("#event-0 a").evaluate_all("links => links.map(link => link.href)")[:2] == [
        "tel:02079460124",
        "https://www.openstreetmap.org/search?query=12%20High%20St",
    ]
    expect(phone.locator("#event-0 .notes a").last).to_have_attribute("href", "https://example.org/a?b=1&c=2")
    expect(phone.locator("#event-0")).to_contain_text("Club")

    for _ in range(2):
        listed.locator("li", has_text="towel").get_by_role("button", name=say("Dismiss")).click()
        expect(section.get_by_role("button", name=say("Undo"))).to_be_in_viewport()
        expect(listed).not_to_contain_text("towel")
        section.get_by_role("button", name=say("Undo")).click()
        expect(listed).to_contain_text("towel")
    listed.locator("li", has_text="towel").get_by_role("button", name=say("Dismiss")).click()
    expect(listed).not_to_contain_text("towel")
    look(f"dismissed-{locale}")

    restart(machine)
    phone.reload()
    phone.locator(".days a", has_text="›").click()
    expect(phone.locator("#event-1")).to_have_count(0)
    expect(listed.locator("li")).to_have_text([re.compile("jo@example.org")])

    phone.get_by_role("link", name=say("Week"), exact=True).click()
    expect(phone.locator(".week section")).to_have_count(7)
    look(f"week-{locale}")
    phone.locator(".week .conflict").get_by_role("link", name="Dentist").click()
    expect(phone.locator(".event:target")).to_contain_text("Harbour Clinic")


@in_both_languages
def test_calendars_of_one_name_are_kept_renamed_and_replaced(phone, machine, owner, look, say, locale):
    def upload(name, *events):
        file = base64.b64encode(calendar("X-WR-CALNAME:Calendar", *events)).decode()
        owner("calendar.upload", file=file, file_name=name)

    def rename(panel, name):
        panel.locator("[name=name]").fill(name)
        panel.get_by_role("button", name=say("Rename"), exact=True).click()

    upload("mine.ics", SWIMMING, DENTIST)
    upload("sam.ics", SWIMMING, tomorrow("Judo", "1800", "1900"))
    phone.reload()
    look(f"similar-{locale}")
    phone.get_by_role("button", name=say("Keep both")).click()
    expect(phone.locator(".question")).to_have_count(0)
    expect(phone.locator(".event h3")).to_contain_text(["Swimming", "Dentist", "Judo"])

    phone.goto(f"{machine.url}/calendar/sources")
    sams = phone.locator("section", has_text="sam.ics")
    expect(sams).to_contain_text("Judo")
    look(f"namesakes-{locale}")
    sams.get_by_text(say("Rename…")).click()
    rename(sams, "Calendar")
    expect(phone.get_by_role("alert")).to_contain_text(say("has that name"))
    rename(sams, "Sam")  # the refused form is still open
    expect(sams.locator("h2")).to_have_text("Sam")

    upload("later.ics", DENTIST)
    phone.reload()
    phone.get_by_role("button", name=say("Replace the older one")).click()
    expect(phone.locator("section[id^=src] h2")).to_have_text(["Sam", "Calendar"])


def test_an_open_page_follows_changes_and_keeps_the_place_and_the_typing(phone, machine, owner, feed):
    feed.body = calendar(SWIMMING, DENTIST, *(tomorrow(f"Class {n}", f"{n}00", f"{n}30") for n in range(12, 20)))
    owner("calendar.add", source=feed.url)
    phone.clock.install()
    phone.reload()
    day, read = phone.get_by_label("Choose a day"), phone.locator(".event", has_text="Class 14")
    day.fill("2031-05-06")
    read.evaluate("event => event.scrollIntoView()")
    top = read.bounding_box()["y"]

    feed.body = feed.body.replace(b"END:VCALENDAR", tomorrow("Run", "0600", "0945").encode() + b"\r\nEND:VCALENDAR")
    owner("calendar.refresh")
    phone.clock.fast_forward(20_000)

    expect(phone.get_by_role("heading", level=1)).to_have_text("3 conflicts")
    assert read.bounding_box()["y"] == pytest.approx(top, abs=1)
    expect(day).to_have_value("2031-05-06")
    expect(day).to_be_focused()
    run, swim = (phone.locator(".block", has_text=title).bounding_box() for title in ("Run", "Swimming"))
    assert run["y"] < swim["y"] < run["y"] + run["height"]

    machine.json("stop")
    wake(phone)
    expect(phone.get_by_role("button", name="Resume")).to_be_attached()
    port = machine.url.rpartition(":")[2]
    machine.end()
    wake(phone)
    expect(phone.get_by_text("can’t be reached just now")).to_be_visible()
    machine.serve(port=port)
    expect(phone.get_by_text("can’t be reached just now")).to_be_hidden()
    phone.get_by_role("button", name="Resume").click()
    expect(phone.get_by_role("button", name="Stop", exact=True)).to_be_visible()


def test_a_new_day_is_shown_on_waking_and_is_reported_as_read_only_after_a_scroll(phone, owner):
    # These zones are 25 hours apart, so going from one to the other always passes midnight.
    owner("person.choose_zone", tz="Pacific/Pago_Pago")
    owner("calendar.sample")
    phone.reload()
    before, ordinary = phone.locator(".eyebrow").first.inner_text(), []
    phone.on("request", lambda request: "nervous-revision" in request.headers or ordinary.append(request.url))

    owner("person.choose_zone", tz="Pacific/Kiritimati")
    wake(phone)

    expect(phone.locator(".eyebrow").first).not_to_have_text(before)
    assert ordinary == []
    with phone.expect_request(lambda request: "nervous-revision" not in request.headers):
        phone.mouse.wheel(0, 100)


def test_a_phone_opens_its_own_map(phone, owner):
    owner("calendar.upload", file=base64.b64encode(calendar(DENTIST)).decode())
    for device, prefix in (("Android", "geo:0,0?q="), ("iPhone", "https://maps.apple.com/?q=")):
        phone.add_init_script(
            f"Object.defineProperty(navigator, 'userAgent', {{value: '{device}', configurable: true}})"
        )
        phone.reload()
        expect(phone.get_by_role("link", name="Harbour Clinic")).to_have_attribute("href", f"{prefix}Harbour%20Clinic")


def test_the_brief_asks_which_address_is_mine(phone, owner, look):
    people = [
        f"ATTENDEE;PARTSTAT={how}:mailto:{who}@example.org" for who, how in (("jo", "DECLINED"), ("sam", "ACCEPTED"))
    ]
    file = calendar(DENTIST, tomorrow("Review", "0900", "1000", "ORGANIZER:mailto:kim@example.org", *people))
    owner("calendar.upload", file=base64.b64encode(file).decode())
    phone.reload()
    expect(phone.get_by_role("heading", level=1)).to_contain_text("1 conflict")
    look("which-address")
    phone.get_by_role("button", name="jo@example.org").click()
    expect(phone.get_by_role("heading", level=1)).to_contain_text("No conflicts")
    expect(phone.get_by_text("Is one of these you?")).to_have_count(0)


@pytest.mark.parametrize("locale", ["zh-CN"])
def test_what_the_brief_says_is_translated_also_when_it_comes_from_the_cache(phone, machine, owner, feed, look):
    feed.body = calendar(
        SWIMMING,
        DENTIST,
        tomorrow("Run", "0600", "0700", "ATTACH;FILENAME=route.pdf:https://example.org/route.pdf"),
        tomorrow("Ferry", "2200", None, "DURATION:PT10H", "RRULE:FREQ=SOMETIMES"),
        event("Party", ":soon"),
    )
    owner("calendar.add", source=feed.url, name="Club")  # this builds tomorrow's brief and caches it
    feed.body = b"<html>Sign in</html>"
    owner("calendar.refresh")

    phone.reload()
    look("translated-brief")
    expect(phone.locator("h1")).to_have_text("最近的可用副本中1 处冲突，但副本可能已过时")
    for words in (
        "返回的内容",
        "这里显示的是刚刚的可用副本",
        "开始时间不是有效日期",
        "它的重复规则无效",
        "06:00 就要开始",
        "查看 route.pdf",
    ):
        expect(phone.locator("main")).to_contain_text(words)
    expect(phone.locator(".event", has_text="Ferry")).to_contain_text(re.compile(r"22:00.\d+月\d+日 08:00"))

    for path, words in (("week", "Club：返回的内容"), ("sources", "返回的内容")):
        phone.goto(f"{machine.url}/calendar/{path}")
        look(f"translated-{path}")
        expect(phone.locator("main")).to_contain_text(words)
