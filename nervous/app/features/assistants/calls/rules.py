"""Loads rules.toml, which says what each of its fields means."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal

from nervous.app.features.assistants.calls.matching import CommandShape, any_of
from nervous.kernel.messages import Message

RiskClass = Literal["send", "spend", "delete", "share"]


@dataclass(frozen=True)
class Rule:
    # None for a rule that says that its commands are ordinary.
    risk: RiskClass | None
    consequence: Message
    shapes: tuple[CommandShape, ...]
    with_options: tuple[str, ...]
    unless_options: tuple[str, ...]
    text: re.Pattern[str] | None
    when: str | None
    of_the_project: bool
    reveals_secrets: bool


@dataclass(frozen=True)
class ToolRule:
    risk: RiskClass | None
    consequence: Message
    verbs: frozenset[str]
    nouns: frozenset[str]
    fields: frozenset[str]
    reveals_secrets: bool


@dataclass(frozen=True)
class Rules:
    for_commands: tuple[Rule, ...]
    for_tools: tuple[ToolRule, ...]
    # Each list of [lists], as one glob with alternatives.
    lists: Mapping[str, str]
    _by_program: Mapping[str, list[int]]
    _for_any_program: tuple[int, ...]

    def about(self, program: str) -> list[Rule]:
        """The rules that could fit a command of this program, in the file's order."""
        numbers = {*self._by_program.get(program, ()), *self._for_any_program}
        return [self.for_commands[number] for number in sorted(numbers)]


@cache
def default_rules() -> Rules:
    data = tomllib.loads(Path(__file__).with_name("rules.toml").read_text("utf-8"))
    lists = {name: any_of(text.split()) for name, text in data["lists"].items()}
    rules = tuple(_rule(table, lists) for table in data["command"])
    by_program = defaultdict[str, list[int]](list)
    for number, rule in enumerate(rules):
        for program in (each for shape in rule.shapes for each in shape.program.split("|")):
            by_program["*" if "*" in program else program].append(number)
    for_any_program = tuple(by_program.pop("*", ()))
    return Rules(rules, tuple(map(_tool_rule, data["tool"])), lists, dict(by_program), for_any_program)


def _rule(table: Mapping[str, Any], lists: Mapping[str, str]) -> Rule:
    return Rule(
        risk=table.get("class"),
        consequence=Message(table.get("says", "")),
        shapes=tuple(_shape(line.format_map(lists)) for line in table["commands"]),
        with_options=tuple(table.get("with", "").split()),
        unless_options=tuple(table.get("unless", "").split()),
        text=re.compile(table["text"], re.IGNORECASE | re.VERBOSE) if "text" in table else None,
        when=table.get("when"),
        of_the_project=table.get("of_the_project", False),
        reveals_secrets=table.get("reveals_secrets", False),
    )


def _shape(line: str) -> CommandShape:
    program, *words = line.split()
    operands = tuple(word for word in words if not word.startswith("-"))
    return CommandShape(program, operands, tuple(word for word in words if word.startswith("-")))


def _tool_rule(table: Mapping[str, Any]) -> ToolRule:
    verbs, nouns, fields = (frozenset(table.get(name, "").split()) for name in ("verbs", "nouns", "fields"))
    consequence = Message(table.get("says", ""))
    return ToolRule(table.get("class"), consequence, verbs, nouns, fields, table.get("reveals_secrets", False))
