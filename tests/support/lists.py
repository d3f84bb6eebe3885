"""Writes and parses task lists for tests."""

import csv
import io
from datetime import datetime
from zoneinfo import ZoneInfo

from nervous.plugins.ranking.lists.reading import read_list

NOW = datetime(2026, 6, 9, 10, tzinfo=ZoneInfo("Europe/Berlin"))  # a Tuesday
_TICKTICK_COLUMNS = (
    "Folder Name,List Name,Title,Kind,Tags,Content,Is Check list,Start Date,Due Date,Reminder,Repeat,Priority,Status,"
    "Created Time,Completed Time,Timezone,Is All Day,Is Floating,taskId,parentId"
)


def read(name, text, encoding="utf-8", **options):
    listing = read_list(name, text.encode(encoding), NOW, **options)
    return {row.item.title: row for row in listing.rows}, listing


def local(seconds):
    return f"{datetime.fromtimestamp(seconds, NOW.tzinfo):%Y-%m-%d %H:%M}"


def ticktick(*tasks):
    text = io.StringIO()
    text.write('"Date: 2026-06-09+0000"\n"Version: 7.1"\n"Status: \n0 Normal\n1 Completed\n2 Archived"\n')
    writer = csv.DictWriter(text, _TICKTICK_COLUMNS.split(","), quoting=csv.QUOTE_ALL)
    writer.writeheader()
    writer.writerows({"taskId": number} | task for number, task in enumerate(tasks, 1))
    return text.getvalue()
