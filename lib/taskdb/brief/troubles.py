"""Failing notifications in words, the same in the brief, the digest, the console and from the doctor."""

from __future__ import annotations

from datetime import datetime, tzinfo
from typing import TYPE_CHECKING

from taskdb.base.terminal_text import one_line

if TYPE_CHECKING:
    from taskdb.trouble_types import NotifyTrouble

_HEADLINES = {
    "sending": "Telegram notifications have been failing",
    "stalled": "Telegram notifications have not gone out",
    "receiving": "Answers on Telegram have not been received",
    "refused": "Telegram has refused notifications",
}


def trouble_headline(trouble: NotifyTrouble, zone: tzinfo | None = None) -> str:
    since = datetime.fromisoformat(trouble["since"]).astimezone(zone)
    total = f"{trouble['total']:,}{'+' * trouble['total_capped']}"
    counted = f" ({total} {'set aside' if trouble['kind'] == 'refused' else 'waiting'})" if trouble["total"] else ""
    return f"{_HEADLINES[trouble['kind']]} since {since:%Y-%m-%d %H:%M}{counted}."


def trouble_advice(trouble: NotifyTrouble) -> str:
    """Why, and the way out."""
    problem = trouble["problem"].rstrip(". ")
    return one_line(f"{problem[:1].upper()}{problem[1:]}. {trouble['fix']}")


def trouble_text(trouble: NotifyTrouble) -> str:
    return f"{trouble_headline(trouble)} {trouble_advice(trouble)}"
