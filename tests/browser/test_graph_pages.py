import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.world import PASSPHRASE

pytestmark = pytest.mark.long

EXAMPLES = Path(__file__).parents[2] / "examples" / "graphs"


def test_a_run_is_drawn_confirmed_and_traced(signed_in, machine, look, tmp_path):
    page = signed_in
    folder = shutil.copytree(EXAMPLES, tmp_path / "examples")
    id = machine.json("graph", "run", folder / "report.toml", owner=True)["id"]
    page.goto(f"{machine.url}/graph/runs")
    page.get_by_role("link", name="Report how long").click()
    expect(page.get_by_role("row", name="approve asking")).to_be_visible()
    look("graph")
    page.get_by_role("link", name="Go to the inbox").click()
    expect(page.get_by_text("hub.toml: ")).to_be_visible()
    look("graph-question")
    page.get_by_role("button", name="Approve").click()
    page.goto(f"{machine.url}/graph/run?id={id}")
    expect(page.get_by_role("heading", name="Result of send")).to_be_visible(timeout=30_000)
    page.get_by_role("cell").get_by_role("link", name="draft").click()
    page.get_by_role("link", name="All that it came from").click()
    expect(page.get_by_text("count[0] #1")).to_be_visible()


@pytest.mark.parametrize("locale", ["zh-CN"])
def test_a_run_is_shown_in_chinese(page, machine, look, tmp_path):
    folder = shutil.copytree(EXAMPLES, tmp_path / "examples")
    machine.init()
    id = machine.json("graph", "run", folder / "report.toml", owner=True)["id"]
    page.goto(machine.url)
    page.locator("input[name=passphrase]").fill(PASSPHRASE)
    page.keyboard.press("Enter")
    page.get_by_role("link", name="设置").first.wait_for()
    page.goto(f"{machine.url}/graph/run?id={id}&trace=draft")
    expect(page.get_by_role("row", name="approve 等你答复")).to_be_visible()
    expect(page.get_by_text("approve 在等你答复")).to_be_visible()
    look("zh-graph")
