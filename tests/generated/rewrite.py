"""Run by `scripts/generate`, not with the suite. These are tests only so that they get a store from the fixtures."""

import pytest

from tests.generated import pages, plugin_tools


@pytest.mark.parametrize("generator", pages.GENERATORS, ids=lambda generator: generator.PAGE)
def test_rewrite(generator, store, admin):
    pages.path_of(generator).write_text(pages.up_to_date(generator, store, admin))


def test_rewrite_the_plugins_tools():
    plugin_tools.PATH.write_text(plugin_tools.text())
