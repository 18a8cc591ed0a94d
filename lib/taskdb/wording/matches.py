"""Where a search matched, in words."""

from collections.abc import Mapping
from typing import Any

PLACES = {"note": "a note", "description": "the description", "acceptance": "the acceptance list", "tags": "a tag"}


def match_words(task: Mapping[str, Any]) -> str | None:
    """None for a match in the title or the id, which a row shows anyway."""
    match = task.get("match")
    if not match or match["field"] not in PLACES:
        return None
    # A row quotes no more of an outsider's words than the title.
    quoted = "" if task["untrusted"] else ": " + " ".join((match["before"] + match["text"] + match["after"]).split())
    return f"in {PLACES[match['field']]}{quoted}"
