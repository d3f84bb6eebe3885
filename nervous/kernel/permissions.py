"""The actions that the kernel itself asks a grant for, and what each kind of principal starts with."""

from nervous.kernel.grants import EVERYTHING, PRIVATE

# On an operation's name.
STATUS_VIEW = "status.view"
LEDGER_VIEW = "ledger.view"
DAILY_VIEW = "daily.view"
DAILY_CHANGE = "daily.change"
SHARE_VIEW = "share.view"
# On a memory's scope.
MEMORY_READ = "memory.read"
MEMORY_WRITE = "memory.write"
# On a task's queue.
TASK_VIEW = "task.view"
TASK_ADD = "task.add"
TASK_AMEND = "task.amend"
TASK_WORK = "task.work"
TASK_TICK = "task.tick"
TASK_VERIFY = "task.verify"
TASK_PREEMPT = "task.preempt"
# On the action asked for.
GATE_ASK = "gate.ask"
# A question that allows nothing but its answer.
ASK_OWNER = "ask.owner"
# On a tool of an assistant's own. The last two are never granted, and so are always questions.
TOOL_USE = "tool.use"
TOOL_ENABLE = "tool.enable"
TOOL_MATCH = "tool.match"
# For a verifier elsewhere, which follows the chain.
LEDGER_WITNESS = "ledger.witness"
# On a channel.
CHANNEL_PROBE = "channel.probe"
CHANNEL_HEARTBEAT = "channel.heartbeat"
# On a place: a folder, or the beginning of an address.
CHECK_FILE = "check.file"
CHECK_HTTP = "check.http"
EFFECT_HTTP = "effect.http"
# Never granted: each command is approved by the owner.
EFFECT_COMMAND = "effect.command"

SHARED = "shared"
SPEND = "spend"
BACKUP_WRITE = "backup.write"
# An action that begins with one of these can't be taken back.
RISKY = ("send", SPEND, "delete", "share", "effect.", BACKUP_WRITE)

Allowance = tuple[tuple[str, ...], tuple[str, ...]]  # actions, resources

_DAILY = (STATUS_VIEW, LEDGER_VIEW, DAILY_VIEW, DAILY_CHANGE, MEMORY_READ, MEMORY_WRITE)
TERMINAL: list[Allowance] = [((*_DAILY, TASK_VIEW, TASK_ADD, TASK_AMEND, TASK_TICK), (EVERYTHING,))]
ASSISTANT: list[Allowance] = [
    ((STATUS_VIEW, TASK_VIEW, TASK_ADD, TASK_WORK, TASK_VERIFY, GATE_ASK), (EVERYTHING,)),
    ((MEMORY_READ, MEMORY_WRITE), (SHARED, f"{SHARED}.*")),
]
VERIFIER: list[Allowance] = [((STATUS_VIEW, TASK_VIEW, TASK_VERIFY), (EVERYTHING,))]
WITNESS: list[Allowance] = [((LEDGER_WITNESS,), (EVERYTHING,))]
BUILTIN_VERIFIER: list[Allowance] = [((TASK_VIEW, TASK_VERIFY, CHANNEL_PROBE, GATE_ASK), (EVERYTHING, f"{PRIVATE}*"))]
