"""Gets bundles from a daemon, and reads and writes their entries."""

import base64
import json
import zipfile
from pathlib import Path

from conformance.chain import Event
from conformance.client import ACCEPTED, Caller
from conformance.expect import Json, eventually
from conformance.world import unique_word

Entries = dict[str, bytes]


def export(owner: Caller, folder: Path, **request: Json) -> Path:
    answer = owner.attempt("ledger.export", **request)
    if answer.outcome != ACCEPTED:
        raise answer.mismatch("a file")
    path = folder / f"{unique_word()}.bundle"
    path.write_bytes(answer.response.content)
    return path


def export_with_state(owner: Caller, folder: Path) -> tuple[Path, Json]:
    """Returns a bundle and the state of the same moment. If the daemon appends in between, both are taken again."""

    def take() -> tuple[Path, Json] | None:
        before = owner.call("ledger.state")
        bundle = export(owner, folder)
        return (bundle, before) if owner.call("ledger.state") == before else None

    taken = eventually("the state before and after an export", take, "the same")
    assert taken is not None
    return taken


def read_entries(bundle: Path) -> Entries:
    with zipfile.ZipFile(bundle) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def write_entries(bundle: Path, entries: Entries) -> Path:
    with zipfile.ZipFile(bundle, "w") as archive:
        for name, stored in entries.items():
            archive.writestr(name, stored)
    return bundle


def events_in(entries: Entries) -> list[Event]:
    contents = {
        content["seq"]: (bytes.fromhex(content["salt"]), base64.b64decode(content["body"], validate=True))
        for content in map(json.loads, entries["content.jsonl"].splitlines())
    }
    lines = entries["events.jsonl"].decode("ascii").splitlines()
    return [Event.parse(line, *contents.get(seq, (None, None))) for seq, line in enumerate(lines, start=1)]
