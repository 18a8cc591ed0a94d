"""Stored text behind a bar, so that none of it can pass for a line of ours."""

from taskdb.base.terminal_text import clip, lines, wrap
from taskdb.cli.output import paint
from taskdb.cli.table import screen_width

INDENT = "    "


def quote(text: str | None, most: int | None = None) -> list[str]:
    """Wrapped here, because a line that the terminal wrapped would have no bar. A long text keeps both of its ends."""
    room = max(min(screen_width(), 120) - len(INDENT) - 2, 20)
    rows = [row for line in lines(text or "") for row in wrap(line, room) if row.strip()]
    if most and len(rows) > most:
        rows = [*rows[: most - 2], clip(rows[most - 2] + " …", room), rows[-1]]
    return [f"{INDENT}{paint('│', 'dim')} {row}" for row in rows]
