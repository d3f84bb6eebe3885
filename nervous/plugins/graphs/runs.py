"""A run, as the ledger has it: its versions, its instances and where it stands."""

import json
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic import Field

from nervous.plugins.graphs.definition import loader, validation
from nervous.plugins.graphs.definition.graph import Graph
from nervous.plugins.graphs.routing.history import History, Instance, Parcel, RunState
from nervous.sdk import core_api
from nervous.sdk.host import Desk, ProgramHost, Recorded
from nervous.sdk.messages import msg
from nervous.sdk.operations import Request
from nervous.sdk.refusal import Code, Refusal

OVER = ("done", "rejected", "ended")


class Files(Request):
    """A graph as it is sent and stored: its file, with those that it names."""

    name: str = Field(max_length=1_000)
    files: dict[str, str] = Field(max_length=200, description="Text, by its path from the graph's folder.")
    folder: str = Field(max_length=4_000, description="Where its commands run, on the daemon's machine.")

    def graph(self) -> Graph:
        def read(path: str) -> str:
            if path not in self.files:
                raise loader.bad_graph(path, "it was not sent along")
            return self.files[path]

        return loader.load(self.name, read)


def version_of(host: ProgramHost, files: Files) -> dict[str, Any]:
    """Checks a graph, and binds its commands to their scripts as they are now."""
    graph = files.graph()
    validation.check(graph)
    if not Path(files.folder).is_absolute():
        raise Refusal(Code.BAD_REQUEST, msg("The graph's folder is not a full path."), msg("Give one."))
    if any(node.function or node.is_cli_agent for node in graph.nodes.values()):
        host.check_may_start_processes()
    commands = {name: node.run for name, node in graph.nodes.items() if node.run}
    pins = {name: host.scripts_of(run, str(Path(files.folder, graph.folders[name]))) for name, run in commands.items()}
    return {"files": files.model_dump(), "pins": pins}


def graph_of(version: dict[str, Any]) -> Graph:
    graph = Files(**version["files"]).graph()
    graph.pins = version["pins"]
    return graph


@dataclass
class Run:
    id: str
    versions: list[dict[str, Any]] = field(default_factory=list)
    goal_version: int = 0
    history: History = field(default_factory=History)
    state: RunState = "running"
    reason: str = ""
    why: str = ""
    continued_at: float = 0
    # What waits in the inbox while it is paused or stopped.
    question: str | None = None
    # The nodes that stopped it.
    failed: list[str] = field(default_factory=list)
    # Versions that wait for the owner, by their questions.
    proposals: dict[str, dict[str, Any]] = field(default_factory=dict)
    cursor: int = 0
    is_stale: bool = False
    graph: Graph = field(init=False)

    @property
    def is_over(self) -> bool:
        return self.state in OVER

    @property
    def queue(self) -> str:
        return f"run.{self.id.removeprefix('run_')}"

    @property
    def folder(self) -> str:
        return str(self.versions[-1]["files"]["folder"])

    @property
    def pauses_at(self) -> float:
        return self.continued_at + self.graph.limits.hours * 3_600

    def is_behind(self, desk: Desk) -> bool:
        """Whether it has events besides the driver's own bookkeeping that have not been taken in."""
        news = desk.events(self.id, self.cursor)
        self.is_stale = any(type not in ("began", "acted", "failed") for _, type in news)
        if news and not self.is_stale:
            self.cursor, _ = news[-1]
        return self.is_stale

    def follow(self, host: ProgramHost) -> bool:
        """Takes in the run's new events. Says whether any changed what routing rests on."""
        self.is_stale = False
        has_changed = False
        for event in host.events(after=self.cursor, subject=self.id):
            self.cursor = event.seq
            if event.type == "began" and event.data["task"] in self.history.by_id:
                continue
            if (content := host.content(event.seq)) is None and event.type != "acted":
                raise Refusal(Code.NOT_FOUND, msg("{id} was forgotten.", id=self.id), msg("Nothing needs doing."))
            has_changed |= event.type in ("started", "changed", "continued")
            self._take(event, json.loads(content or "{}"))
        return has_changed

    def _take(self, event: Recorded, content: dict[str, Any]) -> None:
        data = event.data
        at = event.at.timestamp()
        match event.type:
            case "started":
                self._add_version(content)
                self._go_on(event)
            case "changed":
                self._add_version(content)
            case "continued":
                self._go_on(event)
            case "halted":
                self.state, self.reason, self.why = data["state"], data["reason"], content["why"]
                self.question = data["question"] or self.question
                self.failed = content["failed"]
            case "proposed":
                self.proposals[data["question"]] = content
            case "began":
                self.history.add(Instance(data["task"], event.seq, began_at=at, action=data["question"], **content))
            case "acted":
                self.history.by_id[data["task"]].action = data["effect"]
            case "failed":
                self.history.by_id[data["task"]].fail(data["how"], content["why"], content["cents"], at)

    def _add_version(self, version: dict[str, Any]) -> None:
        graph = graph_of(version)
        if not self.versions or graph.goal != self.graph.goal:
            self.goal_version += 1
        self.versions.append(version)
        self.graph = graph

    def _go_on(self, event: Recorded) -> None:
        self.state, self.reason, self.why = "running", "", ""
        self.continued_at = event.at.timestamp()
        self.history.continued = event.seq
        self.history.forgiven |= dict.fromkeys(self.failed, event.seq)
        self.failed = []


