"""The manual's Python examples run, top to bottom on each page, and its links lead somewhere."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
_EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
_CODE = re.compile(r"^```.*?^```|`[^`\n]*`", re.MULTILINE | re.DOTALL)
_LINK = re.compile(r"\]\((?!\w+:)([^)\s]+)\)")


def _name(page):
    return page.name


def _read(page):
    return page.read_text("utf-8")


@pytest.mark.parametrize("page", [p for p in PAGES if _EXAMPLE.search(_read(p))], ids=_name)
def test_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, names = _read(page), {"__name__": "example"}
    for example in _EXAMPLE.finditer(text):
        above = "\n" * text.count("\n", 0, example.start(1))  # so that a traceback names the line
        exec(compile(above + example[1], page, "exec"), names)


def _anchors(page):
    headings = re.findall(r"^#+ (.*)", _read(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=_name)
def test_links(page):
    for link in _LINK.findall(_CODE.sub("", _read(page))):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in _anchors(target), link
