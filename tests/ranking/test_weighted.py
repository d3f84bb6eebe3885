import json
import random
import subprocess
from datetime import UTC, datetime

import pytest

from tests.support.tasks import import_text, taskwarrior_export


def test_weighted_equals_the_real_taskwarrior_from_a_file_and_after_an_import(program, machine, world, tmp_path):
    (tmp_path / "taskrc").write_text(f"data.location={tmp_path}/task\nconfirmation=no\nverbose=nothing\n")
    (tmp_path / "task").mkdir()
    task, now = [program("task"), f"rc:{tmp_path}/taskrc"], datetime.now(UTC)
    subprocess.run(
        [*task, "import", "-"],
        input=taskwarrior_export(random.Random(1), 150, now),
        text=True,
        check=True,
        capture_output=True,
    )
    now = datetime.now(UTC)
    export = subprocess.run([*task, "export"], capture_output=True, text=True, check=True).stdout
    (tmp_path / "export.json").write_text(export)
    pending = [each for each in json.loads(export) if each["status"] != "completed"]
    assert len(pending) > 100

    ranked = machine.json("rank", "export.json", "--now", now.isoformat())["weighted"]
    assert {line["id"]: line["score"] for line in ranked} == pytest.approx(
        {t["uuid"]: t["urgency"] for t in pending}, abs=0.01
    )

    world.set_clock(now.isoformat())
    world.sign_in()
    world.owner("inbox.approve", id="ranking")
    assert import_text(world, export, "export.json")["problems"] == []
    live = {line["title"]: line["score"] for line in world.terminal("ranking.orders")["weighted"]}
    assert live == pytest.approx({each["description"]: each["urgency"] for each in pending}, abs=0.01)
