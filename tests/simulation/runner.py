"""Draws steps by weight and runs them, one life after another."""

import pkgutil
import shutil
import tempfile
import traceback
from collections import Counter, deque
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from random import Random
from time import perf_counter

from tests.simulation import features
from tests.simulation.features.people import found_household
from tests.simulation.registry import STEPS, BrokenPromise, Skip
from tests.simulation.world import World

STEPS_IN_A_LIFE = 400
_STEPS_SHOWN = 12
_WEIGHT_WHILE_UNREACHED = 15

for module in pkgutil.iter_modules(features.__path__):
    import_module(f"{features.__name__}.{module.name}")


@dataclass
class Failure:
    life: int
    step: int
    message: str
    steps: list[str]
    calls: list[str]
    folder: Path


class Run:
    def __init__(self, seed, favours_rare=False):
        self.seed = seed
        self.favours_rare = favours_rare
        self.steps = sorted(STEPS, key=lambda each: each.name)
        self.counts, self.seconds = Counter(), Counter()
        self.situations = {situation: 0 for each in self.steps for situation in each.reaches}

    def live(self, life, length):
        """Gives the failure that ended the life, if one did. Its folder is then kept."""
        folder = Path(tempfile.mkdtemp(prefix="nervous-simulation-")).resolve()
        world = World(folder, Random(f"{self.seed}/{life}"), self.situations)
        recent, number = deque(maxlen=_STEPS_SHOWN), 0
        try:
            found_household(world)
            for number in range(1, length + 1):
                self._take_a_step(world, number, recent)
            recent.append("the last review")
            world.review()
            world.observer.check_step()
        except Exception as error:
            message = str(error) if isinstance(error, BrokenPromise) else traceback.format_exc()
            return Failure(life, number, message, list(recent), list(world.calls), folder)
        finally:
            world.close()
        shutil.rmtree(folder)
        return None

    def _take_a_step(self, world, number, recent):
        began = perf_counter()
        world.pass_time(1)
        while True:
            (step,) = world.random.choices(self.steps, [self._weight(each) for each in self.steps])
            recent.append(f"{number} {step.name}")
            try:
                step.run(world)
                break
            except Skip:
                recent.pop()
        world.settle()
        world.observer.check_step()
        world.emit("step")
        self.counts[step.name] += 1
        self.seconds[step.name] += perf_counter() - began

    def _weight(self, step):
        if self.favours_rare and not all(self.situations[each] for each in step.reaches):
            return max(step.weight, _WEIGHT_WHILE_UNREACHED)
        return step.weight