def load(host: ProgramHost, id: str) -> Run:
    run = Run(id)
    run.follow(host)
    if not run.versions:
        raise Refusal(Code.NOT_FOUND, msg("There is no run {id}.", id=id), msg("See `nervous graph list`."))
    for instance in run.history.by_id.values():
        if instance.is_under_way:
            take_outcome(instance, host.call(core_api.task_show, id=instance.id))
    return run


def take_outcome(instance: Instance, task: dict[str, Any]) -> None:
    """An instance is done when its task is. Of a node that isn't for claiming, only our own work counts."""
    submission = task["submission"]
    if task["state"] != "done" or not submission:
        return
    ended_at = task["moved_at"] / 1000
    if submission["worker"] == task["creator"] and submission["output"] is not None:
        output = dict(submission["output"])
        decision = output.pop("decision", "done")
        worker = output.pop("worker", None)
        instance.finish(decision, Parcel(**output), worker, ended_at)
    elif instance.is_claimed:
        evidence = [record for claim in submission["claims"] for record in claim["evidence"]]
        artifact = submission["result"] if submission["output"] is None else submission["output"]
        parcel = Parcel(artifact=artifact, evidence=evidence, open_items=submission["uncertainties"])
        instance.finish("done", parcel, submission["who"], ended_at)


@dataclass
class Summary:
    began_at: datetime
    # The event that holds its latest version.
    version_seq: int
    state: RunState = "running"


@dataclass
class _Index:
    cursor: int = 0
    runs: dict[str, Summary] = field(default_factory=dict)


def summaries(host: ProgramHost) -> dict[str, Summary]:
    """Of every run that is not forgotten, oldest first."""
    with host.exclusive("summaries"):
        index = host.kept(_Index)
        for event in host.events(after=index.cursor):
            index.cursor = event.seq
            if event.type == "started" and host.content(event.seq) is not None:
                index.runs[event.subject] = Summary(event.at, event.seq)
            elif summary := index.runs.get(event.subject):
                if event.type == "changed":
                    summary.version_seq = event.seq
                elif event.type == "continued":
                    summary.state = "running"
                elif event.type == "halted":
                    summary.state = event.data["state"]
        return dict(index.runs)


def unfinished(host: ProgramHost) -> list[str]:
    return [id for id, summary in summaries(host).items() if summary.state not in OVER]
