"""Drives one run: starts what routing says, within the limits, until all that is left is to wait.

Each step is one commit, which ends the instances that have finished and begins those that follow.
"""

import math
import time
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from nervous.plugins.graphs import lifecycle, polling, runs
from nervous.plugins.graphs.budget import Allowance
from nervous.plugins.graphs.definition.model import Node
from nervous.plugins.graphs.execution import runner
from nervous.plugins.graphs.execution.job import Failed, Job, given_to, plain_parcel
from nervous.plugins.graphs.routing import reducer
from nervous.plugins.graphs.routing.attempts import Start
from nervous.plugins.graphs.routing.history import Instance, Parcel
from nervous.plugins.graphs.routing.loop_steps import Loop
from nervous.plugins.graphs.routing.router import Ending, Router
from nervous.plugins.graphs.task_recorder import Books
from nervous.sdk import core_api
from nervous.sdk.host import Desk, ProgramHost
from nervous.sdk.messages import msg
from nervous.sdk.refusal import Code, Refusal

_LOOK_AROUND_SECONDS = 0.5
_MOST_THREADS = 256


class _Drivers(dict[str, "Driver"]):
    """Kept between turns, so that a waiting run isn't read again each time."""


@dataclass
class _Step:
    jobs: list[Job] = field(default_factory=list)
    has_moved: bool = False


def wake(host: ProgramHost, id: str) -> None:
    host.in_background(id, partial(_drive, id))


def _drive(id: str, host: ProgramHost) -> None:
    drivers = host.kept(_Drivers)
    if host.is_stopped():
        return
    # Put back only after a turn that ended well: otherwise it may hold what was never committed.
    if (driver := drivers.pop(id, None)) is None:
        driver = Driver(runs.load(host, id))
        driver.end_orphans(host)
    driver.drive(host)
    if not driver.run.is_over:
        drivers[id] = driver


