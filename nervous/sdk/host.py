"""What a plugin can ask of the daemon. Each call acts for one person."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, Generic, Literal, Protocol, TypeVar

from nervous.sdk.endpoint import Endpoint, P, R
from nervous.sdk.manifest import Card
from nervous.sdk.refusal import Refusal

T = TypeVar("T")


@dataclass(frozen=True)
class Note:
    """An event of the plugin's own, of a type that its manifest lists.

    `data` is kept for ever and holds only ids, states and integers. Anything private goes
    into `content`, which is erased with its subject.
    """

    type: str
    subject: str
    data: Mapping[str, object] = field(default_factory=dict)
    content: Mapping[str, object] | bytes | None = None


@dataclass(frozen=True)
class Recorded:
    seq: int
    at: datetime
    type: str
    subject: str
    data: Mapping[str, Any]


@dataclass(frozen=True)
class ChannelPlan:
    """A critical channel: `probe` is the gated action whose success proves it."""

    id: str
    probe: str
    fresh_for: timedelta
    fallback: str
    secret: str | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Health:
    state: Literal["fresh", "failing", "stale", "closed"]
    proved_at: datetime | None
    tried_at: datetime | None
    failures: int
    cause: str | None


@dataclass(frozen=True)
class Reading(Generic[T]):
    value: T
    changed: bool
    bytes: int


@dataclass(frozen=True)
class Offered:
    """A card that the plugin offered, and what the owner has made of it."""

    id: str
    is_on: bool
    payload: Mapping[str, Any]


@dataclass(frozen=True)
class Notice:
    """Something that the person would want to hear of now. The same `key` is the same news."""

    key: str
    kind: Literal["brief", "question", "alarm"]
    # Fit for a lock screen: nothing that the person wrote or would call private.
    summary: str
    # Called only if the person chose to be sent content.
    detail: Callable[[], str]
    path: str = "/"


@dataclass(frozen=True)
class Effect:
    """Something done outside that can't be taken back. The same `key` is the same effect."""

    action: str
    resource: str
    key: str
    # For the inbox, should the outcome be unknown. It outlasts the plugin's own content, so nothing private.
    summary: str
    # The refusals that prove that nothing happened. Any other leaves the outcome unknown.
    harmless: tuple[str, ...] = ()


@dataclass(frozen=True)
class Outcome:
    state: Literal["started", "succeeded", "failed", "unknown"]
    result: str | None
    # It was unknown, and the owner said how it ended. That is no leave to do it again.
    is_settled: bool


@dataclass(frozen=True)
class Ran:
    status: int
    output: str
    errors: str  # the end of them


class Desk(Protocol):
    """One transaction. Whatever is done at it is committed together, or not at all."""

    def call(self, operation: Endpoint[P, R], /, *args: P.args, **fields: P.kwargs) -> R:
        """As `Host.call`, for commands and queries."""

    def note(self, note: Note) -> int:
        """Gives the event's number."""

    def events(self, subject: str, after: int) -> list[tuple[int, str]]:
        """The numbers and types of the plugin's events about a subject."""

    def is_forgotten(self, subject: str) -> bool: ...

    def undoable(self) -> AbstractContextManager[None]:
        """A Refusal from within undoes what was done within, and no more."""

    def without_secrets(self, text: str) -> str: ...


