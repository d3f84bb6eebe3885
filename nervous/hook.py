"""`nervous hook`: asks the gate before an assistant's tool call, and gives the rules when a session starts.

It runs before every tool call, so it imports almost nothing. http.client alone would double its time.
"""

import json
import os
import socket
import sys

_SECONDS = 8
_LONGEST_CONTEXT = 9_000
_REASONS = {
    "stopped": "The owner has stopped everything. Do nothing more, and tell them: `nervous resume` ends the Stop.",
    "suspended": "You are suspended. The owner can reinstate you in `nervous inbox`.",
    "passphrase_exposed": "NERVOUS_PASSPHRASE is in your environment. The owner must start you again without it.",
    "guards_the_gate": "That would touch nervous's own hook, settings or home. Only the owner does that.",
    "owner_denies": "The owner never allows this. Don't look for another way to do the same.",
    "owner_asks": "The owner wants to be asked first, and has been ({id}). Once they approve, repeat this exact call.",
    "new_tool": "This tool is new, and off until the owner allows it ({id} in `nervous inbox`). Go on without it.",
    "request_too_large": "This call is too long to check. Split it, or write the text to a file first.",
    "not_approved": "The owner has said no to this ({id}). Don't look for another way to do the same.",
}


class _Outage(Exception):
    """Its text says what mends it."""


def main(arguments: list[str]) -> int:
    """No objection is silence: answering “allow” would skip the program's own permission prompt."""
    record = arguments[1] if arguments[:1] == ["--connection"] and arguments[1:] else None
    program = os.path.basename(record).removesuffix(".json") if record else None
    try:
        event = json.loads(sys.stdin.buffer.read())
        if event.get("hook_event_name", "PreToolUse") == "PreToolUse":
            _before_a_tool(event, record, program)
        elif event["hook_event_name"] == "SessionStart":
            sys.stdout.buffer.write(_rules(record, program).encode("utf-8", "replace"))
    except Exception as error:
        # Status 2 with a message blocks the call in every program. Status 1 would let it run.
        print(f"nervous hook can't read this call ({type(error).__name__}), so it is denied.", file=sys.stderr)
        return 2
    return 0


def _before_a_tool(event: dict[str, object], record: str | None, program: str | None) -> None:
    given = event.get("tool_input")
    request = {
        "tool": event["tool_name"],
        "input": given if isinstance(given, dict) else {"command": given},
        "folder": event.get("cwd") or os.getcwd(),
        "has_passphrase": bool(os.environ.get("NERVOUS_PASSPHRASE")),
    }
    try:
        ruling = _call("tool.check", request, record, program)
        if ruling["decision"] == "allow":
            return
        code = str(ruling["code"])
        reason = _REASONS.get(code, f"It is refused: {code.replace('_', ' ')}. Tell the owner.").format(id=ruling["id"])
    except _Outage as outage:
        code, reason = "", f"The gate can't be asked, so no tool may run. {outage}"
    denial = {
        "hookEventName": "PreToolUse",
        "permissionDecision": "deny",
        "permissionDecisionReason": f"nervous: {reason}",
    }
    # Claude Code then ends its turn. Codex would take the same answer for a broken one, and run the tool.
    ending = {"continue": False, "stopReason": reason} if code == "stopped" and program == "claude-code" else {}
    print(json.dumps({"hookSpecificOutput": denial, **ending}))


def _rules(record: str | None, program: str | None) -> str:
    try:
        changes = _call("rule.sync", {}, record, program)["changes"]
    except _Outage as outage:
        return f"The owner's rules can't be read from nervous just now. {outage}\n"
    rules = "".join(f"- {rule['text']}\n" for rule in changes) if isinstance(changes, list) else ""
    if len(rules) > _LONGEST_CONTEXT:
        rules = (
            rules[:_LONGEST_CONTEXT].rpartition("\n- ")[0] + "\nThere are more. Read them all with the `rules` tool.\n"
        )
    intro = "You work under nervous. Its MCP tools give you the owner's shared tasks and memory, and ask the owner.\n"
    return intro + (f"The owner's rules in force:\n{rules}" if rules else "")


def _call(operation: str, request: object, record: str | None, program: str | None) -> dict[str, object]:
    way_out = f", or take the hook out with `nervous disconnect {program}`" if program else ""
    try:
        url, token = _address(record)
        head, _, body = _post(url, token, operation, json.dumps(request).encode()).partition(b"\r\n\r\n")
        answer: dict[str, object] = json.loads(body)
    except (OSError, ValueError, KeyError):
        raise _Outage(f"The owner can start the daemon with `nervous serve`{way_out}.") from None
    if answer.get("code") == "unauthenticated":
        raise _Outage(f"Its token is not valid. The owner can run `nervous connect {program or 'PROGRAM'}`{way_out}.")
    if head.split()[1] != b"200":
        raise _Outage(f"{answer['cause']} {answer['remedy']}")
    return answer


def _address(record: str | None) -> tuple[str, str]:
    if record:
        with open(record, "rb") as file:
            connection = json.load(file)
        url, token, home = connection["url"], connection["token"], os.path.dirname(os.path.dirname(record))
    else:
        url, token, home = (os.environ.get(f"NERVOUS_{name}", "") for name in ("URL", "TOKEN", "HOME"))
    if not url:
        if not home:
            from nervous.store.home import Home

            home = str(Home.from_environment().path)
        with open(os.path.join(home, "daemon.json"), "rb") as file:
            published = json.load(file)
        if os.name == "posix":  # a daemon that was killed leaves its address behind, and the port may be another's now
            os.kill(published["pid"], 0)
        url = published["url"]
    return url, token.strip()


def _post(url: str, token: str, operation: str, body: bytes) -> bytes:
    scheme, _, rest = url.rstrip("/").partition("://")
    address, slash, prefix = rest.partition("/")
    host, _, port = address.rpartition(":") if address.rpartition(":")[2].isdigit() else (address, "", "")
    if scheme != "https" and host not in ("127.0.0.1", "localhost", "[::1]"):
        raise ValueError(url)
    connection = socket.create_connection((host.strip("[]"), int(port or (443 if scheme == "https" else 80))), _SECONDS)
    if scheme == "https":
        import ssl

        connection = ssl.create_default_context().wrap_socket(connection, server_hostname=host.strip("[]"))
    head = f"POST {slash}{prefix}/api/v1/{operation} HTTP/1.0\r\nHost: {address}\r\nAuthorization: Bearer {token}\r\n"
    with connection, connection.makefile("rb") as answer:
        connection.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body)
        return answer.read()
