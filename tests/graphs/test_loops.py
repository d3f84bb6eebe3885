import json
import re
import tomllib
from pathlib import Path

import pytest

from tests.support.graphs import node, sending

EXAMPLES = Path(__file__).parents[2] / "examples" / "loops"
CODE = """
def judge(given):
    dossier = given["inputs"]["dossier"]
    return {"goal_version": dossier["goal_version"], "surviving": dossier["hypotheses"]}
def produce(given): return "good" if given["feedback"] else "bad"
def works(given): return given["inputs"]["expand"]["work"]
def builds(given): return "yes"
def echo(given): return given["inputs"]["expand"]["inputs"]["cause"]
def broken(given): raise OSError
"""


def step(name):
    return {"kind": "function", "function": f"f.py:{name}"}


@pytest.fixture
def example(start, tmp_path):
    def begin(name, program=lambda text: text, graph=lambda text: text, **more):
        (tmp_path / "shipping.py").write_text(program((EXAMPLES / "shipping.py").read_text()))
        nodes = tomllib.loads(graph((EXAMPLES / name).read_text()))["nodes"]
        return start(nodes | more, files={"steps.py": (EXAMPLES / "steps.py").read_text()})

    return begin


def test_the_example_finds_the_planted_fault_and_its_certificate_is_the_gate(world, example):
    run = example("find_the_fault.toml", send=sending("diagnose"))
    assert run.sent == []
    first = run.answer("revise", note="hypothesis: the scales\ngoal: Find it, and mind the scales")["what you confirm"]
    assert (first["verdict"], first["leading"], first["action"]) == ("pass", "rounding", "mend_the_rounding")
    second = run.answer()["what you confirm"]
    assert (second["goal_version"], second["goal"], "the scales" in second["support"]) == (
        2,
        "Find it, and mind the scales",
        True,
    )
    assert len(run.sent) == 1
    assert world.owner("graph.certificates", id=run.id)["diagnose"]["decision"] == "confirmed"


def test_the_example_follows_the_evidence_to_another_fault(example):
    def another(text):
        return text.replace("grams // 1000 + 1", "-(-grams // 1000)").replace("4 * (", "8 * (")

    assert example("find_the_fault.toml", another).answer()["what you confirm"]["leading"] == "surcharge"


def test_model_judges_see_nothing_of_each_other_and_a_score_is_rejected(example, model):
    def reply(request):
        report = {"goal_version": 1, "surviving": ["rounding", "surcharge", "zone", "unknown"]}
        report["contradictions"] = [f"Known only to {request['model']}"]
        was_sent_back = "fault" in request["messages"][0]["content"].split('"feedback"')[-1][:20]
        return json.dumps(report if was_sent_back else report | {"score": 9})

    model.reply = reply
    run = example("model_judges.toml", graph=lambda text: re.sub(r"http://127.0.0.1:\d+", model.url, text))
    shown = run.answer()["what you confirm"]
    assert ("entropy" in shown, len(shown["dissent"]), run.by_node("failures")["diagnose/judge 1"] > 0) == (
        False,
        2,
        True,
    )
    assert "Known only" not in json.dumps(model.requests)


def test_failed_work_is_reworked_and_tested_afresh_despite_a_broken_test(start):
    tests = {
        "works": {"step": step("works"), "covers": {"it works": "good"}},
        "builds": {"step": step("builds"), "covers": {"it builds": "yes"}},
        "broken": {"step": step("broken"), "covers": {"it builds": "yes"}},
    }
    loop = node(
        "loop",
        hypotheses={"fine": 1},
        judges=[step("judge")] * 2,
        labour=step("produce"),
        tests=tests,
        criteria=["it works", "it builds"],
    )
    shown = start({"make": loop}, CODE).answer()["what you confirm"]
    assert (shown["verdict"], shown["cycles"], shown["evidence"][0]["outcome"]) == ("pass", 2, "good")
    assert any("share a model" in flag for flag in shown["flags"])


def test_likelihoods_are_calibrated_from_the_causes_that_the_owner_named(world, start):
    tests = {"echo": {"step": step("echo"), "covers": {"seen": "a"}}}
    loop = node(
        "loop", "cause", hypotheses={"a": 1, "b": 1}, judges=[step("judge")] * 2, tests=tests, criteria=["seen"]
    )
    for cause in "aab":
        run = start({"cause": node("data", value=cause), "why": loop}, CODE)
        run.answer(note=f"cause: {cause}")
        run.show()
    assert world.owner("graph.calibrate", loop="why", fewest=2) == {"echo": {"a": {"a": 0.75, "b": 0.25}}}


@pytest.mark.parametrize(("lineage", "runs"), [({"lineage": "the build"}, 0), ({}, 1)])
def test_only_a_declared_lineage_is_taken_over_from_an_earlier_loop(start, lineage, runs):
    tests = {"builds": {"step": step("builds"), "covers": {"it builds": "yes"}} | lineage}
    spec = {"hypotheses": {"fine": 1}, "judges": [step("judge")] * 2, "tests": tests, "criteria": ["it builds"]}
    run = start({"one": node("loop", **spec), "two": node("loop", "one", **spec)}, CODE)
    run.answer()
    assert (run.answer()["what you confirm"]["verdict"], run.by_node("done")["two/test builds"]) == ("pass", runs)
