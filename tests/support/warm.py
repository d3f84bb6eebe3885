"""Does, once, the slow start-up work that every forked `nervous` would repeat."""

import importlib

from nervous.app.registry import OPERATIONS
from nervous.kernel.fold import EVENT_TYPES

for module in (
    "nervous.cli.main",
    "nervous.daemon.serve",
    "nervous.daemon.in_process",
    "nervous.client",
    "keyring",
    "httpx",
    "pytest",
):
    importlib.import_module(module)
for model in [*EVENT_TYPES.values(), *(operation.request for operation in OPERATIONS.values())]:
    model.model_rebuild()
