"""Makes and undoes edits in another program's settings, and keeps all else that is there."""

import json
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import tomlkit

from nervous.app.features.assistants import hook_settings
from nervous.app.features.assistants.hook_settings import Edit
from nervous.kernel.codes import Code
from nervous.kernel.refusal import Refusal
from nervous.store.files import write_private


def check(edits: Sequence[Edit]) -> None:
    """So that a file that can't be read stops us before any is changed."""
    for edit in edits:
        with _naming_faults(edit.file):
            _put(_load(Path(edit.file)), edit)


def apply(edit: Edit) -> None:
    file = Path(edit.file)
    with _naming_faults(edit.file):
        document = _load(file)
        edit.before = _found(document, edit)
        edit.existed = file.exists() + _put(document, edit)
        _save(file, document)


def undo(edit: Edit) -> None:
    file = Path(edit.file)
    if not file.exists():
        return
    with _naming_faults(edit.file):
        nodes = [_load(file)]
        for key in edit.path:
            if not isinstance(nodes[-1], dict) or key not in nodes[-1]:
                return
            nodes.append(nodes[-1][key])
        if edit.before is not None:
            if not edit.in_list:
                nodes[-2][edit.path[-1]] = edit.before
                _save(file, nodes[0])
            return
        while edit.in_list and edit.value in nodes[-1]:
            nodes[-1].remove(edit.value)
        # Take away the tables that we made, as far as they are empty again.
        for depth in range(len(edit.path), 0, -1):
            is_our_value = depth == len(edit.path) and not edit.in_list
            if is_our_value or (not nodes[depth] and depth >= edit.existed):
                del nodes[depth - 1][edit.path[depth - 1]]
        if nodes[0] or edit.existed:
            _save(file, nodes[0])
        else:
            file.unlink()


def _found(document: Any, edit: Edit) -> Any:
    """What is in the edit's place already."""
    for key in edit.path:
        if not isinstance(document, dict) or key not in document:
            return None
        document = document[key]
    if edit.in_list:
        return edit.value if edit.value in document else None
    return document.unwrap() if hasattr(document, "unwrap") else document


def _put(document: Any, edit: Edit) -> int:
    """Gives how many keys of the path were there."""
    node, there = document, 0
    for number, key in enumerate(edit.path, 1):
        there += key in node
        if number < len(edit.path) or edit.in_list:
            if key not in node:
                node[key] = [] if number == len(edit.path) else {}
            node = node[key]
        else:
            node[key] = edit.value
    if edit.in_list and edit.value not in node:
        node.append(edit.value)
    return there


def _load(file: Path) -> Any:
    if file.suffix == ".toml":
        return tomlkit.parse(file.read_text("utf-8-sig") if file.exists() else "")
    return hook_settings.parse(file) if file.exists() else {}


def _save(file: Path, document: Any) -> None:
    """Through a link, as people keep their settings in a repository, and with the permissions that it had."""
    target = file.resolve()
    mode = stat.S_IMODE(target.stat().st_mode) if target.exists() else 0o600
    if file.name == "openclaw.json" and target.exists() and _has_comments(target):
        write_private(Path(f"{file}.before-nervous"), target.read_bytes())  # they are about to be lost
    text = (
        tomlkit.dumps(document) if file.suffix == ".toml" else json.dumps(document, indent=2, ensure_ascii=False) + "\n"
    )
    target.parent.mkdir(parents=True, exist_ok=True)
    write_private(target, text.encode())
    target.chmod(mode)


def _has_comments(file: Path) -> bool:
    try:
        json.loads(file.read_bytes())
    except ValueError:
        return True
    return False


@contextmanager
def _naming_faults(file: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, TypeError, AttributeError) as error:
        raise Refusal(
            Code.BAD_CONFIG, f"{file} can't be read or changed: {error}.", "Mend it, and try again."
        ) from None
