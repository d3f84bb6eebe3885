"""How a feature's file declares its steps and its checks."""

from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

EVENTS = {
    "step": "After every step.",
    "tick": "After the daemon has done what was due.",
    "review": "For one person, after a restart and at the end of a life: compare all of the model with the daemon.",
    "stop": "For one person, once their Stop was acknowledged.",
    "restore": "For one person, who has come back from a backup or an export.",
    "resume_after_restore": "For that person, once they have resumed and released what was on hold.",
    "during_jump": "While the clock is wrong.",
    "jump_undone": "Once the clock is right again.",
}


class BrokenPromise(Exception):
    pass


class Skip(Exception):
    """The step doesn't fit the present state. It is not counted, and another is drawn."""


class Step(NamedTuple):
    name: str
    run: Callable
    weight: float
    reaches: tuple[str, ...]


STEPS = []
LISTENERS = defaultdict(list)


def step(weight, reaches=()):
    """`reaches` names the rare situations that the step can report with `world.reached`."""

    def register(function):
        feature = function.__module__.rpartition(".")[2]
        STEPS.append(Step(f"{feature}.{function.__name__}", function, weight, tuple(reaches)))
        return function

    return register


def on(event):
    if event not in EVENTS:
        raise ValueError(f"There is no event {event}. Choose from: {', '.join(EVENTS)}.")

    def register(function):
        LISTENERS[event].append(function)
        return function

    return register


def expect(condition, promise, seen=None):
    if not condition:
        raise BrokenPromise(promise if seen is None else f"{promise}\n  seen: {str(seen)[:1_500]}")