class Host(Protocol):
    @property
    def settings(self) -> Mapping[str, Any]:
        """The plugin's table of config.toml, with the manifest's defaults."""

    def change_settings(self, values: Mapping[str, str | int]) -> None:
        """Write these into that table, for the whole household. Only while serving the administrator themselves."""

    @property
    def zone(self) -> str:
        """The person's time zone."""

    def translate(self, text: str) -> str:
        """A message in the language that the person chose, for text that no template shows. English by default."""

    def now(self) -> datetime: ...

    def new_id(self, prefix: str) -> str: ...

    def is_stopped(self) -> bool: ...

    def resumed_at(self) -> datetime | None:
        """When a Stop last ended, if that was recent."""

    def revision(self) -> int:
        """Grows with every event of this person's. While it stands still, only time has passed."""

    def link(self, path: str) -> str | None:
        """The full address of a page, or None while no daemon serves it."""

    @property
    def caller(self) -> str:
        """The principal who is being served. In a job, the plugin itself."""

    @property
    def serves_a_person(self) -> bool: ...

    @property
    def serves_the_owner(self) -> bool: ...

    def caller_may(self, action: str, resource: str) -> bool: ...

    @property
    def is_administrator(self) -> bool:
        """Whether the machine is this person's to act on."""

    def check_may_read_files(self) -> None:
        """Refuse unless this person may name files of the machine. A member may not, and `compute` holds them to it."""

    def together(self, work: Callable[[Desk], T]) -> T:
        """`work` holds the person's writer, so it must be quick and use nothing but the desk."""

    def call(self, operation: Endpoint[P, R], /, *args: P.args, **fields: P.kwargs) -> R:
        """One of the kernel's operations, under the card's permissions. The answer is as JSON would give it."""

    def relay(self, operation: Endpoint[P, R], /, *args: P.args, **fields: P.kwargs) -> R:
        """The same in the caller's name and under their grants, for the operations in the manifest's `relays`."""

    def offer(self, key: str, card: Card, payload: Mapping[str, object] | None = None) -> None:
        """Put a card to the owner. One with the same key is never put twice."""

    def offered(self, key: str) -> Offered | None: ...

    def notices(self) -> list[Notice]:
        """What matters now, from the inbox and each plugin that is on. The card must grant `notice.view`.

        The plugin's own effects and channels are left out, so that failing to tell is not more to tell.
        """

    def kept(self, make: Callable[[], T]) -> T:
        """What `make` gave, kept in memory for this person. It goes when anything is forgotten."""

    def record(self, *notes: Note) -> None:
        """Append these events together, durably."""

    def events(
        self, after: int = 0, subject: str | None = None, newest: int | None = None, oldest: int | None = None
    ) -> list[Recorded]:
        """The plugin's own events, oldest first."""

    def content(self, seq: int) -> bytes | None:
        """The content of one of the plugin's events, or None once it is forgotten."""

    def forget(self, subject: str, *made: str) -> None:
        """Erase a subject's content, secret and cache, and close its channel. Only while serving the owner.

        `made` are tasks and requests of the plugin's own, which go with it.
        """

    def cache(self, subject: str | None = None) -> Path:
        """A disposable folder. A subject's goes when it is forgotten; the shared one, when anything is."""

    def exclusive(self, name: str) -> AbstractContextManager[object]:
        """A lock that all of this plugin's work for this person shares."""

    def compute(self, seconds: float, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Call a module-level function in a process of its own, which the time limit or a Stop ends."""

    def open_channel(
        self, plan: ChannelPlan, probe: Callable[[], Reading[T]], notes: Callable[[T], Sequence[Note]]
    ) -> Reading[T]:
        """Read through the gate; only if that works, open the channel and record the notes, in one commit."""

    def open_unproved_channel(self, plan: ChannelPlan, *notes: Note) -> None:
        """For a channel whose proof comes later, such as a person's tap. It is stale until a `read` works."""

    def perform(self, effect: Effect, act: Callable[[], object], notes: Callable[[str], Sequence[Note]]) -> None:
        """Pass the gate, record the intent, call `act` once and record the outcome. A Refusal is raised again.

        `notes` is given the effect's id, and what it gives is committed with the intent.
        """

    def outcome(self, effect: str) -> Outcome:
        """Where one of the plugin's effects stands."""

    def read(self, channel: str, probe: Callable[[], Reading[T]]) -> Reading[T]:
        """Pass the gate, call `probe` and leave one event. A Refusal from it counts against the channel."""

    def reads(self, channel: str, newest: int) -> list[Recorded]: ...

    def health(self, channel: str) -> Health: ...

    def secret(self, channel: str) -> str: ...

    def vault_fault(self) -> Refusal | None:
        """Why no secret can be read just now."""


class ProgramHost(Host, Protocol):
    """A `Host` for a plugin that runs programs or drives work in the background. Every plugin is handed one."""

    def check_may_start_processes(self) -> None: ...

    def check_holds_no_secret(self, content: object) -> None: ...

    def in_background(self, key: str, work: "Callable[[ProgramHost], None]") -> None:
        """As the plugin itself, one at a time for a key. Asking meanwhile has it run once more afterwards."""

    def scripts_of(self, run: Sequence[str], folder: str) -> dict[str, str]:
        """The digest of each file that says what a command does."""

    def run_program(
        self, id: str, run: Sequence[str], folder: str, seconds: float, given: str, variables: Mapping[str, str]
    ) -> Ran:
        """Under the card's `effect.program`. In a variable, {{NAME}} is a secret that the plugin never sees."""

    def end_program(self, id: str) -> None: ...

    def post(self, url: str, headers: Mapping[str, str], body: str, seconds: float) -> tuple[int, str]:
        """Under the card's `effect.service`, with secrets in headers likewise. Gives the status and the body."""

    def compute_warm(
        self, folder: str, confined: bool, seconds: float, function: Callable[..., Any], *args: Any
    ) -> Any:
        """As `compute`, in a process that is kept for the next call, and with JSON as the answer.

        A confined one can read `folder`, and neither write, connect nor start anything.
        """
