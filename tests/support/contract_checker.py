from collections import Counter, defaultdict

ACTING = {"gate.permitted", "task.claimed", "task.submitted", "task.judged", "memory.stored", "action.requested"}


class ContractChecker:
    """Reads the log as an outsider would, and asserts the contracts with none of the kernel's code."""

    def __init__(self):
        self.seq, self.stopped = 0, False
        self.holders, self.fences, self.workers = {}, Counter(), defaultdict(set)
        self.grants, self.ended, self.used, self.spent = {}, set(), Counter(), Counter()
        self.approved, self.withdrawn, self.parents, self.barred = set(), set(), {}, set()

    def read(self, world):
        for event in world.terminal("ledger.log", after=self.seq, limit=10_000):
            self.seq = event["seq"]
            if event["type"] in ACTING:
                assert not self.stopped, event
                assert event["actor"] not in self.barred, event
            if check := getattr(self, event["type"].replace(".", "_"), None):
                check(event["subject"], event["actor"], event["data"], event["at"])
        assert not (self.stopped and (self.holders or self.approved))
        assert not [id for id, grant in self.grants.items() if grant["parent"] in self.ended and id not in self.ended]
        assert not [id for id, parents in self.parents.items() if parents & self.revoked and id not in self.revoked]

    @property
    def revoked(self):
        return self.withdrawn & self.ended

    def system_stopped(self, *_):
        self.stopped = True

    def system_resumed(self, *_):
        assert not self.holders
        self.stopped = False

    def principal_suspended(self, id, *_):
        self.barred.add(id)

    principal_revoked = principal_suspended

    def principal_reinstated(self, id, *_):
        self.barred.remove(id)

    def grant_issued(self, id, actor, data, at):
        self.grants[id] = data

    def grant_revoked(self, id, *_):
        self.ended.add(id)

    grant_expired = grant_revoked

    def budget_renewed(self, id, *_):
        self.used[id] = self.spent[id] = 0

    def gate_permitted(self, id, actor, data, at):
        assert data["task"] is None or self.holders[data["task"]] == actor
        assert data["grant"] is None or self.grants[data["grant"]]["principal"] == actor
        id = data["grant"]
        while id is not None:
            grant = self.grants[id]
            self.used[id] += 1
            self.spent[id] += data["amount"]
            assert id not in self.ended
            assert at < (grant["expires_at"] or at + 1)
            assert grant["max_count"] is None or self.used[id] <= grant["max_count"]
            assert grant["max_amount"] is None or self.spent[id] <= grant["max_amount"]
            id = grant["parent"]

    def action_moved(self, id, actor, data, at):
        assert (id in self.approved) or data["move"] not in ("use", "start")
        self.approved.discard(id)
        if data["move"] == "approve":
            self.approved.add(id)

    def task_claimed(self, id, actor, data, at):
        assert id not in self.holders
        assert data["fence"] == self.fences[id] + 1
        self.holders[id], self.fences[id] = actor, data["fence"]
        self.workers[id].add(actor)

    def task_submitted(self, id, actor, *_):
        assert self.holders.pop(id) == actor

    def task_released(self, id, *_):
        self.holders.pop(id, None)

    task_cancelled = task_ticked = task_released

    def task_judged(self, id, actor, data, at):
        assert data["verdict"] != "pass" or actor not in self.workers[id]

    def memory_stored(self, id, actor, data, at):
        assert not self.withdrawn & set(data["parents"])
        self.parents[id] = set(data["parents"])
        self.withdrawn |= {data["supersedes"]} - {None}

    def memory_revoked(self, id, *_):
        self.withdrawn.add(id)
        self.ended.add(id)
