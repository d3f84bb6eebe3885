"""Tasks and task lists for the tests of ranking and importing."""

import base64
import json
import uuid
from datetime import UTC, datetime, timedelta

from nervous.plugins.ranking.order.item import Item

NOW = datetime(2026, 6, 9, 10, tzinfo=UTC)  # a Tuesday


def after(**span):
    return (NOW + timedelta(**span)).timestamp()


def item(id, **fields):
    return Item(id, id, **{"entered": NOW.timestamp()} | fields)


def import_text(world, text, name="todo.txt", **more):
    return world.terminal("ranking.import", file=base64.b64encode(text.encode()).decode(), file_name=name, **more)


def taskwarrior_export(rng, count, now):
    """Invented tasks that use every term of the urgency."""

    def stamp(first_day, last_day):
        return f"{now + timedelta(days=rng.uniform(first_day, last_day)):%Y%m%dT%H%M%SZ}"

    tasks = []
    for number in range(count):
        sometimes = {
            "due": stamp(-10, 20),
            "scheduled": stamp(-5, 5),
            "wait": stamp(-5, 5),
            "start": stamp(-2, -1),
            "priority": rng.choice("HML"),
            "project": "home",
            "tags": rng.sample(["next", "money", "shop", "fun"], rng.randint(1, 4)),
            "depends": [each["uuid"] for each in rng.sample(tasks, min(len(tasks), 2))],
            "annotations": [{"entry": stamp(-n - 2, -n - 1), "description": "Note"} for n in range(rng.randint(1, 4))],
        }
        task = {"uuid": str(uuid.UUID(int=rng.getrandbits(128), version=4)), "description": f"Task {number}"}
        task |= {"entry": stamp(-500, -6), "status": "pending"}
        task |= {name: value for name, value in sometimes.items() if value and rng.random() < 0.35}
        if rng.random() < 0.1:
            task |= {"status": "completed", "end": stamp(-1, 0)}
        tasks.append(task)
    return json.dumps(tasks)
