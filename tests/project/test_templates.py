"""A template is loaded only when its page is opened, so this test looks for misspelt names ahead of that."""

import re

from nervous.app.core.plugin_registry import PluginRegistry
from tools import ROOT

PACKAGE = ROOT.resolve() / "nervous"
PLUGINS = PluginRegistry.bundled().manifests
TEMPLATE_NAME = re.compile(r"""["']((?:\w+/)?\w+\.html)["']""")


def exists(name, named_in):
    """The daemon's templates go by their file's name, and a plugin's by PLUGIN/FILE, or by FILE in its own code."""
    plugin, _, file = name.rpartition("/")
    if plugin:
        return plugin in PLUGINS and (PLUGINS[plugin].folder / "templates" / file).exists()
    if named_in.suffix != ".html":
        for manifest in PLUGINS.values():
            if named_in.is_relative_to(manifest.folder):
                return (manifest.folder / "templates" / file).exists()
    return (PACKAGE / "web/templates" / file).exists()


def test_every_template_that_the_source_names_exists():
    sources = [path for path in PACKAGE.rglob("*") if path.suffix in (".py", ".html", ".toml")]
    named = [(name, path) for path in sources for name in TEMPLATE_NAME.findall(path.read_text())]

    assert len(named) > 50
    assert [(name, path) for name, path in named if not exists(name, path)] == []
