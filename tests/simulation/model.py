"""What the observer believes about the household. It is plain data, so that a copy can stand for a backup."""

from dataclasses import dataclass, field

MINUTE = 60
HOUR = 60 * MINUTE
DAY = 24 * HOUR

OWNER, TERMINAL, PHONE, DESTINATION = "owner", "terminal", "phone", "destination"


@dataclass
class Actor:
    """A reader of answers: an owner, the terminal, an assistant, or a server that the daemon writes to."""

    person: str
    name: str
    token: str | None = None
    id: str | None = None

    def __str__(self):
        return f"{self.person}'s {self.name}"


@dataclass
class Person:
    name: str
    id: str
    passphrase: str
    recovery_code: str
    owner: Actor
    terminal: Actor | None = None
    assistants: list[Actor] = field(default_factory=list)
    is_stopped: bool = False
    forgotten: set[str] = field(default_factory=set)
    features: dict[type, object] = field(default_factory=dict)

    @property
    def actors(self):
        return [self.owner, *filter(None, [self.terminal]), *self.assistants]

    def assistant(self, name):
        return next((each for each in self.assistants if each.name == name), None)

    def of(self, kind):
        """A feature's own part of the model."""
        if kind not in self.features:
            self.features[kind] = kind()
        return self.features[kind]


@dataclass
class Marker:
    """A word that occurs nowhere else, and who may read it. With no `readers`, all of that person's actors may."""

    person: str
    what: str
    readers: set[str] | None
    is_secret: bool = False
