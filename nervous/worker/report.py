"""What `nervous worker` prints about each task that it has handled."""

from typing import NotRequired, TypedDict

from nervous.sdk import core_api


class KilledReport(TypedDict):
    """The worker's program was killed before it answered."""

    id: str
    state: str


class VerdictReport(TypedDict):
    """What a verifier decided. The verdict is None while the task waits for a person's judgement."""

    id: str
    verdict: str | None
    state: str
    level: NotRequired[str | None]


TaskReport = core_api.Progress | KilledReport | VerdictReport
