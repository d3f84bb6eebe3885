import sys

import pytest

from nervous.app.core import forgetting
from tests.support.world import files_holding


def test_the_next_start_clears_a_shared_cache_that_a_crash_kept_a_forget_from_clearing(world, monkeypatch):
    shared = world.person.ledger.caches / "ranking" / forgetting.SHARED_CACHE

    def cache(text):
        shared.mkdir(parents=True, exist_ok=True)
        (shared / "order").write_text(text)

    task = world.owner("task.add", title="Feed the okapi")["id"]
    cache("Feed the okapi")
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(forgetting, "finish_erasing", lambda *_: sys.exit())
        world.owner("content.forget", id=task)
    world.restart()
    assert files_holding(shared.parent, "okapi") == []

    cache("Water the fern")
    world.restart()
    assert files_holding(shared.parent, "fern") == ["order"]
