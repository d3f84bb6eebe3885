"""`nervous hook`: asks the gate before an assistant's tool call, and gives the rules when a session starts.

It runs before every tool call, so it imports almost nothing. http.client alone would double its time. For the same
reason it spells out operations and refusal codes, where other code uses `core_api` and `Code`.
"""

import json
import os
import socket
import sys

_TIMEOUT_SECONDS = 8
_MAX_RULES_CHARACTERS = 9_000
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


class _Unavailable(Exception):
    """The daemon can't be asked. The exception's text says how to fix that."""


def main(arguments: list[str]) -> int:
    """Handle one hook event from standard input, and return the exit status.

    An allowed call prints nothing, because answering “allow” would skip the program's own permission prompt.
    """
    record_file = arguments[1] if arguments[:1] == ["--connection"] and arguments[1:] else None
    program = os.path.basename(record_file).removesuffix(".json") if record_file else None
    try:
        event = json.loads(sys.stdin.buffer.read())
        if event.get("hook_event_name", "PreToolUse") == "PreToolUse":
            _check_tool_call(event, record_file, program)
        elif event["hook_event_name"] == "SessionStart":
            sys.stdout.buffer.write(_rules(record_file, program).encode("utf-8", "replace"))
    except Exception as error:
        # Status 2 with a message blocks the call in every program. Status 1 would let it run.
        print(f"nervous hook can't read this call ({type(error).__name__}), so it is denied.", file=sys.stderr)
        return 2
    return 0


def _check_tool_call(event: dict[str, object], record_file: str | None, program: str | None) -> None:
    given = event.get("tool_input")
    request = {
        "tool": event["tool_name"],
        "input": given if isinstance(given, dict) else {"command": given},
        "folder": event.get("cwd") or os.getcwd(),
        "has_passphrase": bool(os.environ.get("NERVOUS_PASSPHRASE")),
    }
    try:
        ruling = _call("tool.check", request, record_file, program)
        if ruling["decision"] == "allow":
            return
        code = str(ruling["code"])
        reason = _REASONS.get(code, f"It is refused: {code.replace('_', ' ')}. Tell the owner.").format(id=ruling["id"])
    except _Unavailable as error:
        code = ""
        reason = f"The gate can't be asked, so no tool may run. {error}"
    denial = {
        "hookEventName": "PreToolUse",
        "permissionDecision": "deny",
        "permissionDecisionReason": f"nervous: {reason}",
    }
    # This makes Claude Code end its turn. Codex would treat these fields as a malformed answer, and run the tool.
    ending = {"continue": False, "stopReason": reason} if code == "stopped" and program == "claude-code" else {}
    print(json.dumps({"hookSpecificOutput": denial, **ending}))


def _rules(record_file: str | None, program: str | None) -> str:
    try:
        changes = _call("rule.sync", {}, record_file, program)["changes"]
    except _Unavailable as error:
        return f"The owner's rules can't be read from nervous just now. {error}\n"
    rules = "".join(f"- {rule['text']}\n" for rule in changes) if isinstance(changes, list) else ""
    if len(rules) > _MAX_RULES_CHARACTERS:
        whole_rules = rules[:_MAX_RULES_CHARACTERS].rpartition("\n- ")[0]
        rules = whole_rules + "\nThere are more. Read them all with the `rules` tool.\n"
    intro = "You work under nervous. Its MCP tools give you the owner's shared tasks and memory, and ask the owner.\n"
    return intro + (f"The owner's rules in force:\n{rules}" if rules else "")


def _call(operation: str, request: object, record_file: str | None, program: str | None) -> dict[str, object]:
    alternative = f", or take the hook out with `nervous disconnect {program}`" if program else ""
    try:
        url, token = _address(record_file)
        head, _, body = _post(url, token, operation, json.dumps(request).encode()).partition(b"\r\n\r\n")
        answer: dict[str, object] = json.loads(body)
    except (OSError, ValueError, KeyError):
        raise _Unavailable(f"The owner can start the daemon with `nervous serve`{alternative}.") from None
    if answer.get("code") == "unauthenticated":
        raise _Unavailable(
            f"Its token is not valid. The owner can run `nervous connect {program or 'PROGRAM'}`{alternative}."
        )
    if head.split()[1] != b"200":
        raise _Unavailable(f"{answer['cause']} {answer['remedy']}")
    return answer


def _address(record_file: str | None) -> tuple[str, str]:
    if record_file:
        with open(record_file, "rb") as file:
            record = json.load(file)
        url = record["url"]
        token = record["token"]
        home = os.path.dirname(os.path.dirname(record_file))
    else:
        url, token, home = (os.environ.get(f"NERVOUS_{name}", "") for name in ("URL", "TOKEN", "HOME"))
    if not url:
        if not home:
            from nervous.store.home import Home  # slow to import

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
    stream = socket.create_connection(
        (host.strip("[]"), int(port or (443 if scheme == "https" else 80))), _TIMEOUT_SECONDS
    )
    if scheme == "https":
        import ssl  # slow to import

        stream = ssl.create_default_context().wrap_socket(stream, server_hostname=host.strip("[]"))
    head = f"POST {slash}{prefix}/api/v1/{operation} HTTP/1.0\r\nHost: {address}\r\nAuthorization: Bearer {token}\r\n"
    with stream, stream.makefile("rb") as answer:
        stream.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body)
        return answer.read()
