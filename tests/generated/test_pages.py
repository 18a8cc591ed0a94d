import re

import pytest

from tests.generated import pages, plugin_tools
from tests.support.commands import ROOT


@pytest.mark.parametrize("generator", pages.GENERATORS, ids=lambda generator: generator.PAGE)
def test_the_committed_page_is_current(generator, store, admin):
    assert pages.path_of(generator).read_text() == pages.up_to_date(generator, store, admin), "Run scripts/generate"


@pytest.mark.parametrize("page", ["cli", "http", "mcp", "python", "sql-api"])
def test_every_operation_says_what_it_does(page):
    """That text is its docstring, or in SQL the comment above it."""
    tables = re.findall(r"(?:^\|.*\n)+", (ROOT / f"docs/reference/{page}.md").read_text(), re.MULTILINE)
    purposes = {}
    for table in tables:
        headings, _rule, *rows = (re.split(r"(?<!\\)\|", line) for line in table.splitlines())
        if " What it does " in headings:
            purposes |= {row[1]: row[headings.index(" What it does ")].strip() for row in rows}
    assert len(purposes) > 30
    assert [name for name, purpose in purposes.items() if not purpose] == []


def test_every_page_with_markers_has_a_generator():
    marked = {page for page in (ROOT / "docs").rglob("*.md") if "\n<!-- generated: " in page.read_text()}
    assert marked == set(map(pages.path_of, pages.GENERATORS)) != set()


def test_only_the_text_between_the_markers_is_replaced():
    page = "Before\n<!-- generated: a -->\nstale\n<!-- end generated -->\nAfter\n"

    assert pages.filled(page, {"a": "fresh"}) == page.replace("stale", "\nfresh\n")
    with pytest.raises(AssertionError, match="markers"):
        pages.filled(page, {"a": "fresh", "b": "has no place"})


def test_the_plugins_stand_by_lists_the_real_servers_tools():
    assert plugin_tools.PATH.read_text() == plugin_tools.text(), "Run scripts/generate"
