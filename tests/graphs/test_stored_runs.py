"""A stored run reuses a node's result only while the node's definition has the digest that was stored with it."""

from nervous.plugins.graphs.definition import loader

GRAPH = """
goal = "A goal"

[nodes.loop]
kind = "loop"
hypotheses = { fine = 1 }
lambda = 0.5
judges = [{ kind = "function" }, { kind = "agent", agent = "claude-code" }]
tests.works = { step = { kind = "function" }, cost = 2 }

[nodes.send]
kind = "command"
run = ["send"]
needs = ["loop"]
"""


def test_the_digests_of_definitions_do_not_change():
    """Renaming a field, or rewording the judges' schema or prompt, would make stored runs repeat finished steps."""
    assert loader.load("g.toml", lambda name: GRAPH).definitions == {
        "loop/charter": "5a40f8a1ee801574d4b38acc",
        "loop/dossier": "534f7fbb29e966ad99e24da1",
        "loop/judge 1": "bd0f1baffb18a08b44a2891d",
        "loop/judge 2": "b08c07a53eaffb29de750e3d",
        "loop/expand": "657fd11b5fcdc4b876f64b58",
        "loop/test works": "3eb2e3ffd75230b2e15b1c64",
        "loop/contract": "19727707d4ee8482aba08259",
        "loop/certificate": "51a086d39024e1e49ef889db",
        "loop/decide": "aaf9b07b56c21d1a1a312ed4",
        "loop": "aa9ec296ea968cad221a2a51",
        "send": "7d58f29aa084bc6ebd8451e9",
    }
