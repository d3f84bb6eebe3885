"""One node's fan-out over a list: by barrier, or item by item behind another."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, NamedTuple

from nervous.plugins.graphs.definition.graph import Graph, digest
from nervous.plugins.graphs.definition.model import at_path
from nervous.plugins.graphs.routing.attempts import Start, next_step
from nervous.plugins.graphs.routing.history import History, Instance
from nervous.plugins.graphs.routing.inputs import BLOCKED, WAITING, Arrival, Gates, Result, gates_of, joined_gates

MOST_ITEMS = 10_000
_MOST_ORIGINS = 20


@dataclass
class _Progress:
    """What is settled of a fan-out, so that it is not worked out again at each step."""

    # All that it rests on.
    key: object = None
    settled: dict[int, Instance | Result] = field(default_factory=dict)
    first_open: int = 0


class _Item(NamedTuple):
    value: Any
    origin: Sequence[Instance]
    gates: Gates


class Fan:
    def __init__(self, graph: Graph, history: History, name: str) -> None:
        self._graph = graph
        self._history = history
        self._name = name
        self._node = graph.nodes[name]
        self._progress = _Progress()

    @property
    def failures(self) -> list[Result]:
        """Of the items that have failed for good."""
        return [each for each in self._progress.settled.values() if isinstance(each, Result)]

    def resolve(
        self, arrivals: list[Arrival], source: Result, news: Sequence[Instance], ahead: int | None
    ) -> tuple[Result, list[Start]]:
        """No item from `ahead` on is started, since the queue behind this node is full."""
        node = self._node
        others = [each for each in arrivals if each.name != node.for_each]
        # Behind a barrier the whole list arrives. Without one, the values are the source's instances so far.
        whole = next((each for each in arrivals if each.name == node.for_each), None)
        if whole is None and source.items is None:
            return BLOCKED if source.state == "failed" else Result(source.state), []
        values = at_path(whole.artifact, node.items) if whole else source.items
        if not isinstance(values, list) or len(values) > MOST_ITEMS:
            why = f"{self._name} needs a list of at most {MOST_ITEMS:,} from {node.for_each}."
            return Result("failed", why=why, reason="missing"), []
        count = node.instances_for(len(values)) if whole else len(values)
        shared = digest(self._graph.definitions[self._name], self._graph.goal, [each.identity for each in others])
        key = (shared, whole and whole.identity, [each.id for each in news], self._history.continued, count)
        if self._progress.key != key or (whole is None and not self._still_follows(values)):
            self._progress = _Progress(key)

        def start_of(index: int) -> Start | None:
            item = self._item_of_list(whole, values, index) if whole else self._item_after(values[index])
            if item is None:
                return None
            # By the item's own content, so that a new list redoes only the items that changed.
            basis = digest(shared, item.value, sorted(item.gates or ()))
            gates = joined_gates([item.gates, *(each.gates for each in others)])
            return Start(self._name, basis, others, gates, item=index, value=item.value, origin=item.origin)

        starts = self._advance(count, start_of, news, ahead)
        if len(self._progress.settled) < count:
            return self._unfinished(count, whole, source, is_starting=bool(starts)), starts
        return self._finished(count, (whole or source).senders), starts

    def _advance(
        self, count: int, start_of: Callable[[int], Start | None], news: Sequence[Instance], ahead: int | None
    ) -> list[Start]:
        """Settles the items that have ended, and gives those that can start."""
        progress = self._progress
        starts: list[Start] = []
        for index in range(progress.first_open, count):
            if len(starts) == self._graph.limits.at_once:
                break
            if index in progress.settled or (wanted := start_of(index)) is None:
                continue
            step = next_step(self._graph, self._history, wanted, [each for each in news if _concerns(each, index)])
            if isinstance(step, Start):
                if ahead is not None and index >= ahead:
                    break
                starts.append(step)
            elif step.state != "waiting":
                progress.settled[index] = step
        while progress.first_open in progress.settled:
            progress.first_open += 1
        return starts

    def _still_follows(self, sources: list[Instance | None]) -> bool:
        """False once the source has redone an item that is done here."""
        for index, settled in self._progress.settled.items():
            source = sources[index]
            if isinstance(settled, Instance) and (source is None or source.id not in settled.provenance):
                return False
        return True

    def _item_of_list(self, whole: Arrival, values: list[Any], index: int) -> _Item:
        size = self._node.batch
        value = values[index] if size == 1 else values[index * size : (index + 1) * size]
        has_its_own_sender = size == 1 and len(whole.senders) == len(values)
        origin = [whole.senders[index]] if has_its_own_sender else whole.senders[:_MOST_ORIGINS]
        return _Item(value, origin, whole.gates)

    def _item_after(self, source: Instance | None) -> _Item | None:
        return None if source is None else _Item(source.artifact, [source], gates_of(source, self._graph))

    def _unfinished(self, count: int, whole: Arrival | None, source: Result, is_starting: bool) -> Result:
        if whole:
            # Listing the items at each step is slow, and only a node that follows item by item needs them.
            successors = self._graph.network.successors(self._name)
            is_followed = any(not self._graph.nodes[each].barrier for each in successors)
            return Result("waiting", items=self._done_items(count)) if is_followed else WAITING
        is_busy = is_starting or any(each.is_under_way for each in self._history.of_node[self._name])
        return Result("waiting" if is_busy or source.state == "waiting" else "blocked", items=self._done_items(count))

    def _finished(self, count: int, list_senders: Sequence[Instance]) -> Result:
        items = self._done_items(count)
        if failures := self.failures:
            return Result("failed", why=failures[0].why, reason=failures[0].reason, items=items)
        done = [each for each in items if each]
        artifacts = [each.artifact for each in done]
        if self._is_batched(self._name):
            batches = (each if isinstance(each, list) else [each] for each in artifacts)
            artifacts = list(chain.from_iterable(batches))
        # With nothing to do, it hands on what covered the list.
        return Result("done", artifacts, senders=done or list_senders, items=items)

    def _done_items(self, count: int) -> list[Instance | None]:
        settled = map(self._progress.settled.get, range(count))
        return [each if isinstance(each, Instance) else None for each in settled]

    def _is_batched(self, name: str) -> bool:
        node = self._graph.nodes[name]
        return node.batch > 1 if node.barrier else self._is_batched(node.for_each or "")


def _concerns(feedback: Instance, item: int) -> bool:
    """A check sends back only the items under `redo`, and one that fans out itself only its own."""
    redo = at_path(feedback.artifact, "redo")
    return item in redo if isinstance(redo, list) else feedback.item in (None, item)
