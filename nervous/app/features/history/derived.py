"""Which other subjects hold a subject's text, and so are forgotten with it.

A feature that copies text under another id says so here. tests/forgetting fails until it does.
"""

from collections.abc import Iterator, Sequence

from nervous.app.core import forgetting
from nervous.app.core.plugin_registry import PluginRegistry
from nervous.app.features.growth import cards
from nervous.kernel.actions import Action
from nervous.kernel.grants import Grant
from nervous.kernel.permissions import TOOL_MATCH
from nervous.store.snapshot import Filter, Snapshot


def with_derived(snapshot: Snapshot, plugins: PluginRegistry, subjects: Sequence[str]) -> list[str]:
    derived = [*_of_cards(snapshot, set(subjects))]
    for subject in subjects:
        derived += [*_places_of(snapshot, subject), *_questions_quoting(snapshot, subject)]
        for manifest in plugins.manifests.values():
            derived += forgetting.parts_of(snapshot, manifest, subject)
    return list(dict.fromkeys([*subjects, *derived]))


def _of_cards(snapshot: Snapshot, subjects: set[str]) -> Iterator[str]:
    for event in snapshot.events(Filter(stream=cards.STREAM)):
        status = event.data["stage"]
        # A program's files, and the identity that is named after it.
        if event.subject in subjects and status["source"]:
            yield from filter(None, [status["source"], status["principal"]])
        # The task of building it quotes the friction that led to it.
        if status["task"] and any(snapshot.event(seq).subject in subjects for seq in status["occurrences"]):
            yield status["task"]
        # The card that offers a grant names the assistant.
        if event.content and snapshot.fields(event.seq).get("payload", {}).get("principal") in subjects:
            yield event.subject


def _places_of(snapshot: Snapshot, subject: str) -> list[str]:
    """A grant's folders and addresses, unless another grant needs them."""
    grant = snapshot.state.get(Grant, subject)
    if grant is None:
        return []
    others = (each for each in snapshot.state.where(Grant) if each.id != subject and not each.has_ended)
    needed = {resource for each in others for resource in each.resources}
    return [each for each in grant.resources if each.startswith("plc_") and each not in needed]


def _questions_quoting(snapshot: Snapshot, subject: str) -> list[str]:
    """Those that a pattern led to."""
    pattern = snapshot.name_of(subject) if subject.startswith("pat_") else None
    asked = snapshot.state.where(Action, action=TOOL_MATCH) if pattern else []
    return [each.id for each in asked if f"“{pattern}”" in snapshot.fields(each.seq).get("summary", "")]
