"""The parts of the docs that are generated from the code. `scripts/generate` rewrites them.

A generator is a module in this folder with a `PAGE`, and a function `blocks(store, admin)` that returns Markdown by
name. Each block replaces whatever the page has between these two lines:

    <!-- generated: NAME -->
    <!-- end generated -->
"""

import re
from importlib import import_module
from pathlib import Path

from tests.support.commands import ROOT

_FILES = [path for path in sorted(Path(__file__).parent.glob("*.py")) if "\nPAGE = " in path.read_text()]
GENERATORS = [import_module(f"tests.generated.{path.stem}") for path in _FILES]
_BLOCK = re.compile(r"^(<!-- generated: (.+?) -->\n).*?^(<!-- end generated -->)$", re.DOTALL | re.MULTILINE)


def path_of(generator):
    return ROOT / generator.PAGE


def filled(text, blocks):
    assert sorted(name for _, name, _ in _BLOCK.findall(text)) == sorted(blocks), "Each block needs its markers, once."
    return _BLOCK.sub(lambda match: f"{match[1]}\n{blocks[match[2]].strip()}\n\n{match[3]}", text)


def up_to_date(generator, store, admin):
    return filled(path_of(generator).read_text(), generator.blocks(store, admin))
