"""A template is loaded only when its page is opened, so these tests look for misspelt names ahead of that."""

import re

from tools import ROOT

PACKAGE = ROOT / "nervous"
TEMPLATE_NAME = re.compile(r"""["']((?:\w+/)?\w+\.html)["']""")


def template_names():
    """The daemon's templates go by their file's name, and a plugin's by PLUGIN/FILE."""
    own = {path.name for path in PACKAGE.glob("web/templates/*.html")}
    return own | {f"{path.parts[-3]}/{path.name}" for path in PACKAGE.glob("plugins/*/templates/*.html")}


def test_every_template_that_the_source_names_exists():
    known = template_names()
    named = [
        (path.relative_to(PACKAGE), name)
        for path in PACKAGE.rglob("*")
        if path.suffix in (".py", ".html", ".toml")
        for name in TEMPLATE_NAME.findall(path.read_text())
    ]

    assert len(named) > len(known)
    # A plugin's code leaves out the plugin's own name.
    assert [(path, name) for path, name in named if known.isdisjoint([name, f"{path.parts[1]}/{name}"])] == []
