"""A stand-in for sending something: it appends the confirmed text to outbox.txt."""

import json
import sys
from pathlib import Path

with Path("outbox.txt").open("a", encoding="utf-8") as outbox:
    print(json.load(sys.stdin)["inputs"]["approve"], file=outbox)
print(json.dumps({"sent_to": "outbox.txt"}))
