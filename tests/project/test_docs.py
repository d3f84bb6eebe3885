import re
from importlib import import_module

import pytest

from nervous.kernel import fold
from nervous.kernel.codes import Code, RefusalCode
from tools import ROOT, generate

PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("contracts/*.md")]


def test_generated_files_match_the_code():
    assert list(generate.out_of_date()) == [], "run `make generated`"


def test_every_refusal_code_and_event_type_is_documented():
    plugins = [
        import_module(f"nervous.plugins.{path.parent.name}.codes") for path in ROOT.glob("nervous/plugins/*/codes.py")
    ]
    codes = [code for kind in RefusalCode.__subclasses__() for code in kind]
    assert plugins
    assert len(set(codes)) == len(codes), "a code is declared twice"
    assert len(codes) > 40
    manual = "".join(page.read_text() for page in PAGES)
    assert [name for name in sorted([*codes, *fold.EVENT_TYPES]) if f"`{name}`" not in manual] == [], (
        "name a code of the daemon in contracts/http.md, and anything else in its page of the manual"
    )


def test_the_http_contract_gives_each_refusal_code_its_status():
    rows = re.findall(r"^\| (\d{3}) \|(.*?)\|", (ROOT / "contracts/http.md").read_text(), re.MULTILINE)
    listed = {name: int(status) for status, names in rows for name in re.findall(r"`(\w+)`", names)}
    declared = {code.value: code.status for code in Code}

    # The contract says that a code which it doesn't list has status 422.
    assert dict.fromkeys(declared, 422) | listed == declared, (
        "give the code the same status in nervous/kernel/codes.py and in the table of contracts/http.md"
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_between_pages_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_pins_name_versions_and_no_places():
    lines = (ROOT / "constraints.txt").read_text().splitlines()
    assert lines
    assert [line for line in lines if not re.fullmatch(r"[\w.-]+==[\w.]+( ; [^/@]+)?", line)] == []
