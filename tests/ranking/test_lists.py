import json

import pytest

from nervous.sdk.dates import END_OF_DAY, parse_minutes, parse_time
from tests.support.lists import NOW, local, read
from tests.support.world import refused


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("friday 17:00", "2026-06-12 17:00"),
        ("Fri at 5pm", "2026-06-12 17:00"),
        ("tuesday 9:00", "2026-06-16 09:00"),
        ("next monday", "2026-06-15 23:59"),
        ("tomorrow noon", "2026-06-10 12:00"),
        ("12:30 a.m.", "2026-06-10 00:30"),
        ("in 2 hours", "2026-06-09 12:00"),
        ("in a week", "2026-06-16 23:59"),
        ("5pm tomorrow", "2026-06-10 17:00"),
        ("tonight 8:00", "2026-06-09 20:00"),
        ("Thu 25/06/2026", "2026-06-25 23:59"),
        ("29 Feb", "2028-02-29 23:59"),
        ("3 March", "2027-03-03 23:59"),
        ("July 4th, 2026 9:30 PM", "2026-07-04 21:30"),
        ("25.12.2026", "2026-12-25 23:59"),
        ("12/25/26 8:00", "2026-12-25 08:00"),
        ("2026/7/1", "2026-07-01 23:59"),
        ("２０２６年７月１日", "2026-07-01 23:59"),
        ("2026-07-01T10:00:00Z", "2026-07-01 12:00"),
    ],
)
def test_a_time_as_people_say_it(text, meant):
    assert local(parse_time(text, NOW, END_OF_DAY).timestamp()) == meant


@pytest.mark.parametrize(
    "text", ["01/02/2027", "1.2.27", "3/4", "next friday", "1 June", "Mon 01/02/2027", "friday 5 jan"]
)
def test_an_ambiguous_time_is_never_guessed(text):
    with refused("ambiguous_time"):
        parse_time(text, NOW)


@pytest.mark.parametrize(
    "text", ["soon", "01 02 2027", "46390", "31/31/2026", "2026-02-30", "March", "17", "13pm", "9" * 90]
)
def test_text_that_is_not_a_time_is_refused(text):
    with refused("bad_time"):
        parse_time(text, NOW)


def test_lengths_of_time():
    assert {parse_minutes(text) for text in ["90", "90.0", "90 min", "1h30", "1,5 h", "1:30", "PT1H30M"]} == {90}


