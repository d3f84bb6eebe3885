"""Runs the replayer in `replay/`, which is the suite's own fold."""

import json
import subprocess
from pathlib import Path

from conformance.expect import Json, Mismatch, equal

PROGRAM = Path(__file__).resolve().parent / "replay" / "replay.mjs"
REPLAY_SECONDS = 120.0


def replay(*bundles: Path) -> list[Json]:
    """For each bundle, its state or its refusal."""
    ended = subprocess.run(["node", PROGRAM, *bundles], capture_output=True, text=True, timeout=REPLAY_SECONDS)
    lines = ended.stdout.splitlines()
    if len(lines) != len(bundles):
        raise Mismatch("the replayer", "a line for each bundle", ended.stderr)
    return [json.loads(line) for line in lines]


def state_of(bundle: Path) -> Json:
    (state,) = replay(bundle)
    if "code" in state:
        raise Mismatch("replaying a bundle", "a state", repr(state))
    return state


def same_state(what: str, seen: Json, expected: Json) -> None:
    """Compares two states record by record, since a whole state is too long to show."""
    equal(f"the tables of {what}", sorted(seen), sorted(expected))
    for table in expected:
        for key in sorted({*seen[table], *expected[table]}):
            equal(f"{table}[{key}] in {what}", seen[table].get(key, "(absent)"), expected[table].get(key, "(absent)"))
