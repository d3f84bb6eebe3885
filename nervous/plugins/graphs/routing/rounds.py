"""What goes back to a node, by an edge that leads back or a human's “revise”, and when that must end."""

from collections import defaultdict
from collections.abc import Mapping

from nervous.plugins.graphs.definition.graph import Graph, digest
from nervous.plugins.graphs.routing.history import History, Instance
from nervous.plugins.graphs.routing.inputs import Result, is_taken


class Rounds:
    def __init__(self, graph: Graph, history: History) -> None:
        self._graph = graph
        self._history = history

    def sent_back(
        self, cycle: list[str], results: Mapping[str, Result]
    ) -> tuple[dict[str, list[Instance]], dict[str, Result]]:
        """After a round: the messages with which nodes run again, and the failures of those that get nowhere."""
        news: dict[str, list[Instance]] = defaultdict(list)
        failed = {}
        back = ((name, edge) for name in cycle for edge in self._graph.nodes[name].needs if edge.leads_back)
        for name, edge in back:
            source = results[edge.node]
            if not is_taken(edge, name, source) or results[name].state != "done":
                continue
            recent = self._this_pass(name)
            rounds = self._count_rounds(recent, edge.node)
            if rounds >= (edge.max_rounds or 0):
                if edge.when is not None:  # without a condition, the bound is how the cycle is meant to end
                    why = f"{edge.node} still sends {name} back after {rounds} rounds."
                    failed[name] = Result("failed", why=why, reason="reworks")
            elif recent and self._is_stalled(name, recent[-1].seq) and self._is_stalled(edge.node, recent[-1].seq):
                why = f"Two rounds in a row of {name} and {edge.node} brought nothing new."
                failed[name] = Result("failed", why=why, reason="no_progress")
            else:
                news[name] += source.senders
        return news, failed

    def revisions_of(self, name: str) -> list[Instance]:
        """The humans' answers that sent this node back, as far as the limit allows."""
        humans = self._graph.sent_back_by.get(name, ())
        return [each for human in humans for each in self._revisions_by(human)[: self._most_revisions(human)]]

    def has_revised_too_often(self, human: str) -> bool:
        return len(self._revisions_by(human)) > self._most_revisions(human)

    def heard_by_other_items(self, name: str) -> list[Instance]:
        """What some of a fan-out's items have heard, the others must hear too."""
        if not any(edge.leads_back for edge in self._graph.nodes[name].needs):
            return []
        latest = next((each.feedback for each in reversed(self._history.of_node[name]) if each.feedback), [])
        return [self._history.by_id[id] for id in latest]

    def _revisions_by(self, human: str) -> list[Instance]:
        return [each for each in self._history.of_node[human] if each.state == "revised"]

    def _most_revisions(self, human: str) -> int:
        forgiven = sum(each.seq < self._history.forgiven[human] for each in self._revisions_by(human))
        return forgiven + self._graph.limits.reworks

    def _this_pass(self, name: str) -> list[Instance]:
        """Its instances since it last began afresh, on new inputs or a human's word. The newest is first."""
        found = []
        for instance in reversed(self._history.of_node[name]):
            if instance.seq > self._history.forgiven[name]:
                found.append(instance)
            if all(self._history.by_id[id].state == "revised" for id in instance.feedback):
                break
        return found

    def _count_rounds(self, instances: list[Instance], source: str) -> int:
        """The retries and the items of one round have the same feedback."""
        heard = {tuple(each.feedback) for each in instances}
        return sum(any(self._history.by_id[id].node == source for id in feedback) for feedback in heard)

    def _is_stalled(self, name: str, since: int) -> bool:
        """Whether each item's last two answers had both been given before."""
        answers = defaultdict(list)
        for each in self._history.of_node[name]:
            if each.parcel and each.state == "done" and each.seq >= since:
                answers[each.item].append(digest(each.artifact, each.parcel.evidence))
        repeated = [digests for digests in answers.values() if len(digests) > 2]
        return bool(repeated) and all(set(digests[-2:]) <= set(digests[:-2]) for digests in repeated)
