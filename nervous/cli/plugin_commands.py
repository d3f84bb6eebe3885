"""Commands that plugins add, at the top level or inside a built-in group. Each is imported only when it is run."""

from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

import click

from nervous.cli.session import TerminalSession
from nervous.kernel.codes import Code
from nervous.kernel.refusal import Refusal
from nervous.sdk import core_api

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

    from nervous.sdk.manifest import Command, Manifest


def import_command(entry: str) -> click.Command:
    module, _, name = entry.partition(":")
    command: click.Command = getattr(import_module(module), name)
    return command


@cache
def _from_manifests(group: str, *, only_bundled: bool) -> dict[str, tuple["Manifest", "Command"]]:
    from nervous.app.core.plugin_registry import PluginRegistry  # slow to import

    plugins = PluginRegistry.bundled() if only_bundled else PluginRegistry.installed()
    found = {}
    # Bundled plugins come last, so that a third party's command can't take the name of a bundled one.
    for manifest in sorted(plugins.manifests.values(), key=lambda each: each.code is None):
        for words, command in manifest.commands.items():
            *groups, name = words.split()
            if " ".join(groups) == group:
                found[name] = (manifest, command)
    return found


def _check_approved(manifest: "Manifest") -> None:
    card = TerminalSession().call(core_api.card_show, id=manifest.name)
    if not card["is_on"] or card["code"] != manifest.code:
        cause = f"“{manifest.card.title}” is switched off, or has changed."
        raise Refusal(Code.CARD_NOT_APPROVED, cause, f"The owner can run `nervous approve {manifest.name}`.")


class PluginGroup(click.Group):
    """A click group that offers the plugins' commands beside its own."""

    def own_names(self) -> list[str]:
        return list(self.commands)

    def own_command(self, name: str) -> click.Command | None:
        return self.commands.get(name)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(dict.fromkeys([*self.own_names(), *self._plugin_commands(ctx)]))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if own := self.own_command(cmd_name):
            return own
        # Searching the installed packages is slow, and a bundled command would win anyway.
        found = self._plugin_commands(ctx, only_bundled=True).get(cmd_name) or self._plugin_commands(ctx).get(cmd_name)
        if found is None:
            return None
        manifest, command = found
        if manifest.code is not None:  # a third party's command runs its code, so its card must be approved
            if ctx.resilient_parsing:  # Tab was pressed, and nothing may be asked or refused
                return None
            _check_approved(manifest)
        return import_command(command.entry)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        try:
            return super().resolve_command(ctx, args)
        except click.NoSuchCommand as unknown:  # click suggests only among the commands that are already imported
            raise click.NoSuchCommand(unknown.command_name, possibilities=self.list_commands(ctx), ctx=ctx) from None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(self.summaries(ctx).items()))

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list["CompletionItem"]:
        from click.shell_completion import CompletionItem  # slow to import

        commands = [CompletionItem(name, help=summary) for name, summary in self.summaries(ctx, incomplete).items()]
        return commands + click.Command.shell_complete(self, ctx, incomplete)

    def summaries(self, ctx: click.Context, prefix: str = "") -> dict[str, str]:
        """Return each command's help line. A plugin's line comes from its manifest, so none of its code runs."""
        found = {
            name: command.help for name, (_, command) in self._plugin_commands(ctx).items() if name.startswith(prefix)
        }
        for name in self.own_names():
            if name.startswith(prefix) and (own := self.own_command(name)):
                found[name] = own.get_short_help_str(90)
        return found

    def _plugin_commands(
        self, ctx: click.Context, *, only_bundled: bool = False
    ) -> dict[str, tuple["Manifest", "Command"]]:
        group = self.name if ctx.parent else None
        return _from_manifests(group or "", only_bundled=only_bundled)
