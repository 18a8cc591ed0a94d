"""A running worker in a terminal: a line for each slot, below the log."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console, Group
from rich.live import Live
from rich.text import Text

from taskdb.base.terminal_text import one_line
from taskdb.wording.usage import usage_text
from taskdb.worker.board import Board, Slot
from taskdb.worker.budget import Budget


@contextmanager
def live_view(board: Board, budget: Budget) -> Iterator[None]:
    def lines() -> Group:
        heading = f"{board.state.capitalize()}{f': {board.reason}' if board.reason else '.'} {usage_text(budget.usage)}"
        rows = [heading, *map(_slot_line, board.slots())]
        return Group(*(Text(one_line(row), no_wrap=True, overflow="ellipsis") for row in rows))

    with Live(console=Console(stderr=True), get_renderable=lines, refresh_per_second=2, transient=True):
        # The log must go through the view's stand-in for stderr, which prints it above the lines.
        handlers = [handler for handler in logging.getLogger().handlers if type(handler) is logging.StreamHandler]
        streams = [handler.setStream(sys.stderr) for handler in handlers]
        try:
            yield
        finally:
            for handler, stream in zip(handlers, streams, strict=True):
                handler.setStream(stream or handler.stream)


def _slot_line(slot: Slot) -> str:
    minutes, seconds = divmod(int(time.monotonic() - slot.began), 60)
    cost, title = usage_text(slot.usage, brief=True), slot.job.task["content"][:200]
    return f"  {slot.job.id[:8]} {minutes:3}:{seconds:02} {cost:>8}  {slot.stage[:28]:28}  {title}"
