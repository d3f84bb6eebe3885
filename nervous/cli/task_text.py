"""Formats a task as lines for the terminal."""

from collections.abc import Iterator
from datetime import datetime

from nervous.sdk import core_api
from nervous.sdk.terminal import Styled, local_time, redaction_line


def progress_text(task: core_api.Progress | core_api.TaskSummary) -> str:
    """Describe a task's state from the fields that every answer about a task has."""
    if task["state"] == "done":
        return f"done ({task['level']})"
    return "being checked" if task["checking"] else task["state"]


def summary_text(task: core_api.TaskSummary) -> str:
    """Like `progress_text`, but also say who holds the task and whether it is waiting."""
    if task["state"] != "done" and not task["checking"]:
        if task["held_by"]:
            return f"claimed by {task['held_by']}"
        if task["state"] == "open" and not task["is_ready"]:
            return "open, waiting"
    return progress_text(task)


def state_text(task: core_api.TaskView) -> str:
    """Like `summary_text`, but also say if a check waits for the owner."""
    if task["state"] != "done" and task["waits_for_owner"]:
        return "submitted, and a check waits for the owner's approval"
    return summary_text(task)


def task_lines(task: core_api.TaskView) -> Iterator[str]:
    yield Styled(task["title"], bold=True)
    yield f"{task['id']} · {state_text(task)} · queue {task['queue']}"
    yield from task["notes"].splitlines()
    yield from time_lines(task)
    labelled = {
        "Needs": [f"{d['title'] or d['needs']} ({d['state']}, {d['id']})" for d in task["dependencies"]],
        "Subtask": [f"{each['title']} ({summary_text(each)}, {each['id']})" for each in task["subtasks"]],
        "Step": task["checklist"],
        "Criterion": task["criteria"],
        "Check": [f"{r['check']}: {r['outcome']}" for r in task["check_results"]] or task["checks"],
        "Saved so far": [task["checkpoint"]["partial_result"]] if task["checkpoint"] else [],
    }
    for label, values in labelled.items():
        yield from (f"{label}: {value}" for value in values)
    if task["submission"]:
        yield from _submission_lines(task["submission"])
    if task["note"]:
        yield f"Latest note: {task['note']}"
    yield from (f"To judge: {question}" for question in task["questions"].values())
    if task["is_redacted"]:
        yield redaction_line("what this step of a run was given, and what it gave")


def time_lines(task: core_api.TaskView) -> Iterator[str]:
    plan = task["plan"]
    due = "Hard deadline" if plan.get("hard") else "Due"
    for label, when in ((due, plan.get("due")), ("Fixed for", plan.get("at"))):
        if when:
            yield f"{label}: {datetime.fromisoformat(when):%A %Y-%m-%d %H:%M %z}"
    if task["not_before"]:
        yield f"Not before: {local_time(task['not_before'])}"


def _submission_lines(submission: core_api.Submission) -> Iterator[str]:
    yield ""
    yield f"Submission {submission['number']} by {submission['who']} ({submission['status']}): {submission['result']}"
    for claim in submission["claims"]:
        yield f"  {claim['claim']}: {claim['standing']}"
        for record in claim["evidence"]:
            yield f"    {record['source_type']} {record['location']}: {record['supports']} ({record['confidence']})"
    yield from (f"  Uncertain: {doubt}" for doubt in submission["uncertainties"])
