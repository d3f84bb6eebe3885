import json
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from nervous.sdk.dates import END_OF_DAY, AmbiguousTime
from nervous.sdk.refusal import Refusal
from nervous.sdk.repeats import Repeat, parse_repeat

ZONE = ZoneInfo("America/New_York")


def local(text):
    return datetime.fromisoformat(text if " " in text else f"{text} 23:59:59").replace(tzinfo=ZONE)


def shown(when):
    return f"{when:%Y-%m-%d}" if when.time() == END_OF_DAY else f"{when:%Y-%m-%d %H:%M}"


NOW = local("2027-03-10 10:00")  # a Wednesday
MEANINGS = {
    "Every day": "daily|every night|+1d|每天|每日",
    "Every day at 09:00": "every morning|at 9am every day|每天早上9点",
    "Every day at 22:00": "every evening at 10|每晚10点",
    "Every 2 days": "every other day|every 2nd day|隔天|每隔一天|每两天一次",
    "Every weekday": "weekdays|every workday|mon-fri|daily on weekdays|每个工作日|每周一到周五",
    "Every week": "weekly|once a week|+1w|每周|每周一次",
    "Every week on Monday at 15:00": "every monday at 3|mondays 3pm|每周一三点",
    "Every week on Tuesday": "every tuesday|Every Tues.|weekly on tue|每周二|每週二|每星期二",
    "Every week on Monday, Wednesday and Friday": "every mon, wed & fri|every fri mon wed|每周一三五|每周一、三、五",
    "Every week on Saturday and Sunday": "weekends|every weekend|每个周末",
    "Every 2 weeks": "fortnightly|every other week|every second week|每两周",
    "Every 2 weeks on Friday": "every other friday|every 2 weeks on fri|隔周五|每两周的周五",
    "Every month on the 1st": "every 1st|on the 1st of every month|monthly on the first day|每月1号",
    "Every month on the 2nd, the 13th and the 23rd": "every 2nd, 13th and 23rd|每月2、13、23号",
    "Every month on the last day": "last day of every month|every 31st|end of every month|每月最后一天|每月底",
    "Every month on the first Monday": "first monday of the month|every 1st monday|每月第一个周一",
    "Every month on the last Monday": "last monday of the month|every month on the last monday|每月最后一个周一",
    "Every 3 months": "quarterly|every quarter|每季度|每三个月",
    "Every year on 5 March": "every year on 5 March|every march 5th|annually on Mar 5|每年3月5日",
    "Every year on the second Sunday of May": "every 2nd sunday of may|每年5月第二个周日",
    "Every 3 days, counted from completion": "every! 3 days|3 days after completion|3d|rec:3d|完成后每3天",
    "Every 5 working days, counted from completion": "5b",
    "Every month, counted from completion": "1m|every! month",
}


@pytest.mark.parametrize(("text", "meant"), [(text, key) for key, row in MEANINGS.items() for text in row.split("|")])
def test_a_repeat_is_read_and_survives_its_phrase_and_storage(text, meant):
    repeat = parse_repeat(text, NOW)
    assert repeat.describe() == meant
    for each in (repeat, repeat.anchored(repeat.first(NOW)), repeat.anchored(local("2027-05-31 07:15"))):
        assert parse_repeat(each.phrase(), NOW) == each
        assert Repeat.load(json.loads(json.dumps(each.stored()))) == each


@pytest.mark.parametrize(
    ("text", "stored"),
    [
        ("every! 3 days", {"unit": "day", "interval": 3, "from_completion": True}),
        ("every 29 feb", {"unit": "year", "interval": 1, "month": 2, "days": [29]}),
        ("every last friday", {"unit": "month", "interval": 1, "nth": -1, "weekdays": [4]}),
        (
            "every other monday at 12am starting 5 April",
            {"unit": "week", "interval": 2, "weekdays": [0], "time": "00:00:00", "start": "2027-04-05"},
        ),
    ],
)
def test_the_stored_format(text, stored):
    assert parse_repeat(text, NOW).stored() == stored
    assert Repeat.load(stored) == parse_repeat(text, NOW)


