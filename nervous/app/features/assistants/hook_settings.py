"""What `nervous connect` wrote into another program's settings, so that it can be checked and undone."""

import json
import tomllib
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from nervous.store.files import write_private
from nervous.store.home import Home


@dataclass
class Edit:
    """A value at a path of keys in a JSON or TOML file. With `in_list` it is one item of the list there."""

    file: str
    path: list[str]
    value: Any
    in_list: bool = False
    gates: bool = True  # whether tool calls go unchecked without it
    existed: int = 0  # how many of the file and the keys on its path were there before
    before: Any = None  # what it replaced
    if_lacking: bool = False  # for a switch: it is thrown by a list that lacks the value


@dataclass
class Connection:
    program: str
    token: str = field(repr=False)
    url: str | None
    edits: list[Edit]
    # Values that would switch the hook off.
    switches: list[Edit]
    # Why it is not gated yet, though every edit is in place.
    caveat: str | None = None


@dataclass(frozen=True)
class NotGated:
    name: str
    why: str


def path_of(home: Home, program: str) -> Path:
    return home.connections / f"{program}.json"


def save(home: Home, connection: Connection) -> None:
    home.connections.mkdir(0o700, parents=True, exist_ok=True)
    write_private(path_of(home, connection.program), json.dumps(asdict(connection), indent=1).encode())


def every(home: Home) -> Iterator[Connection]:
    for path in sorted(home.connections.glob("*.json")):
        try:
            fields = json.loads(path.read_bytes())
            yield Connection(
                **fields | {name: [Edit(**each) for each in fields[name]] for name in ("edits", "switches")}
            )
        except (OSError, ValueError, TypeError, KeyError):
            yield Connection(path.stem, "", None, [], [], f"{path} is damaged.")


def guarded_files(home: Home) -> list[str]:
    return [str(Path(edit.file).resolve()) for connection in every(home) for edit in connection.edits]


def not_gated(home: Home) -> list[NotGated]:
    faults = ((connection.program, next(_faults(connection), None)) for connection in every(home))
    return [NotGated(program, f"{fault} Run `nervous connect {program}`.") for program, fault in faults if fault]


def holds(edit: Edit) -> bool:
    try:
        found = parse(Path(edit.file))
        for key in edit.path:
            found = found[key]
        if edit.if_lacking:
            return bool(found) and edit.value not in found
        return bool(edit.value in found if edit.in_list else found == edit.value)
    except (OSError, ValueError, LookupError, TypeError):
        return False


def parse(file: Path) -> Any:
    text = file.read_text("utf-8-sig")
    if file.suffix == ".toml":
        return tomllib.loads(text)
    if file.name == "openclaw.json":
        import json5

        return json5.loads(text.strip() or "{}")
    return json.loads(text.strip() or "{}")


def _faults(connection: Connection) -> Iterator[str]:
    yield from (f"Its hook is missing from {edit.file}." for edit in connection.edits if edit.gates and not holds(edit))
    yield from (
        f"{'.'.join(each.path)} in {each.file} switches its hook off, so change that first."
        for each in connection.switches
        if holds(each)
    )
    yield from filter(None, [connection.caveat])
