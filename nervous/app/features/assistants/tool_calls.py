"""Reads a tool call for what the gate must know: what it runs, and which files it changes.

This sees what a call plainly says. It can't see into a script or an encoded command.
Its time is linear in the call's size.
"""

import hashlib
import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import groupby, islice
from typing import Any, NamedTuple

from nervous.kernel.codes import Code
from nervous.kernel.messages import msg
from nervous.kernel.refusal import Refusal

_COMMAND_FIELDS = ("command", "cmd", "chars", "script", "code", "data")
_PATH_FIELD = re.compile(r"path|glob|file|dest|source|target|dir", re.IGNORECASE)
_PATCHED_FILE = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$", re.MULTILINE)
_ONLY_READ = ("read", "glob", "grep", "ls", "view_image")
_RUNS_ITS_ARGUMENT = re.compile(r"-[a-z]*c|eval|ssh|watch|su")
_CHANGES_A_FOLDER = {"rm", "mv", "cp", "ln", "rsync", "chmod", "chown", "cd", "pushd", "find", "trash", "tar", "unzip"}
_PIPED_TO_A_SHELL = re.compile(r"\|\s*(?:ba|z|da)?sh\b")
_OPERATORS = set(";&|()`\n")
_LONGEST_LEXED = 20_000
_PLAIN_WORD = re.compile(r"[;&|()`\n]|[^\s;&|()`<>]+")
_PLAIN_PATH = re.compile(r"([^/\\:~$.][^/\\]*+)(?:/[^/\\.][^/\\]*+)*+")
_MOST_WORDS = 1_000_000
_SMALL_CALL = 500_000
_LONGEST_PATH = 32_000

_FOLDERS = r"\.(?:claude|codex|openclaw)"
_SETTINGS_FOLDER = re.compile(rf"{_FOLDERS}/?$")
_SETTINGS = r"settings(?:\.local)?\.json|hooks\.json|config\.toml|openclaw\.json"
_SETTINGS_FILE = re.compile(rf"(?=\.)(?<![^/])(?:{_FOLDERS}(?:/(?:{_SETTINGS}|[^/]*\*[^/]*))?|\.claude\.json)/?$")
# A program, and what must not come after it in one command.
_UNDOES_THE_GATE = [
    (re.compile(rf"\b{program}\b"), re.compile(rest))
    for program, rest in (
        ("nervous", r"\s(?:disconnect|connect|pattern\s+remove)\b"),
        (r"mcp\s+(?:remove|unset)", r"\bnervous\b"),
        ("openclaw", r"\s(?:plugins\s+(?:disable|uninstall)|config\s+(?:set|unset)\s+plugins)\b"),
        ("claude", r"\s--(?:bare|settings|setting-sources)\b"),
        ("codex", r"--ignore-user-config|\bhooks\b"),
    )
]


class Findings(NamedTuple):
    undoes_the_gate: bool
    fitting: list[str]  # the patterns that it fits


def tool_word(name: str) -> str:
    """A tool's name as a grant can hold it. Two names never share one by being cut or cleaned."""
    word = re.sub(r"[^a-z0-9_.*-]", "-", name.lower())
    return (
        word
        if word == name.lower() and len(word) <= 100
        else f"{word[:80]}.{hashlib.sha256(name.encode('utf-8', 'replace')).hexdigest()[:12]}"
    )


