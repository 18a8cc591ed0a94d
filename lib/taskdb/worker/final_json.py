"""Finding the result in what an agent printed."""

import json
import re
from typing import Any

from taskdb.worker.job import Result

_FIRST_BRACE_OF_A_LINE = re.compile(r"^[^{\n]*\{", re.MULTILINE)
# It ends its line, and is no part of a larger value.
_STANDS_ALONE = re.compile(r"[ \t\r`]*(\Z|\n\s*+(?![,\]}]))")
_MOST_MISSES = 1000


def result_in(stdout: str) -> tuple[Result, bool]:
    """The last JSON object as the output, and the whole answer as the summary; and whether it reports an error."""
    found, usage = _last_object(stdout), None
    # Claude Code's JSON formats wrap the answer in a record of the run.
    if found and found.get("type") == "result" and "is_error" in found:
        usage = found["usage"] if isinstance(found.get("usage"), dict) else None
        stdout = str(found.get("result") or found.get("subtype") or "")
        if found["is_error"]:
            return Result(summary=stdout, usage=usage), True
        structured = found.get("structured_output")
        found = structured if isinstance(structured, dict) else _last_object(stdout)
    return Result(found, stdout.strip(), usage), False


def _last_object(text: str) -> dict[str, Any] | None:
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
