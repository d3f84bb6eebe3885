import sys

import tomlkit

from nervous.plugins.graphs.definition import analysis, loader
from tests.support.work import inbox


def toml(nodes, **top):
    return tomlkit.dumps({"goal": "A goal", **top, "nodes": nodes})


def node(kind, *needs, **fields):
    return {"kind": kind, "needs": list(needs), **fields}


def python(code, *needs, **fields):
    """A command, to which `given` is its input and `say(x)` prints JSON."""
    start = "import json, os, sys, time; given = json.load(sys.stdin); say = lambda x: print(json.dumps(x))\n"
    return node("command", *needs, run=[sys.executable, "-S", "-c", start + code], **{"effect": "none"} | fields)


def sending(*needs, then="", **fields):
    return python(
        f"print(given['inputs'], file=open('sent', 'a'), flush=True); {then}", *needs, effect="send", **fields
    )


def checked(nodes, files=None, **top):
    return analysis.report(loader.load("g.toml", ({"g.toml": toml(nodes, **top)} | (files or {})).__getitem__))


class Running:
    def __init__(self, world, folder, nodes, code="", files=None, **top):
        self.world, self.folder, self._files = world, folder, {"f.py": code} | (files or {})
        self.id = world.owner("graph.run", **self.version(nodes, **top))["id"]

    def version(self, nodes, **top):
        return {"name": "g.toml", "folder": str(self.folder), "files": self._files | {"g.toml": toml(nodes, **top)}}

    def show(self, **asked):
        self.world.tick()
        return self.world.owner("graph.show", id=self.id, **asked)

    def of(self, field):
        return {each["name"]: each[field] for each in self.show()["nodes"]}

    def ending(self):
        shown = self.show()
        return shown["state"], shown["reason"]

    def answer(self, how="approve", **fields):
        self.world.tick()
        (question,) = inbox(self.world, "question")
        self.world.owner(f"inbox.{how}", id=question["id"], **fields)
        return question["request"]["details"]

    @property
    def sent(self):
        self.world.tick()
        return (self.folder / "sent").read_text().splitlines() if (self.folder / "sent").exists() else []