@pytest.mark.parametrize(
    ("text", "now", "times"),
    [
        ("every day at 9am", "2027-03-10 10:00", "2027-03-11 09:00|2027-03-12 09:00"),
        ("every wednesday", "2027-03-10 10:00", "2027-03-10|2027-03-17"),
        ("weekdays", "2027-03-12 10:00", "2027-03-12|2027-03-15"),
        ("every 3 working days", "2027-03-10 10:00", "2027-03-10|2027-03-15|2027-03-18"),
        ("every 2 weeks on mon and fri", "2027-03-10 10:00", "2027-03-12|2027-03-22|2027-03-26|2027-04-05"),
        ("every other sunday", "2026-12-21 10:00", "2026-12-27|2027-01-10|2027-01-24"),
        ("every week starting 5 April", "2027-03-10 10:00", "2027-04-05|2027-04-12"),
        ("every 3 days starting 2027-03-01", "2027-03-11 10:00", "2027-03-13|2027-03-16"),
        ("monthly", "2027-01-31 10:00", "2027-01-31|2027-02-28|2027-03-31|2027-04-30"),
        ("every 30th", "2028-01-01 10:00", "2028-01-30|2028-02-29|2028-03-30"),
        ("every 29th", "2027-02-01 10:00", "2027-02-28|2027-03-29"),
        ("every 30th and 31st", "2027-03-31 10:00", "2027-03-31|2027-04-30|2027-05-30"),
        ("quarterly", "2027-11-30 10:00", "2027-11-30|2028-02-29|2028-05-30"),
        ("yearly", "2028-02-29 10:00", "2028-02-29|2029-02-28|2030-02-28|2031-02-28|2032-02-29"),
        ("last monday of the month", "2027-03-10 10:00", "2027-03-29|2027-04-26|2027-05-31"),
        ("every day at 02:30", "2027-03-13 00:00", "2027-03-13 02:30|2027-03-14 03:30|2027-03-15 02:30"),
        ("every day at 01:30", "2027-11-06 00:00", "2027-11-06 01:30|2027-11-07 01:30|2027-11-08 01:30"),
    ],
)
def test_the_times_of_a_series(text, now, times):
    repeat = parse_repeat(text, local(now))
    found = [repeat.first(local(now))]
    repeat = repeat.anchored(found[0])
    for _ in range(times.count("|")):
        found.append(repeat.following(found[-1], found[-1]))
    assert "|".join(map(shown, found)) == times


@pytest.mark.parametrize(
    ("text", "due", "finished", "following"),
    [
        pytest.param("every tuesday", "2027-03-16", "2027-03-01 10:00", "2027-03-23", id="early"),
        pytest.param("every tuesday", "2027-03-16", "2027-04-07 10:00", "2027-04-13", id="three weeks late"),
        pytest.param("every other tuesday", "2027-03-16", "2027-04-01 10:00", "2027-04-13", id="keeps its phase"),
        pytest.param("every 2 weeks", "2027-03-25 15:00", "2027-03-25 16:00", "2027-03-30", id="postponed"),
        pytest.param("monthly", "2027-04-02", "2027-04-02 10:00", "2027-04-16", id="postponed into the next month"),
        pytest.param("every day at 5pm", "2027-03-16 08:00", "2027-03-16 09:00", "2027-03-17 17:00", id="one a day"),
        pytest.param("every! 3 days", "2027-03-16", "2027-03-20 23:00", "2027-03-23", id="from completion"),
        pytest.param("every! month", "2027-03-16", "2027-03-31 10:00", "2027-04-30", id="into a short month"),
        pytest.param("2b", "2027-03-16", "2027-03-20 10:00", "2027-03-23", id="working days from a Saturday"),
        pytest.param("every! monday", "2027-03-22", "2027-03-29 10:00", "2027-04-05", id="a weekday from completion"),
    ],
)
def test_the_time_that_follows(text, due, finished, following):
    repeat = parse_repeat(text, NOW).anchored(local("2027-03-16"))
    assert shown(repeat.following(local(due), local(finished))) == following


def test_the_hour_that_comes_twice_has_no_second_time():
    repeat, second_pass = parse_repeat("every day at 01:30", NOW), local("2027-11-07 01:10").replace(fold=1)
    assert shown(repeat.first(second_pass)) == "2027-11-08 01:30"
    assert shown(repeat.following(local("2027-11-06 01:30"), second_pass)) == "2027-11-08 01:30"


def test_a_due_time_with_only_an_offset_follows_the_zone_of_finishing():
    due = local("2027-03-13 09:00")
    following = parse_repeat("every day at 9am", NOW).following(due.astimezone(UTC), due)
    assert (shown(following), following.utcoffset()) == ("2027-03-14 09:00", timedelta(hours=-4))


REFUSED = {
    "at most once": "hourly|every 2 hours|twice a week|every day at 9am and 5pm|每小时|每周三次",
    "have an end": "every day until June|every monday for 3 weeks|每天直到六月",
    "exceptions": "every day except sunday",
    "pick its days": "every year in march|every month on the last working day|每年农历八月十五",
    "at most 999": "every 1000 days",
    "every other week or once a month": "every second monday",
    "can't be read": "|soon|bimonthly|every 0 days|every 32nd|every 30 february|every fifth monday|every day 9-10am|"
    "every month on monday|every week on the 3rd|every monday on friday|every day starting 0001-01-01",
}


@pytest.mark.parametrize(("text", "cause"), [(text, key) for key, row in REFUSED.items() for text in row.split("|")])
def test_what_a_rule_cannot_hold_is_refused(text, cause):
    with pytest.raises(Refusal, match=cause):
        parse_repeat(text, NOW)


@pytest.mark.parametrize(("text", "hours"), [("every friday at 7", [7, 19]), ("every friday at 2:30", [2, 14])])
def test_an_open_hour_is_asked_about(text, hours):
    with pytest.raises(AmbiguousTime) as raised:
        parse_repeat(text, NOW)
    assert [each.hour for each in raised.value.choices] == hours
