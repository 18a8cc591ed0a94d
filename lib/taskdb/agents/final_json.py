"""Finding the result in what a command printed. Claude Code's and Codex's records of a run are unwrapped."""

import json
from contextlib import suppress
from dataclasses import replace

from taskdb.agents.agent import Report
from taskdb.agents.claude import ClaudeReader
from taskdb.agents.codex import CodexReader
from taskdb.agents.last_object import last_object
from taskdb.agents.records import Record, record_in

__all__ = ["last_object", "report_in"]


def report_in(stdout: str) -> Report:
    """The whole text as the answer, and its last JSON object as the output."""
    found = last_object(stdout)
    records = _records(stdout, found)
    match records[-1] if records else None:
        case {"type": "result", "is_error": _} | {"type": "system" | "assistant" | "user", "session_id": _, "uuid": _}:
            claude = ClaudeReader()
            report = claude.read_all(records)
            # Release 0.1.0 stored Claude Code's own figures, and programs may read them.
            own = claude.result.get("usage")
            return replace(report, usage=(report.usage or {}) | own) if isinstance(own, dict) else report
        case {"type": "turn.completed" | "turn.failed" | "turn.started"} | {"type": "item.completed", "item": _}:
            return CodexReader().read_all(records)
    return Report("finished", stdout.strip(), found)


def _records(stdout: str, last: Record | None) -> list[Record]:
    """Those of one array, or of a line each. The last may also take many lines."""
    with suppress(ValueError, RecursionError):
        if isinstance(array := json.loads(stdout), list):
            return [record for record in array if isinstance(record, dict)]
    if last is None or "type" not in last:
        return []
    records = [record for line in stdout.split("\n") if (record := record_in(line))]
    return records if records[-1:] == [last] else [*records, last]
