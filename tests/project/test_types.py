"""Mistakes that cross from an operation to its callers are caught before anything runs."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from nervous.app.core.plugin_registry import PluginRegistry
from nervous.app.registry import OPERATIONS
from tools import ROOT


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new, 1))


def errors_of_mypy(checkout):
    environment = os.environ | {"PYTHONPATH": str(checkout)}
    command = [sys.executable, "-m", "mypy", "--strict", "--package", "nervous"]
    return subprocess.run(command, cwd=checkout, env=environment, capture_output=True, text=True).stdout


@pytest.mark.long
def test_mypy_fails_at_the_line_that_an_edit_breaks(tmp_path):
    for folder in ("nervous", "tools"):
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    tasks = tmp_path / "nervous/app/features/tasks"

    edit(tmp_path / "nervous/cli/tasks.py", "core_api.task_cancel", "core_api.task_cancle")
    edit(tasks / "changes.py", "    is_held_by_a_person: bool", "    has_a_human_holder: bool")
    edit(tasks / "changes.py", "is_held_by_a_person=", "has_a_human_holder=")
    edit(tasks / "commands.py", '@Command.declare("task.tick"', '@Query.declare("task.tick"')
    edit(tasks / "commands.py", "operation_kinds import Command,", "operation_kinds import Query, Command,")
    errors = errors_of_mypy(tmp_path)

    assert re.search(r"^nervous/cli/tasks.py.*task_cancle", errors, re.MULTILINE), errors
    assert re.search(r"^nervous/plugins/ranking/.*is_held_by_a_person", errors, re.MULTILINE), errors
    assert re.search(r"^nervous/app/features/tasks/commands.py.*OperationContext\[Snapshot\]", errors, re.MULTILINE), (
        errors
    )


def test_every_operation_that_a_template_or_a_page_names_exists():
    plugins = [PluginRegistry.bundled().load(name) for name in PluginRegistry.bundled().manifests]
    known = {*OPERATIONS, *(operation.name for plugin in plugins for operation in plugin.operations)}
    templates = "".join(path.read_text() for path in ROOT.glob("nervous/**/*.html"))
    named = set(
        re.findall(r'(?:/do/|undo_with="|\b(?:form|button|typed)\((?:[^\n]*?, )??")([a-z]+\.[a-z_]+)"', templates)
    )
    named |= {page.operation for plugin in plugins for page in plugin.pages}
    assert len(named) > 50
    assert named - known == set()
