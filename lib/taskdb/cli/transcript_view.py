"""A task's messages as text that reads on from one to the next."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

from taskdb.base.terminal_text import one_line
from taskdb.cli.output import paint

if TYPE_CHECKING:
    from taskdb.queue_types import Message

_STYLES = {"tool_call_start": "cyan", "tool_call_end": "dim", "error": "red", "info": "dim"}
# A worker begins a tool's call and its result with these, which then need no label.
_OWN_MARKS = {"tool_call_start": "> ", "tool_call_end": "< "}


class TranscriptView:
    """An agent's words arrive in pieces that end anywhere, so a line stays open until it ends or is interrupted."""

    def __init__(self) -> None:
        self._attempt: int | None = None
        self._open_voice: str | None = None

    def text_of(self, item: Message) -> str:
        kind, payload = item["kind"], item["payload"]
        text = payload["text"] if isinstance(payload.get("text"), str) else json.dumps(payload, ensure_ascii=False)
        is_piece = kind == "text_delta"
        voice = f"{item['attempt']} {payload.get('stream')}" if is_piece else None
        shown = "" if voice == self._open_voice else self.ending()
        if self._attempt not in (None, item["attempt"]):
            shown += paint(f"Attempt {item['attempt']}", "bold") + "\n"
        self._attempt = item["attempt"]
        if not is_piece:
            is_marked = kind in _OWN_MARKS and text.startswith(_OWN_MARKS[kind])
            text = (text if is_marked else f"[{kind}] {text}").rstrip("\r\n") + "\n"

        *whole, rest = text.replace("\r\n", "\n").split("\n")
        for line in whole:
            shown += self._piece(line, kind) + "\n"
            self._open_voice = None
        if rest:
            shown += self._piece(rest, kind)
            self._open_voice = voice
        return shown

    def ending(self) -> str:
        """Closes the open line, if there is one."""
        was_open, self._open_voice = self._open_voice is not None, None
        return "\n" * was_open

    def _piece(self, text: str, kind: str) -> str:
        bar = "" if self._open_voice else paint("│", "dim") + " " * bool(text)
        return bar + paint(one_line(text.expandtabs(4)), _STYLES.get(kind))
