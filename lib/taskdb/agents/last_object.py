"""Finding the JSON object that a text ends with."""

import json
import re
from typing import Any

_FIRST_BRACE_OF_A_LINE = re.compile(r"^[^{\n]*\{", re.MULTILINE)
# It ends its line, and is no part of a larger value.
_STANDS_ALONE = re.compile(r"[ \t\r`]*(\Z|\n\s*+(?![,\]}]))")
_MOST_MISSES = 1000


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
