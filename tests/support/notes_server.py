"""An MCP server on standard input and output, whose tools state some annotations. It leaves a file when it starts."""

import json
import sys
from pathlib import Path

TOOLS = {
    "tidy-up.now": {"readOnlyHint": False, "destructiveHint": True},
    "look": {"readOnlyHint": True},
    "plain": {},
}
RESULTS = {
    "initialize": {
        "protocolVersion": "2025-06-18",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "notes", "version": "1"},
    },
    "tools/list": {
        "tools": [
            {"name": name, "inputSchema": {"type": "object"}, "annotations": each} for name, each in TOOLS.items()
        ]
    },
}

if __name__ == "__main__":
    Path(sys.argv[1]).touch()
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            result = RESULTS.get(request["method"])
            answer = {"result": result} if result else {"error": {"code": -32601, "message": "No such method"}}
            sys.stdout.write(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}) + "\n")
            sys.stdout.flush()
