import json
import subprocess

import pytest

from tests.support.story import Story
from tests.support.tasks import import_text
from tests.support.world import World
from tools import ROOT

VECTORS = ROOT / "contracts/vectors"


def replayed(program, paths):
    done = subprocess.run([program("node"), ROOT / "conformance/replay/replay.mjs", *paths], capture_output=True)
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_it_refuses_what_the_vectors_say(program):
    broken = json.loads((VECTORS / "broken.json").read_text())
    refusals = replayed(program, [VECTORS / "broken" / name for name in broken])
    assert [{"code": each["code"], "event": each["event"]} for each in refusals] == list(broken.values())


def history(folder, seed):
    """Random use with plugins' events. Every fourth is moved to another home half way."""
    with World(folder / "first") as world:
        world.owner("inbox.approve", id="ranking")
        Story(world).play_many(90, seed)
        world.owner("system.resume")
        world.terminal("ranking.next")
        if seed % 10 == 0:
            import_text(world, "给奶奶打电话 id:1\nКупить хлеб dep:1")
        path, state = world.export(folder / "b.zip"), world.terminal("ledger.state")
    if seed % 4:
        return path, state
    with World(folder / "second", bundle=path) as moved:
        moved.owner("system.resume")
        Story(moved, "newcomer").play_many(30, seed + 1)
        return moved.export(path), moved.terminal("ledger.state")


@pytest.mark.parametrize(
    "seeds", [range(4), *(pytest.param(range(n, n + 50), marks=pytest.mark.long) for n in range(4, 204, 50))], ids=str
)
def test_it_reaches_our_state_on_generated_histories(program, tmp_path, seeds):
    paths, states = zip(*(history(tmp_path / str(seed), seed) for seed in seeds), strict=True)
    assert replayed(program, paths) == list(states)
    assert any(state["forgotten"] for state in states)
