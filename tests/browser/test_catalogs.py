"""The catalogs keep step with the templates and the sentences in the code."""

import ast
import re
import time
from functools import cache
from pathlib import Path

import jinja2
import pytest
from babel.messages import pofile
from jinja2.ext import extract_from_ast

import nervous
from nervous.app.registry import EVENTS
from nervous.kernel.fold import EVENT_TYPES
from nervous.web.languages import Language, preferred_locale

ROOT = Path(nervous.__file__).parent
CORE = ROOT / "web"
PLUGINS = sorted(each.parent for each in ROOT.glob("plugins/*/locale"))
each_catalog = pytest.mark.parametrize("folder", [CORE, *PLUGINS], ids=lambda folder: folder.name)


def first(forms):
    return forms if isinstance(forms, str) else forms[0]


@cache
def entries(folder):
    with (folder / "locale" / "zh_CN.po").open("rb") as file:
        return {first(each.id): first(each.string) for each in pofile.read_po(file) if each.id}


def template_messages(folder):
    environment = jinja2.Environment(extensions=["jinja2.ext.i18n"], lstrip_blocks=True)
    environment.policies["ext.i18n.trimmed"] = True
    environment.install_null_translations(newstyle=True)
    trees = (environment.parse(path.read_text()) for path in folder.glob("templates/*.html"))
    return {first(message) for tree in trees for _, _, message in extract_from_ast(tree)}


def words_in_the_code(folder):
    paths = set(ROOT.rglob("*.py")) - set(ROOT.glob("plugins/**/*.py")) if folder == CORE else folder.rglob("*.py")
    nodes = (node for path in paths for node in ast.walk(ast.parse(path.read_text())))
    strings = [node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)]
    return "\n".join([*strings, *(path.read_text() for path in folder.glob("manifest.toml"))])


def is_in(code, words):
    """Whole, or put together from two strings; a counted noun gets its "s" at run time."""

    def has(part):
        return (part.strip(" .,:;?“”()").removesuffix("s")) in code

    return any(has(words[:cut]) and has(words[cut:]) for cut in [0, *(gap.start() for gap in re.finditer(" ", words))])


@pytest.fixture(scope="module")
def translate():
    return Language("zh_CN", [(each.name, each) for each in PLUGINS]).sentences.translate


@each_catalog
def test_every_template_message_has_an_entry(folder):
    assert template_messages(folder) - entries(folder).keys() - entries(CORE).keys() == set()


@each_catalog
def test_every_entry_keeps_its_placeholders_and_markup(folder):
    kept = re.compile(r'%\(\w+\)s|\{\w+\}|<[^>]+>|[%"]')
    for english, chinese in entries(folder).items():
        assert chinese and sorted(kept.findall(chinese)) == sorted(kept.findall(english)), english


@each_catalog
def test_no_entry_is_stale(folder):
    code, others = words_in_the_code(folder), entries(folder).keys() - template_messages(folder)
    assert [each for each in others if not all(is_in(code, part) for part in re.split(r"\{\w+\}", each))] == []


def test_every_line_of_the_activity_page_has_an_entry():
    lines = {*EVENTS.values(), *(kind.__doc__ for kind in EVENT_TYPES.values())}
    assert lines - entries(CORE).keys() == set()


@pytest.mark.parametrize(
    ("english", "chinese"),
    [
        ("2 conflicts, going by the copy uploaded 3 hours ago", "2 处冲突（根据3小时前上传的副本）"),
        (
            "Home: The calendar's server can't be reached. Upload a newer copy.",
            "Home：连不上日历服务器。 请上传新副本。",
        ),
        ("Must “Settings” wait for “Yes. No {other}”?", "“Settings”必须等“Yes. No {other}”吗？"),
        ("hard deadline Fri 1 Jan 17:00; due 8.8, age 0.1", "硬性期限 周五 1月1日 17:00，期限 8.8，存在时长 0.1"),
        ("Nobody wrote this, or that. Ask them.", "Nobody wrote this, or that. 请联系管理员。"),
    ],
)
def test_a_finished_sentence_is_translated_around_the_text_it_quotes(translate, english, chinese):
    assert translate(english) == chinese


@pytest.mark.parametrize("piece", ["a. ", "a: ", "“", "(", ", ", "a: b. "])
def test_awkward_text_takes_little_time(translate, piece):
    began = time.process_time()
    translate(piece * (2_000 // len(piece)))
    assert time.process_time() - began < 1


@pytest.mark.parametrize(
    ("header", "locale"),
    [("", "en_GB"), ("en-US,en;q=0.9", "en_US"), ("de,en;q=0.5,zh-Hans;q=0.8", "zh_CN"), ("zh;q=0,fr;q=x", "en_GB")],
)
def test_the_browser_gets_the_language_it_likes_best(header, locale):
    assert preferred_locale(header) == locale
