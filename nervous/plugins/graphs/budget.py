"""What a run may still use before it pauses for its owner: agent calls, money and time."""

from nervous.plugins.graphs.routing.history import Instance
from nervous.plugins.graphs.routing.router import Ending
from nervous.plugins.graphs.runs import Run


class Allowance:
    """It begins afresh each time that the owner says to go on."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._limits = run.graph.limits
        self._calls_left = self._limits.agent_calls
        self.cents_left = float(self._limits.budget)
        for instance in run.history.by_id.values():
            if instance.seq > run.history.continued:
                self.charge(instance)
                self.settle(instance)

    def charge(self, instance: Instance) -> None:
        if node := self._run.graph.nodes.get(instance.node):
            self.cents_left -= node.amount
            if node.kind == "agent":
                self._calls_left -= 1

    def settle(self, instance: Instance) -> None:
        """What a model cost is known only afterwards."""
        self.cents_left -= max(instance.cents, 0)

    def admits(self, name: str, now: float) -> bool:
        return self._limit_against(name, now) is None

    def pause(self, now: float, held: list[str]) -> Ending | None:
        """If its time is up, or a limit keeps one of the `held` nodes from starting."""
        if now >= self._run.pauses_at:
            return self._pause_for("time")
        for name in held:
            if limit := self._limit_against(name, now):
                return self._pause_for(limit)
        return None

    def _pause_for(self, limit: str) -> Ending:
        why = {
            "time": f"It has run for nearly or all of its {self._limits.hours:g} hours.",
            "agent_calls": f"It has made its {self._limits.agent_calls:,} agent calls.",
            "budget": f"Its budget of {self._limits.budget:,} doesn't stretch to the next step.",
        }
        return Ending("paused", limit, why[limit])

    def _limit_against(self, name: str, now: float) -> str | None:
        node = self._run.graph.nodes[name]
        # An effect is never cut short by the pause, so it needs time to end: at most half of what a run has.
        seconds = min(self._run.graph.timeout_of(name), self._limits.hours * 3_600 / 2) if node.is_risky else 0
        if now + seconds >= self._run.pauses_at:
            return "time"
        if node.kind == "agent" and self._calls_left <= 0:
            return "agent_calls"
        if node.amount and node.amount > self.cents_left:
            return "budget"
        is_metered = node.agent == "claude-code" or node.cents_per_million_tokens > 0
        if is_metered and self.cents_left <= 0:
            return "budget"
        return None
