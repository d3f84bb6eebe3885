"""Regenerates the typed endpoints before mypy reads them, so that changing an operation fails at its callers."""

import hashlib
import subprocess
import sys
from pathlib import Path

from mypy.plugin import Plugin, ReportConfigContext


class _RecheckEndpoints(Plugin):
    """mypy reads the files' times before it loads a plugin, so its cache would miss what `plugin` has just written."""

    def report_config_data(self, ctx: ReportConfigContext) -> str | None:
        if ctx.id == "nervous.sdk.core_api" or (ctx.id.startswith("nervous.plugins.") and ctx.id.endswith(".api")):
            return hashlib.sha256(Path(ctx.path).read_bytes()).hexdigest()
        return None


def plugin(version: str) -> type[Plugin]:
    # If the package can't be imported just now, the endpoints stay as they are and mypy reports the cause.
    command = [sys.executable, "-m", "tools.api_types"]
    subprocess.run(command, cwd=Path(__file__).parents[1], stderr=subprocess.DEVNULL, check=False)
    return _RecheckEndpoints
