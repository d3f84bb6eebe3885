import pickle
from datetime import datetime, time
from zoneinfo import ZoneInfo

import pytest

from nervous.sdk.dates import END_OF_DAY, AmbiguousTime, parse_minutes, parse_time
from nervous.sdk.refusal import Refusal

ZONE = ZoneInfo("Europe/Berlin")
NOW = datetime(2027, 3, 10, 10, tzinfo=ZONE)  # a Wednesday


def shown(when):
    return f"{when:%Y-%m-%d}" if when.time() == END_OF_DAY else f"{when:%Y-%m-%d %H:%M}"


def each_text(table):
    return [(text, meant) for meant, texts in table.items() for text in texts.split("|")]


TIMES = {
    "2027-03-05": "last friday|上周五",
    "2027-03-07": "3 days ago|三天前",
    "2027-03-09": "yesterday|昨天",
    "2027-03-10": "today|tonight|wednes|eod|by end of day|midnight|24:00|tonight at 12|this morning|今晚|晚上12点",
    "2027-03-10 10:15": "in a quarter of an hour|+15m|一刻钟后",
    "2027-03-15 09:00": "first thing monday",
    "2027-03-10 11:30": "in an hour and a half|in 1.5 hours|90 minutes from now|一个半小时后",
    "2027-03-10 12:00": "noon|12pm|before noon|中午",
    "2027-03-10 14:45": "quarter to three|差一刻三点|下午三点差一刻",
    "2027-03-10 15:30": "half past three|3:30|15:30|3.30pm|330pm|15h30|three thirty pm|三点半|下午3:30|15时30分",
    "2027-03-10 17:00": "cob|今天下班前|at 5|5 o'clock|5p|5 P.M.|at 1700|傍晚五点",
    "2027-03-10 21:00": "today at 9|9 tonight|9 in the evening|今晚九点",
    "2027-03-11": "tomorrow|Tmrw|tomorrow night|end of day tomorrow|next working day|明天|明晚",
    "2027-03-11 01:00": "tonight at 1|01:00|凌晨1点|明天凌晨一点",
    "2027-03-11 09:00": "9am|9:00|tomorrow at 9|tomorrow morning|tomorrow am|明早|明天9点|明天一早",
    "2027-03-11 14:05": "tomorrow, 2:05 p.m.|five past two tomorrow|明天下午两点零五分",
    "2027-03-12": "friday|this Fri|end of week|in a couple of days|friday the 12th|週五|周五之前|後天|3月12日(周五)",
    "2027-03-12 10:00": "friday 10|周五十点",
    "2027-03-12 17:30": "friday 17.30|fri 5:30|5:30pm on Friday|周五下午五点半",
    "2027-03-13": "this weekend|at the weekend|+3d|大后天|三天之后|这个周末",
    "2027-03-14": "this week|禮拜天|星期日|本周内",
    "2027-03-15": "next week|the 15th|15th|mid-March|in 3 business days|下周|下星期一|十五号|月中|三个工作日后",
    "2027-03-15 15:00": "next monday at 3|周一三点",
    "2027-03-17 09:00": "wednesday 9am|下周三上午九点",
    "2027-03-19": "friday next week|next week friday|a week on friday|end of next week|下週五",
    "2027-03-20": "March 20th|Mar. 20|20/3|3/20|20.3.|３月２０日|3 月 20 日|这个月20号|下周末",
    "2027-03-23": "tuesday after next|下下周二",
    "2027-03-24": "in two weeks|in a fortnight|in 2 weeks' time|兩週後",
    "2027-03-25 03:30": "3/25/2027 3:30|2027-03-25 3:30|25 March 2027 3:30",
    "2027-03-26": "last friday of the month|2 weeks from friday|本月最后一个周五",
    "2027-03-31": "end of month|eom|the 31st|end of the quarter|last working day of the month|月底|3月底",
    "2027-04-01": "the first|April first|start of next month|下月初|四月初",
    "2027-04-03": "03-Apr-2027|3Apr2027|3/Apr/27|2027. 4. 3.|april 3,2027|Sat, 3 Apr 2027|二〇二七年四月三日",
    "2027-04-05": "first Monday in April|5th of next month|下个月5号|下个月第一个周一",
    "2027-04-10": "in a month|一个月以后",
    "2027-04-30": "end of April|end of next month|下个月最后一天",
    "2027-12-25": "christmas|聖誕節",
    "2027-12-31": "end of year|new year’s eve|年底",
    "2028-03-05": "5 March next year|March 5, 2028|明年3月5日",
}