class Driver:
    def __init__(self, run: runs.Run) -> None:
        self.run = run
        self._books = Books(run)
        self._under_way = {id: each for id, each in run.history.by_id.items() if each.is_under_way}
        # Those of them that have a thread of ours.
        self._working: dict[Future[Parcel | Failed | None], Instance] = {}
        self._reroute()

    def drive(self, host: ProgramHost) -> None:
        with ThreadPoolExecutor(_MOST_THREADS, thread_name_prefix="node") as pool:
            try:
                self._step_until_idle(host, pool)
            except BaseException:
                self._cut_short(host)
                raise

    def end_orphans(self, host: ProgramHost) -> None:
        """A command may have outlived a daemon that was killed."""
        for instance in self._under_way.values():
            node = self.run.graph.nodes.get(instance.node)
            if node is None or node.run or node.is_cli_agent:
                host.end_program(instance.id)

    def _step_until_idle(self, host: ProgramHost, pool: ThreadPoolExecutor) -> None:
        """Looking around for answers is slow, so it is done only now and then, and once before giving up."""
        next_look = -math.inf
        while True:
            if self.run.is_stale:
                next_look = -math.inf
                if self.run.follow(host):
                    self._reroute()
            is_looking = time.monotonic() > next_look
            if is_looking:
                next_look = time.monotonic() + _LOOK_AROUND_SECONDS
            step = host.together(partial(self._step, host.now().timestamp(), is_looking))
            for job in step.jobs:
                self._working[pool.submit(runner.do, host, job)] = job.instance
            if self._working and (step.jobs or not step.has_moved):
                wait(self._working, _LOOK_AROUND_SECONDS, FIRST_COMPLETED)
            elif not step.has_moved:
                if is_looking:
                    return
                next_look = -math.inf
            if self.run.is_over:
                self._cut_short(host)

    def _cut_short(self, host: ProgramHost) -> None:
        for future, instance in self._working.items():
            if not future.done() and not instance.action:  # an effect that has begun is left to end
                host.end_program(instance.id)

    def _reroute(self) -> None:
        self._router = Router(self.run.graph, self.run.history)
        self._allowance = Allowance(self.run)

    def _step(self, now: float, is_looking: bool, desk: Desk) -> _Step:
        if desk.is_forgotten(self.run.id):
            raise Refusal(Code.NOT_FOUND, msg("{id} was forgotten.", id=self.run.id), msg("Nothing needs doing."))
        # Nothing starts under a version that the owner has just replaced, or in a run that they have just ended.
        if self.run.is_behind(desk):
            return _Step(has_moved=True)
        for future in [each for each in self._working if each.done()]:
            self._conclude(desk, self._working.pop(future), future.result(), now)
        owner_has_decided = False
        if is_looking:
            self._look_around(desk, now)
            owner_has_decided = lifecycle.hear_the_owner(desk, self.run)
        has_any_ended = self._close_ended(list(self._under_way.values()))
        if owner_has_decided or self.run.state != "running":
            return _Step(has_moved=owner_has_decided or has_any_ended)
        step = self._start(desk, now)
        step.has_moved |= has_any_ended
        if ending := self._ending(now, step.has_moved):
            lifecycle.halt(desk, self.run, ending)
            step.has_moved = True
        return step

    def _conclude(self, desk: Desk, instance: Instance, outcome: Parcel | Failed | None, now: float) -> None:
        if isinstance(outcome, Parcel):
            self._books.finish(desk, instance, outcome, now)
        elif outcome is not None:
            has_halted = now >= self.run.pauses_at or self.run.is_over
            if has_halted and not instance.action:
                outcome = Failed("interrupted", "The run halted.")
            self._books.give_up(desk, instance, outcome, now)

    def _look_around(self, desk: Desk, now: float) -> None:
        busy = {each.id for each in self._working.values()}
        for instance in self._under_way.values():
            if instance.id in busy or not instance.is_under_way:
                continue
            polling.look_at(desk, self.run, self._books, instance, now)
            if instance.is_under_way and self._is_needless(desk, instance):
                self._books.give_up(desk, instance, Failed("interrupted", "It is no longer needed."), now)

    def _is_needless(self, desk: Desk, instance: Instance) -> bool:
        node = self.run.graph.nodes.get(instance.node)
        if instance.action and (node is None or node.kind != "human"):
            return False
        if self.run.is_over:
            return True
        # Whoever has claimed it may have acted already.
        is_held = instance.is_claimed and desk.call(core_api.task_show, id=instance.id)["fence"]
        return not is_held and not self._router.still_wants(instance)

    def _close_ended(self, instances: list[Instance]) -> bool:
        """Says whether any of these had ended."""
        ended = [each for each in instances if not each.is_under_way]
        for each in ended:
            del self._under_way[each.id]
            self._allowance.settle(each)
        self._router.update({each.node for each in ended})
        return bool(ended)

    def _start(self, desk: Desk, now: float) -> _Step:
        if self._router.has_met_its_criteria():
            return _Step()
        nodes = self.run.graph.nodes
        at_work = [nodes[each.node] for each in self._under_way.values() if each.node in nodes]
        room = self.run.graph.limits.at_once - sum(node.kind not in ("human", "wait") for node in at_work)
        being_written = {thing for node in at_work for thing in node.writes}
        jobs: list[Job] = []
        begun: list[Instance] = []
        # Later nodes first, so that what goes item by item flows through.
        for start in chain.from_iterable(reversed(self._router.starts.values())):
            if len(begun) >= room:
                break
            node = nodes[start.node]
            if not being_written.isdisjoint(node.writes) or not self._allowance.admits(start.node, now):
                continue
            being_written.update(node.writes)
            given = given_to(start, self.run.id, self.run.graph.goal, self.run.goal_version)
            instance = self._begin(desk, start, given, now)
            begun.append(instance)
            if not instance.is_under_way or node.kind in ("human", "wait") or node.is_claimed:
                continue
            if parcel := self._answer_at_once(start, node, given):
                self._books.finish(desk, instance, parcel, now)
            else:
                jobs.append(self._job(instance, node, given, now))
        self._router.update({each.node for each in begun})
        self._close_ended(begun)
        return _Step(jobs, has_moved=bool(begun))

    def _begin(self, desk: Desk, start: Start, given: dict[str, Any], now: float) -> Instance:
        instance = self._books.begin(desk, start, given, now)
        self.run.history.add(instance)
        self._under_way[instance.id] = instance
        self._allowance.charge(instance)
        return instance

    def _answer_at_once(self, start: Start, node: Node, given: dict[str, Any]) -> Parcel | None:
        """None if it takes a thread: for a program, a model or an effect."""
        if node.terms is not None:
            return Loop(self.run.graph, self.run.history, start.node, node.terms).take_step(given)
        if node.is_risky or node.run or node.function or node.kind == "agent":
            return None
        return reducer.reduce(start.senders) if node.kind == "reduce" else plain_parcel(node, given)

    def _job(self, instance: Instance, node: Node, given: dict[str, Any], now: float) -> Job:
        graph = self.run.graph
        seconds = graph.timeout_of(instance.node)
        if not node.is_risky:  # an effect is never cut short by the pause
            seconds = min(seconds, self.run.pauses_at - now)
        return Job(
            run=self.run.id,
            instance=instance,
            node=node,
            given=given,
            folder=str(Path(self.run.folder, graph.folders[instance.node])),
            seconds=seconds,
            code=graph.code.get(instance.node),
            pins=graph.pins.get(instance.node),
            cents_left=self._allowance.cents_left,
        )

    def _ending(self, now: float, has_moved: bool) -> Ending | None:
        if self._router.has_met_its_criteria() and not any(each.action for each in self._working.values()):
            return self._router.ending()
        if not self._under_way and not self._router.starts:
            return self._router.ending()
        is_held = not has_moved and not self._working and not self._under_way
        return self._allowance.pause(now, held=list(self._router.starts) if is_held else [])