@dataclass(frozen=True)
class ToolCall:
    tool: str
    input: Mapping[str, Any]
    folder: str

    @cached_property
    def lines(self) -> list[str]:
        """What it hands to a shell. A patch is a file's content, whatever its field is called."""
        values = (self.input.get(name) for name in _COMMAND_FIELDS)
        lines = [shlex.join(map(str, value)) if isinstance(value, list) else value for value in values]
        return [line for line in lines if isinstance(line, str) and not line.lstrip().startswith("*** Begin Patch")]

    @cached_property
    def commands(self) -> list[tuple[str, ...]]:
        return list(dict.fromkeys(command for line in self.lines for command in _simple_commands(line)))

    @cached_property
    def paths(self) -> list[str]:
        texts = {name: value for name, value in self.input.items() if isinstance(value, str)}
        named = [value for name, value in texts.items() if _PATH_FIELD.search(name) and "\n" not in value]
        paths = [*named, *(path.strip() for value in texts.values() for path in _PATCHED_FILE.findall(value))]
        if any(len(path) > _LONGEST_PATH for path in paths):
            raise too_long()
        return paths

    @property
    def is_small(self) -> bool:
        """Whether examining it takes only milliseconds."""
        texts = (value for value in self.input.values() if isinstance(value, str))
        if sum(map(len, texts)) > _SMALL_CALL:
            return False
        return sum(len(each) + 1 for each in [*self.lines, *self.paths]) <= _LONGEST_LEXED

    def examine(self, guarded: Sequence[str], patterns: Sequence[str]) -> Findings:
        return Findings(self._undoes_the_gate(guarded), list(filter(self._matches, patterns)))

    @cached_property
    def _resolved_paths(self) -> list[str]:
        return [self._resolved(path) for path in self.paths]

    @cached_property
    def _real_folder(self) -> str:
        return os.path.realpath(self.folder).replace("\\", "/")

    def _matches(self, pattern: str) -> bool:
        """Its words come in that order in one command, or it fits the tool's name or a file's path."""
        wanted = pattern.split()
        names = [self.tool, *self.paths, *self._resolved_paths, *map(os.path.basename, self.paths)]
        if any(fnmatchcase(name.lower(), pattern.lower()) for name in names):
            return True
        return any(_in_order(wanted, command) for command in self.commands)

    def _undoes_the_gate(self, guarded: Sequence[str]) -> bool:
        """`guarded` are the home, which holds tokens, and then the files of the connections, which may be read."""
        if any(map(_switches_the_hook_off, self.commands)):
            return True
        if self.tool.lower() in ("openclaw", "plugins", "gateway") and re.search(r"nervous|plugins", str(self.input)):
            return True
        if any(f"{path}/".startswith(f"{guarded[0]}/") for path in self._resolved_paths):
            return True
        words = (
            word.rpartition("=")[2].replace("$NERVOUS_HOME", guarded[0]).replace("${NERVOUS_HOME}", guarded[0])
            for command in self.commands
            for word in _possible_targets(command)
        )
        touched = [*words, *([] if self.tool.lower() in _ONLY_READ else self.paths)]
        # A path inside a program's text, such as open('…/.claude/settings.json', 'w').
        inner = (
            path for line in self.lines for path in re.findall(rf"{_FOLDERS}/(?:{_SETTINGS})|\.claude\.json", line)
        )
        return any(self._is_guarded(path, guarded) for path in dict.fromkeys([*touched, *inner]) if len(path) < 1_000)

    def _is_guarded(self, path: str, guarded: Sequence[str]) -> bool:
        if _SETTINGS_FILE.search(path):
            return True
        resolved = self._resolved(path)
        is_settings = _SETTINGS_FILE.search(resolved) and resolved != self._resolved(".")
        return bool(is_settings) or any(f"{resolved}/".startswith(f"{each}/") for each in guarded)

    def _resolved(self, path: str) -> str:
        path = path.replace("\0", "")
        # Most words name nothing, and so lead through no link. Following their steps would take most of the time.
        if (plain := _PLAIN_PATH.fullmatch(path)) and not os.path.lexists(f"{self._real_folder}/{plain[1]}"):
            return f"{self._real_folder.rstrip('/')}/{path}"
        expanded = os.path.expanduser(re.sub(r"^\$\{?HOME\}?", "~", path))  # noqa: PTH111
        return os.path.realpath(os.path.join(self.folder, expanded)).replace("\\", "/")  # noqa: PTH118


def too_long() -> Refusal:
    cause = msg("The call has more than {limit:,} words, or takes too long to check.", limit=_MOST_WORDS)
    return Refusal(Code.REQUEST_TOO_LARGE, cause, msg("Split it, or write the text to a file first."))


def _switches_the_hook_off(command: Sequence[str]) -> bool:
    # A quoted sentence is no command. If it is run, it is among the commands by itself.
    text = " ".join(word for word in command if " " not in word)
    return any((found := program.search(text)) and rest.search(text, found.end()) for program, rest in _UNDOES_THE_GATE)


def _possible_targets(command: Sequence[str]) -> Sequence[str]:
    """A program's settings folder counts only for a command that changes folders."""
    if _CHANGES_A_FOLDER.isdisjoint(word.rpartition("/")[2] for word in command):
        return [word for word in command if not _SETTINGS_FOLDER.search(word)]
    return command


def _in_order(wanted: list[str], command: Sequence[str]) -> bool:
    words = iter(command)
    return all(any(fnmatchcase(w, each) or fnmatchcase(w.rpartition("/")[2], each) for w in words) for each in wanted)


def _simple_commands(line: str, depth: int = 0) -> Iterator[tuple[str, ...]]:
    is_piped_to_a_shell = bool(_PIPED_TO_A_SHELL.search(line))
    for is_operator, group in groupby(_words(line.replace("\\\n", " ")), _is_an_operator):
        if is_operator:
            continue
        yield (command := tuple(group))
        for number, word in enumerate(command if depth < 4 else ()):
            before = command[max(number - 2, 0) : number]
            is_run = " " in word and (is_piped_to_a_shell or any(map(_RUNS_ITS_ARGUMENT.fullmatch, before)))
            if is_run or "$(" in word or "`" in word:
                yield from _simple_commands(word, depth + 1)


def _is_an_operator(word: str) -> bool:
    return bool(word) and _OPERATORS.issuperset(word)


def _words(line: str) -> list[str]:
    if len(line) <= _LONGEST_LEXED:
        lexer = shlex.shlex(line, posix=True, punctuation_chars=";&|()`\n<>")
        lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
        try:
            return list(lexer)
        except ValueError:  # an apostrophe in a here-document, say
            pass
    unquoted = line.replace('"', "").replace("'", "").replace("\\", "")
    words = [found[0] for found in islice(_PLAIN_WORD.finditer(unquoted), _MOST_WORDS + 1)]
    if len(words) > _MOST_WORDS:
        raise too_long()
    return words
