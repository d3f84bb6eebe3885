import json
import os

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.long


def test_the_page_tells_an_unproved_gate_from_one_that_is_off(signed_in, machine, look, tmp_path):
    page, settings = signed_in, tmp_path / "user/.claude/settings.json"
    machine.json("connect", "claude-code", owner=True, HOME=str(tmp_path / "user"), PATH=os.defpath)
    (machine.home / "connections/claude-code/proof.json").unlink()
    page.reload()
    expect(page.get_by_text("claude-code is not proved to be gated.")).to_be_visible()
    look("unproved-gate")

    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"disableAllHooks": True}))
    page.reload()
    expect(page.get_by_text("claude-code is not gated, so Stop doesn’t reach it.")).to_be_visible()
