"""What the page after a redirect says about the form that led to it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from nervous.app.features.tasks.quick_lines import as_typed
from nervous.kernel.refusal import Refusal
from nervous.sdk.dates import AmbiguousTime
from nervous.web.operation_forms import Undo
from nervous.web.refused_forms import RefusedForm


@dataclass(frozen=True)
class TimeChoice:
    """A button that sends the refused form again, with one meaning of an ambiguous time in its field."""

    time: str
    field: str
    text: str


@dataclass(frozen=True)
class Feedback:
    message: Refusal | str | None = None
    answer: object = None
    undo: Undo | None = None
    refused: RefusedForm = field(default_factory=RefusedForm)
    # The titles of the tasks that a refusal names by their ids.
    titles: Mapping[str, str] = field(default_factory=dict)

    def time_choices(self) -> list[TimeChoice]:
        if not isinstance(self.message, AmbiguousTime):
            return []
        phrase, typed = self.message.phrase, self.refused.texts
        holding = [name for name in typed if not name.startswith("_") and phrase in typed[name][-1]]
        if not holding:
            return []
        # Notes may mention the same day, so the field that holds little else is taken.
        name = min(holding, key=lambda name: len(typed[name][-1]))
        return [
            TimeChoice(each.isoformat(), name, typed[name][-1].replace(phrase, as_typed(each), 1))
            for each in self.message.choices
        ]
