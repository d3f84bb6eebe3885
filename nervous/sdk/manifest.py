"""A plugin's manifest.toml: all that is known of it before its card is approved and its code imported."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from nervous.sdk.messages import msg
from nervous.sdk.refusal import Code, Refusal

_LISTS = ("starts_with", "relays", "relieves", "keywords", "parts")


@dataclass(frozen=True)
class Permission:
    action: str
    says: str
    also: tuple[str, ...] = ()  # further actions that the same sentence covers
    resources: tuple[str, ...] = ("*",)


@dataclass(frozen=True)
class Card:
    """What the owner is asked to approve, in plain words."""

    title: str
    solves: str
    permissions: tuple[Permission, ...]
    cannot: str
    checks: tuple[str, ...]
    removal: str
    cost: str


@dataclass(frozen=True)
class Setting:
    type: Literal["integer", "time", "text"]
    default: int | str
    help: str
    minimum: int | None = None
    maximum: int | None = None


@dataclass(frozen=True)
class Command:
    """A word of the command line, or a group's and then its own, and the click command behind it as "module:name"."""

    entry: str
    help: str


@dataclass(frozen=True)
class Manifest:
    name: str
    folder: Path
    entry: str
    card: Card
    # Operations with which the owner approves the card in the same step.
    starts_with: tuple[str, ...] = ()
    # A template shown on the front page until then.
    welcome: str | None = None
    # Kernel operations that it may call in its caller's name.
    relays: tuple[str, ...] = ()
    # Operations of its own that answer in the place of `task.take`.
    stands_in: dict[str, str] = field(default_factory=dict)
    # When its card is put to the owner: these kinds of friction, or notes that use these words.
    relieves: tuple[str, ...] = ()
    keywords: tuple[str, ...] = ()
    # The fields of its events' data that name what it made for their subject. Those are forgotten with the subject.
    parts: tuple[str, ...] = ()
    # The digest of a third party's folder, which the daemon fills in.
    code: str | None = None
    events: dict[str, str] = field(default_factory=dict)
    settings: dict[str, Setting] = field(default_factory=dict)
    commands: dict[str, Command] = field(default_factory=dict)


def card_from(table: Mapping[str, Any]) -> Card:
    def frozen(fields: Mapping[str, Any]) -> dict[str, Any]:
        return {name: tuple(value) if isinstance(value, list) else value for name, value in fields.items()}

    return Card(**frozen({**table, "permissions": [Permission(**frozen(each)) for each in table["permissions"]]}))


def read_manifest(folder: Path) -> Manifest:
    path = folder / "manifest.toml"
    try:
        table = tomllib.loads(path.read_text("utf-8"))
        lists: dict[str, Any] = {name: tuple(table.pop(name, ())) for name in _LISTS}
        manifest = Manifest(
            folder=folder,
            card=card_from(table.pop("card")),
            **lists,
            settings={name: Setting(**values) for name, values in table.pop("settings", {}).items()},
            commands={name: Command(**values) for name, values in table.pop("commands", {}).items()},
            **table,
        )
        card, texts = manifest.card, [*manifest.stands_in.values(), *manifest.events.values(), manifest.entry]
        texts += [*(word for words in lists.values() for word in words), card.title, card.solves, card.removal]
        texts += [word for each in card.permissions for word in (each.action, each.says, *each.also, *each.resources)]
        if not all(isinstance(text, str) for text in texts):
            raise ValueError("something that must be text is not")
        if not re.fullmatch(r"[a-z][a-z0-9_]{0,31}", manifest.name):
            raise ValueError("a name is a short lower-case word")
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise Refusal(
            Code.BAD_MANIFEST,
            msg("{path} can't be used: {error}.", path=path, error=repr(error)),
            msg("Mend or uninstall that plugin."),
        ) from None
    return manifest
