"""What cards and plugins made from a subject's text, and so must be forgotten with it."""

from collections.abc import Iterator, Sequence

from nervous.app.core import forgetting
from nervous.app.core.plugin_registry import PluginRegistry
from nervous.app.features.growth import cards
from nervous.store.snapshot import Filter, Snapshot


def with_what_features_made(snapshot: Snapshot, plugins: PluginRegistry, subjects: Sequence[str]) -> list[str]:
    made = [*_of_cards(snapshot, set(subjects))]
    for subject in subjects:
        for manifest in plugins.manifests.values():
            made += forgetting.parts_of(snapshot, manifest, subject)
    return list(dict.fromkeys([*subjects, *made]))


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