@pytest.mark.parametrize(("text", "meant"), each_text(TIMES))
def test_a_time_is_read(text, meant):
    assert shown(parse_time(text, NOW, END_OF_DAY)) == meant


@pytest.mark.parametrize(
    ("today", "text", "meant"),
    [
        ("2027-01-31", "in a month", "2027-02-28"),
        ("2027-01-31", "the 30th", "2027-03-30"),
        ("2027-12-20", "下个月5号", "2028-01-05"),
        ("2027-12-20", "3 January", "2028-01-03"),
        ("2028-02-01", "end of month", "2028-02-29"),
        ("2027-03-13", "in 1 working day", "2027-03-15"),
        ("2027-03-13", "next friday", "2027-03-19"),
        ("2027-03-13", "end of week", "2027-03-14"),
        ("2027-03-14", "this weekend", "2027-03-14"),
        ("2027-03-14", "下周一", "2027-03-15"),
        ("2027-03-27 12:00", "in 24 hours", "2027-03-28 13:00"),
        ("2027-03-27 12:00", "tomorrow 02:30", "2027-03-28 03:30"),
    ],
)
def test_the_edges_of_weeks_months_and_clock_changes(today, text, meant):
    assert shown(parse_time(text, datetime.fromisoformat(today).replace(tzinfo=ZONE), END_OF_DAY)) == meant


def test_a_day_alone_takes_the_callers_time_and_order():
    assert parse_time("03/04/2027", NOW, time(8), "mdy") == datetime(2027, 3, 4, 8, tzinfo=ZONE)
    assert parse_time("03/04/2027", NOW, order="dmy") == datetime(2027, 4, 3, tzinfo=ZONE)


@pytest.mark.parametrize(
    ("text", "choices"),
    [
        ("03/04/2027", ["2027-03-04", "2027-04-03"]),
        ("5/6 2pm", ["2027-05-06 14:00", "2027-06-05 14:00"]),
        ("Next Friday", ["2027-03-12", "2027-03-19"]),
        ("next weekend", ["2027-03-13", "2027-03-20"]),
        ("下个月", ["2027-04-01", "2027-04-10"]),
        ("tomorrow at 7", ["2027-03-11 07:00", "2027-03-11 19:00"]),
        ("明天8点", ["2027-03-11 08:00", "2027-03-11 20:00"]),
        ("friday 7:30", ["2027-03-12 07:30", "2027-03-12 19:30"]),
        ("at 9", ["2027-03-10 21:00", "2027-03-11 09:00"]),
        ("1 March", ["2027-03-01", "2028-03-01"]),
        ("friday 13 March", ["2027-03-12", "2027-03-13"]),
    ],
)
def test_an_ambiguous_time_offers_its_choices(text, choices):
    with pytest.raises(AmbiguousTime) as raised:
        parse_time(text, NOW, END_OF_DAY)
    asked = pickle.loads(pickle.dumps(raised.value))
    assert (asked.code, asked.phrase, [shown(each) for each in asked.choices]) == ("ambiguous_time", text, choices)


NOT_TIMES = (
    "|5|in a few days|march 2028|feb 30|25:00|10:75|0pm|9pm in the morning|tomorrow yesterday|3-4pm|3pm EST|"
    "fifth monday in april 2027|in 9999 years|tomorrow or friday|农历三月初三|十三月一日|明天凌晨|下个月31号"
)


@pytest.mark.parametrize("text", NOT_TIMES.split("|"))
def test_what_names_no_one_time_is_refused(text):
    with pytest.raises(Refusal, match="bad_time"):
        parse_time(text, NOW)


LENGTHS = {
    15: "a quarter of an hour|quarter hour|一刻钟",
    25: "twenty-five minutes|about 25 min|二十五分钟",
    30: "half an hour|a half hour|½ hour|.5h|半小时|半个钟头",
    45: "45|three quarters of an hour|PT45M|三刻钟",
    80: "1 hr and 20 mins|1h 20|一小时二十分钟",
    75: "an hour and a quarter",
    90: "an hour and a half|hour and a half|one and a half hours|1½ hours|1个半小时|1.5小时",
    120: "a couple of hours|2 hrs|兩個小時|２小时|一百二十分钟",
    150: "两个半小时|2:30",
}


@pytest.mark.parametrize(("text", "minutes"), each_text(LENGTHS))
def test_a_length_of_time_is_read(text, minutes):
    assert parse_minutes(text) == minutes


@pytest.mark.parametrize("text", ["", "0", "-5", "2 days", "半天", "1,000", "pt", "9999 hours", "9" * 5000])
def test_what_is_no_length_of_time_is_refused(text):
    with pytest.raises(Refusal, match="bad_time"):
        parse_minutes(text)
