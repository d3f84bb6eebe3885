"""State that a feature keeps in memory for a person or a household, without the core knowing the feature."""

from typing import Any, TypeVar

T = TypeVar("T")


class FeatureState:
    def __init__(self) -> None:
        self._by_type: dict[type, Any] = {}

    def state(self, kind: type[T]) -> T:
        """The one instance of `kind` that belongs to this object, made on first use."""
        # setdefault is atomic, so two threads that both make one agree on which is kept.
        found: T = self._by_type[kind] if kind in self._by_type else self._by_type.setdefault(kind, kind())
        return found
