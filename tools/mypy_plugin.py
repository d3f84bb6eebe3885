"""Regenerates the typed endpoints before mypy reads them, so that changing an operation fails at its callers."""

import subprocess
import sys
from pathlib import Path

from mypy.plugin import Plugin


def plugin(version: str) -> type[Plugin]:
    # If the package can't be imported just now, the endpoints stay as they are and mypy reports the cause.
    command = [sys.executable, "-m", "tools.api_types"]
    subprocess.run(command, cwd=Path(__file__).parents[1], stderr=subprocess.DEVNULL, check=False)
    return Plugin
