"""Aligned tables. Cells are cleaned before they are measured, and coloured after.

By hand, because importing a library such as rich would slow every listing.
"""

import os
import sys
from collections.abc import Iterator, Sequence

from taskdb.base.terminal_text import clip, one_line, width
from taskdb.cli.output import paint

Cell = str | tuple[str, str | None]

# Behind a pipe there is no edge to fit, but 50 titles of 4,000 characters help nobody.
_PIPED_WIDTH = 240


def screen_width() -> int:
    return (os.get_terminal_size().columns or 80) if sys.stdout.isatty() else _PIPED_WIDTH


def table(headings: Sequence[str], rows: Sequence[Sequence[Cell]]) -> Iterator[str]:
    """Empty columns are left out, and the last one takes what room remains."""
    cells = [[_clean(cell) for cell in row] for row in rows]
    used = [index for index in range(len(cells[0])) if any(row[index][0] for row in cells)]
    if headings:
        cells.insert(0, [(heading, "dim") for heading in headings])
    widths = {index: max(width(row[index][0]) for row in cells) for index in used[:-1]}
    room = max(screen_width() - sum(widths.values()) - 2 * len(widths), 24)
    for row in cells:
        padded = [paint(*row[index]) + " " * (size - width(row[index][0])) for index, size in widths.items()]
        text, style = row[used[-1]]
        yield "  ".join([*padded, paint(clip(text, room), style)]).rstrip()


def _clean(cell: Cell) -> tuple[str, str | None]:
    text, style = (cell, None) if isinstance(cell, str) else cell
    return one_line(text), style
