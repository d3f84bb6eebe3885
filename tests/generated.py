"""The files that are made from the code. `make generated` writes them."""

import json
from pathlib import Path

import click
from pydantic import create_model
from pydantic.json_schema import models_json_schema

from nervous.api.openapi import openapi
from nervous.app.core.plugin_registry import PluginRegistry
from nervous.app.registry import OPERATIONS
from nervous.cli.main import nervous
from nervous.kernel import fold
from nervous.kernel.header import Header

ROOT = Path(__file__).parents[1]
DIALECT = {"$schema": "https://json-schema.org/draft/2020-12/schema"}


def command_help(command, context):
    yield f"## {context.command_path}\n\n```text\n{command.get_help(context)}\n```\n"
    for name in command.list_commands(context) if isinstance(command, click.Group) else ():
        inner = command.get_command(context, name)
        yield from command_help(inner, click.Context(inner, context, name))


def cli_reference():
    context = click.Context(nervous, info_name="nervous", terminal_width=110)
    introduction = (ROOT / "docs/cli.md").read_text().partition("## nervous\n")[0]
    return introduction + "\n".join(command_help(nervous, context))


def header_schema():
    fields = {name: (kind, ...) for name, kind in Header.__annotations__.items()}
    return DIALECT | create_model("Header", **fields).model_json_schema() | {"additionalProperties": False}


def events_schema():
    kinds = fold.EVENT_TYPES
    references, shared = models_json_schema([(kind, "serialization") for kind in kinds.values()])
    description = "The `data` of each kernel event, under its `type`."
    by_type = {name: references[kind, "serialization"] for name, kind in kinds.items()}
    return DIALECT | {"description": description, "properties": by_type} | shared


def files():
    plugins = PluginRegistry.installed()
    as_json = {
        "contracts/openapi.json": openapi(list(OPERATIONS.values())),
        "contracts/header.schema.json": header_schema(),
        "contracts/events.schema.json": events_schema(),
        "docs/plugins.openapi.json": openapi(
            [op for name in plugins.manifests for op in plugins.load(name).operations]
        ),
    }
    return {"docs/cli.md": cli_reference()} | {
        name: json.dumps(value, indent=1) + "\n" for name, value in as_json.items()
    }


if __name__ == "__main__":
    for name, text in files().items():
        (ROOT / name).write_text(text)