def test_todo_txt():
    rows, listing = read(
        "todo.txt",
        "(A) 2026-06-01 Ring @mum about 10:30 +family @phone due:friday at 17:00 id:7 +Hard\r\n\r\n"
        "Find the number http://example.org/a:b p:7 est:5m t:2026-06-10\r\n"
        "x 2026-06-08 2026-06-01 Old thing due:never\r\n"
        "Pay due:03/04/2027\r\n",
    )
    ring, find = rows["Ring @mum about 10:30"].item, rows["Find the number http://example.org/a:b"].item
    assert (ring.priority, ring.project, local(ring.due), ring.hard) == ("H", "family", "2026-06-12 17:00", True)
    assert (ring.needs, find.minutes, local(find.not_before)) == ((find.id,), 5, "2026-06-10 00:00")
    assert rows["Old thing"].status == "done"
    assert [(problem.where, "03/04/2027" in problem.why) for problem in listing.problems] == [("Line 5", True)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
def test_a_spreadsheet_however_it_was_saved(encoding, delimiter):
    lines = [
        "Our tasks|||||",
        "|||||",
        "ID| Task |Due Date|Priority|Depends on|Done",
        '1.0|"Café, with Zoë"|25/06/2026|High||',
        '2|"Two\nlines"|03/07/2026|low|"1; Résumé"|FALSE',
        "3|Résumé||||TRUE",
    ]
    rows, listing = read("tasks.csv", "\r\n".join(lines).replace("|", delimiter), encoding)
    assert listing.problems == listing.warnings == []
    assert (rows["Café, with Zoë"].item.priority, rows["Résumé"].status) == ("H", "done")
    assert (local(rows["Two lines"].item.due), rows["Two lines"].item.needs) == ("2026-07-03 23:59", ("1", "3"))


def test_a_bad_row_is_named_and_holds_back_what_needs_it():
    text = "id,title,due,depends\n1,Unclear,01/02/2027,\n2,After it,,1\n3,,2027-01-01,\n4,Fine,,\n4,Twin,,\n5,a,b,c,d\n"
    rows, listing = read("tasks.csv", text)
    assert sorted(problem.where for problem in listing.problems) == ["Line 2", "Line 4", "Line 6", "Line 7"]
    assert (rows["After it"].item.held, rows["Fine"].item.held) == ("It waits for line 2, which can't be read.", None)
    assert local(read("tasks.csv", text, order="mdy")[0]["Unclear"].item.due) == "2027-01-02 23:59"


def test_beads():
    def issue(id, *links, **fields):
        links = [{"issue_id": id, "depends_on_id": other, "type": kind} for kind, other in links]
        return json.dumps({"id": id, "title": id, "dependencies": links} | fields)

    lines = [
        issue("epic", ("blocks", "design"), priority=0),
        issue("part", ("parent-child", "epic"), ("related", "aside"), estimated_minutes=90, priority=4),
        issue("design", status="in_progress", due_at="2026-06-10T12:00:00.123456789-07:00", labels=["hard"]),
        issue("aside", status="deferred"),
        '{"_type": "memory", "title": "No task"}',
        '{"id": "cut',
    ]
    rows, listing = read("issues.jsonl", "\n".join(lines))
    assert {title: row.item.needs for title, row in rows.items()} == {
        "epic": ("design", "part"),
        "part": ("design",),
        "design": (),
        "aside": (),
    }
    assert (rows["epic"].item.priority, rows["part"].item.priority, rows["part"].item.minutes) == ("H", None, 90)
    assert (rows["design"].item.hard, rows["design"].item.started, bool(rows["aside"].item.held)) == (True, True, True)
    assert [problem.where for problem in listing.problems] == ["Line 6"]


def test_an_old_taskwarrior_export_with_a_template():
    rows, _ = read(
        "export.txt",
        '{"uuid":"a","description":"Bins","status":"recurring"},\n'
        '{"uuid":"b","description":"Bins","status":"pending","parent":"a","depends":"c,d"},\n',
    )
    assert (rows["Bins"].item.id, rows["Bins"].item.needs) == ("b", ("c", "d"))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", " \n"),
        ("a.json", '[{"uuid": "a", "desc'),
        ("a.csv", "x,y\n1,2"),
        ("a.txt", "<html>"),
        ("a.json", "[" * 9999),
    ],
)
def test_a_file_that_is_not_a_list_is_refused(name, text):
    with refused("not_a_list"):
        read(name, text)


def test_a_line_number_is_never_taken_for_a_missing_id():
    for name, text in (("todo.txt", "Walk dog\nSign dep:1"), ("a.csv", "task,depends\nWalk dog,\nSign,2")):
        rows, listing = read(name, text)
        assert rows["Walk dog"].item.id not in rows["Sign"].item.needs
        assert len(listing.warnings) == 1


@pytest.mark.parametrize("mark", ["2026-05-30", "✅", "TRUE", "100%"])
def test_a_done_column_beside_a_status(mark):
    rows, _ = read("a.csv", f"Task,Status,Completed at\nOld,open,{mark}\nNew,open,")
    assert (rows["Old"].status, rows["New"].status) == ("done", "open")


def test_a_key_in_capitals_also_shows_the_order_of_dates():
    rows, listing = read("todo.txt", "Rent Due:25/12/2026\nTax Due:01/02/2027")
    assert listing.problems == []
    assert local(rows["Tax"].item.due) == "2027-02-01 23:59"
