"""A run that pauses or stops asks its owner. So does a new version that somebody else proposes."""

from contextlib import suppress

from nervous.plugins.graphs import questions, runs
from nervous.plugins.graphs.routing.router import Ending
from nervous.plugins.graphs.runs import Run
from nervous.sdk import core_api
from nervous.sdk.host import Desk, Note
from nervous.sdk.refusal import Refusal

NEEDED = {
    "time": "Say whether it should go on.",
    "agent_calls": "Say whether it may make as many again.",
    "budget": "Say whether it may have its budget again, or raise it.",
    "reworks": "Change the graph or its inputs, or allow more reworks by going on.",
    "no_progress": "Give it something new: another source, prompt or model.",
    "missing": "Supply the missing tool, permission or input, and go on.",
    "failure": "Mend what failed, and go on. Only that is tried again.",
    "unmet": "Change the graph, or end the run.",
}


def halt(desk: Desk, run: Run, ending: Ending) -> None:
    question = None
    if ending.state not in runs.OVER:
        summary = f"“{run.graph.goal[:800]}” has {ending.state}. Should it go on?"
        details = {
            "why": ending.why,
            "needed": NEEDED[ending.reason],
            "see": f"nervous graph show {run.id}",
            "at": run.cursor,
        }
        with suppress(Refusal):  # it halts even if it can't ask
            question = questions.ask(desk, run, "graph.continue", summary, details)
    desk.note(halted(run.id, ending, question))
    run.state, run.reason, run.why = ending.state, ending.reason, ending.why
    run.question = question


def halted(run: str, ending: Ending, question: str | None = None) -> Note:
    data = {"state": ending.state, "reason": ending.reason, "question": question}
    return Note("halted", run, data, content={"why": ending.why, "failed": ending.failed})


def ended_by_the_owner(run: str) -> Note:
    return halted(run, Ending("ended", "owner"))


def continued(run: str) -> Note:
    return Note("continued", run, content={})


def hear_the_owner(desk: Desk, run: Run) -> bool:
    """Records what they answered in the inbox, and says whether that changes the run."""
    notes = [*_answer_to_going_on(desk, run), *_approved_versions(desk, run)]
    for note in notes:
        desk.note(note)
    return bool(notes)


def _answer_to_going_on(desk: Desk, run: Run) -> list[Note]:
    if not run.question:
        return []
    if run.state not in ("paused", "stopped"):
        questions.withdraw(desk, run.question)
        run.question = None
        return []
    question = desk.call(core_api.gate_show, id=run.question)
    if question["state"] == "approved":
        questions.use_approval(desk, question)
        return [continued(run.id)]
    if question["state"] == "rejected" and not question["wants_changes"]:
        return [ended_by_the_owner(run.id)]
    return []


def _approved_versions(desk: Desk, run: Run) -> list[Note]:
    notes = []
    for id, version in list(run.proposals.items()):
        question = desk.call(core_api.gate_show, id=id)
        if run.is_over or runs.graph_of(version).goal != run.graph.goal:
            questions.withdraw(desk, id)
        elif question["state"] == "approved":
            questions.use_approval(desk, question)
            notes.append(Note("changed", run.id, content=version))
        if question["state"] != "asked":
            del run.proposals[id]
    return notes
