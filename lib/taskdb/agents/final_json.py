"""Finding the result in what an agent printed."""

import json
import re
from typing import Any

from taskdb.agents.agent import Report

_FIRST_BRACE_OF_A_LINE = re.compile(r"^[^{\n]*\{", re.MULTILINE)
# It ends its line, and is no part of a larger value.
_STANDS_ALONE = re.compile(r"[ \t\r`]*(\Z|\n\s*+(?![,\]}]))")
_MOST_MISSES = 1000


def report_in(stdout: str) -> Report:
    """The whole text as the answer, and its last JSON object as the output."""
    found, usage = last_object(stdout), None
    # Claude Code's JSON formats wrap the answer in a record of the run.
    if found and found.get("type") == "result" and "is_error" in found:
        usage = found["usage"] if isinstance(found.get("usage"), dict) else None
        stdout = str(found.get("result") or found.get("subtype") or "")
        if found["is_error"]:
            return Report("failed", stdout, usage=usage)
        structured = found.get("structured_output")
        found = structured if isinstance(structured, dict) else last_object(stdout)
    return Report("finished", stdout.strip(), found, usage)


def last_object(text: str) -> dict[str, Any] | None:
    decoder, misses = json.JSONDecoder(), 0
    for brace in reversed(list(_FIRST_BRACE_OF_A_LINE.finditer(text))):
        try:
            value, end = decoder.raw_decode(text, brace.end() - 1)
        except (ValueError, RecursionError):
            # Each miss costs a pass over the text.
            if (misses := misses + 1) == _MOST_MISSES:
                break
            continue
        if _STANDS_ALONE.match(text, end):
            return dict(value)
    return None
