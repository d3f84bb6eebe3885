"""What an assistant or a sub-agent is told when it starts."""

from nervous.cli.hook.connection import CallFailed, Connection

_MAX_RULES_CHARACTERS = 9_000
INTRODUCTION = (
    "You work under nervous. Its MCP tools give you the owner's shared tasks and memory, and ask the owner. Its hook "
    "checks each of your tool calls, and asks the owner about one that plainly sends, spends, deletes or shares. So "
    "just make such a call: it waits for the answer. Use request_action only for an effect that the call doesn't show, "
    "such as a script that sends mail.\n"
)


def briefing(connection: Connection) -> str:
    try:
        changes = connection.call("rule.sync", {})["changes"]
    except CallFailed as failure:
        return f"The owner's rules can't be read from nervous just now. {failure}\n"
    rules = "".join(f"- {rule['text']}\n" for rule in changes)
    if len(rules) > _MAX_RULES_CHARACTERS:
        whole_rules = rules[:_MAX_RULES_CHARACTERS].rpartition("\n- ")[0]
        rules = whole_rules + "\nThere are more. Read them all with the `rules` tool.\n"
    return INTRODUCTION + (f"The owner's rules in force:\n{rules}" if rules else "")
