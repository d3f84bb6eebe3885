from nervous.app.features.growth import cards
from tests.support.work import EVIDENCE, inbox, judge

MANIFEST = """name = "filer"
run = "main.py"
[card]
title = "Filer"
solves = "Receipts."
checks = []
permissions = [{{ action = "{action}", resources = ["main"], says = "Nothing much." }}]
"""


def program_files(code, action="task.view"):
    return {"manifest.toml": MANIFEST.format(action=action), "main.py": code}


def offered(world):
    world.tick()
    return [world.terminal("card.show", id=item["id"]) for item in inbox(world, "card")]


def suggested(world, text):
    for _ in range(3):
        world.terminal("friction.add", text=text)
    return next(card for card in offered(world) if card["occurrences"][0]["text"] == text)


def instance_of(world, id):
    with world.person.ledger.snapshot() as snapshot:
        return cards.find(snapshot, world.household.plugins, id)


def build(world, id, files):
    world.owner("inbox.approve", id=id)
    task, builder = world.terminal("card.show", id=id)["task"], world.assistant("builder")
    fence = builder("task.claim", id=task)["fence"]
    builder("program.deliver", card=id, files=files)
    builder("task.submit", id=task, fence=fence, result="Built.", evidence=[EVIDENCE])
    world.tick()
    judge(world.assistant("reader"), task)
    world.tick()
    return builder
