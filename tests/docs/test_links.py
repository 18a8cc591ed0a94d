"""The pages' links to each other, and the code's mentions of them."""

import re

import pytest

from tests.support.commands import ROOT

INDEX = ROOT / "docs/README.md"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
CODE = ("benchmarks", "lib", "mcp_servers", "schema", "scripts", "tests", ".ci")


def prose(page):
    return re.sub(r"^```.*?^```$", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def links(page):
    return [target for target in re.findall(r"\]\(([^)\s]+)\)", prose(page)) if "://" not in target]


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def resolves(link, start):
    path, _, anchor = link.partition("#")
    target = start.parent / path if path else start
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_leads_to_a_file_and_a_heading(page):
    assert [link for link in links(page) if not resolves(link, page)] == []


def test_a_missing_file_or_heading_is_noticed():
    assert resolves("reference/cli.md#limits", INDEX)
    assert not resolves("reference/cli.md#no-such-heading", INDEX)
    assert not resolves("cli.md", INDEX)


def test_the_index_lists_every_page():
    listed = {(INDEX.parent / link.partition("#")[0]).resolve() for link in links(INDEX)}
    assert set(PAGES) - listed == {ROOT / "README.md", INDEX}


def test_every_page_that_the_code_names_exists():
    files = [path for folder in CODE for path in (ROOT / folder).rglob("*") if path.is_file() and path.suffix != ".pyc"]
    mentions = {
        (str(path.relative_to(ROOT)), mention)
        for path in [*files, *PAGES]
        for mention in re.findall(r"(?<![\w/])docs/[\w/-]+\.md(?:#[\w-]+)?", path.read_text(errors="replace"))
    }
    assert mentions
    assert [(path, mention) for path, mention in sorted(mentions) if not resolves(mention, ROOT / "README.md")] == []
