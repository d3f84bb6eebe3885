import math

import networkx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.graphs import checked, node, sending, toml
from tests.support.world import refused

DATA, HUMAN = node("data"), node("human", "a")


def faults(nodes, **more):
    return [(fault.code, fault.path) for fault in checked(nodes, **more).faults]


def test_the_report_names_the_gate_or_the_path_that_avoids_it():
    nodes = {"a": DATA, "ok": HUMAN, "b": node("function", "ok"), "send": sending("b")}
    assert (faults(nodes), checked(nodes).gates) == ([], {"send": "ok"})
    assert faults(nodes | {"b": node("function", "ok", "a")}) == [("ungated", ["a", "b", "send"])]
    two = checked({"a": DATA, "one": HUMAN, "two": HUMAN, "send": sending("one", "two")})
    assert (two.ok, two.gates) == (True, {"send": None})


@pytest.mark.parametrize(
    ("fields", "is_risky"),
    [
        ({"kind": "command", "run": ["ls"]}, True),
        ({"kind": "command", "run": ["ls"], "effect": "none"}, False),
        ({"kind": "agent"}, True),
        ({"kind": "agent", "agent": "codex"}, True),
        ({"kind": "agent", "agent": "claude-code", "tools": ["Bash"]}, True),
        ({"kind": "agent", "agent": "claude-code"}, False),
        ({"kind": "function", "effect": "share"}, True),
    ],
)
def test_which_nodes_count_as_risky(fields, is_risky):
    assert faults({"a": fields}) == [("ungated", ["a"])] * is_risky


@pytest.mark.parametrize(
    ("code", "nodes"),
    [
        ("ungated", {"x": sending({"node": "ok", "on": "reject"})}),
        ("bad_edge", {"x": sending({"node": "ok", "fallback": "b"}), "b": DATA}),
        ("bad_edge", {"x": node("function", {"node": "ok", "optional": True})}),
        ("unknown_node", {"x": node("function", "nobody")}),
        ("deadlock", {"x": node("function", "a", "y"), "y": node("function", "x")}),
        ("deadlock", {"x": node("function", "ok", {"node": "ok", "on": "reject"})}),
        ("unbounded_cycle", {"x": node("function", "a", {"node": "x", "when": {"path": "again"}})}),
        ("unreachable", {"x": node("function", "y"), "y": node("function", "x")}),
        ("risky_cycle", {"x": sending("ok", {"node": "x", "max_rounds": 2})}),
    ],
)
def test_each_kind_of_fault_is_found(code, nodes):
    assert code in dict(faults({"a": DATA, "ok": HUMAN} | nodes))


@settings(max_examples=60, deadline=None, database=None)
@given(
    st.lists(
        st.tuples(st.sampled_from(["function", "human", "send"]), st.sets(st.integers(0, 6))), min_size=1, max_size=7
    )
)
def test_the_proof_agrees_with_walking_every_path(drawn):
    needs = {f"n{n}": [f"n{each}" for each in wanted if each < n] for n, (_, wanted) in enumerate(drawn)}
    kinds = {name: kind for name, (kind, _) in zip(needs, drawn, strict=True)}
    network = networkx.DiGraph(needs).reverse()
    paths = {
        name: [path for entry in needs if not needs[entry] for path in networkx.all_simple_paths(network, entry, name)]
        for name in needs
        if kinds[name] == "send"
    }
    report = checked(
        {name: sending(*needs[name]) if kind == "send" else node(kind, *needs[name]) for name, kind in kinds.items()}
    )
    open_ones = {name for name, ways in paths.items() if any("human" not in map(kinds.get, way) for way in ways)}
    assert {fault.path[-1] for fault in report.faults} == open_ones
    for name, ways in paths.items():
        always = [each for each in ways[0] if kinds[each] == "human" and all(each in way for way in ways)]
        assert report.gates[name] == (always[-1] if always else None)


def test_a_nested_graph_is_checked_and_counts_as_one_layer_like_a_cycle():
    nodes = {
        "a": DATA,
        "x": node("function", "a", {"node": "y", "max_rounds": 2}),
        "y": node("function", "x"),
        "inner": node("graph", "y", file="inner.toml"),
    }
    files = {"inner.toml": toml({"first": DATA, "send": sending("first")})}
    assert checked(nodes, files).layers == [["a"], ["(x ↔ y)"], ["inner"]]
    assert faults(nodes, files=files) == [("ungated", ["a", "x", "y", "inner/first", "inner/send"])]
    with refused("bad_graph"):
        checked(nodes, {"inner.toml": toml({"again": node("graph", file="g.toml")})})


def test_a_chain_has_bottlenecks_and_is_not_worth_a_graph():
    report = checked({"n0": DATA} | {f"n{n}": node("function", f"n{n - 1}") for n in range(1, 5)})
    assert report.algebraic_connectivity == pytest.approx(2 - 2 * math.cos(math.pi / 5), abs=1e-6)
    assert (report.bottlenecks, report.is_worth_it) == (["n2", "n1", "n3"], False)


def test_the_command_needs_no_home_and_names_a_typo(machine, tmp_path):
    (tmp_path / "g.toml").write_text(toml({"a": DATA, 'se"nd': sending("a")}), "utf-8-sig", newline="\r\n")
    done = machine.run("graph", "check", "g.toml")
    assert (done.returncode, 'a → se"nd' in done.stdout, machine.home.exists()) == (1, True, False)
    assert '[["se#34;nd"]]' in machine.run("graph", "check", "g.toml", "--mermaid").stdout
    (tmp_path / "g.toml").write_text(toml({"a": node("data", efect="send")}))
    assert "did you mean effect" in machine.refusal("graph", "check", "g.toml")["cause"]
