"""Reading bus messages from JSON or JSON Lines. Which of them become tasks is up to the database."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from taskdb.client import Client
from taskdb.db.arguments import encode
from taskdb.errors import Invalid, TaskDBError

_KEYS = ("subject", "body", "correlation_id", "from")
# Between values: white space, the marks of joined files, and commas left from an array.
_BLANK = re.compile(r"[\s\ufeff,]*")


def receive_text(client: Client, text: str, no_notify: bool = False) -> dict[str, Any]:
    """Each message's number, line and outcome, with a count of each outcome."""
    items: list[dict[str, Any]] = []
    sendable = []
    for line, message, problem in _messages(text):
        items.append({"message": len(items) + 1, "line": line})
        if isinstance(message, dict):
            message = {key: message.get(key) for key in _KEYS}
        if problem := problem or _unstorable(message):
            items[-1] |= {"outcome": "skipped", "reason": problem}
        else:
            sendable.append((items[-1], message))
    if items and not sendable:
        raise Invalid(
            f"no message could be read; line {items[0]['line']}: {items[0]['reason']}",
            'Give JSON or JSON Lines, such as {"subject": "EXEC", "body": "…", "correlation_id": "…", "from": "…"}.',
        )
    outcomes = client.receive([message for _, message in sendable], no_notify=no_notify)
    for (item, _), outcome in zip(sendable, outcomes, strict=True):
        item.update(outcome)
    counts = Counter(item["outcome"] for item in items)
    return {name: counts[name] for name in ("created", "existed", "completed", "skipped")} | {"items": items}


def _messages(text: str) -> Iterator[tuple[int, Any, str | None]]:
    """JSON values one after another, which covers one document and JSON Lines alike."""
    decoder = json.JSONDecoder()
    position, line, counted = 0, 1, 0
    while (blank := _BLANK.match(text, position)) and (position := blank.end()) < len(text):
        line, counted = line + text.count("\n", counted, position), position
        try:
            value, position = decoder.raw_decode(text, position)
        except (ValueError, RecursionError) as error:
            first_line = text[position : (text.find("\n", position) + 1) or len(text)]
            # The inner lines of a broken, indented document could pass for messages.
            if first_line.strip() in ("[", "[{") or (
                first_line.strip() == "{" and text[position + len(first_line) :][:1] != "{"
            ):
                raise Invalid(f"not valid JSON: {error}", "Fix the file there. No message was taken.") from None
            yield line, None, "it is not valid JSON"
            position += len(first_line)
            continue
        if isinstance(value, dict) and "subject" not in value and isinstance(value.get("messages"), list):
            value = value["messages"]
        for message in value if isinstance(value, list) else [value]:
            yield line, message, None


def _unstorable(message: object) -> str | None:
    try:
        encode({"message": message})
    except TaskDBError as error:
        return error.message
    return None
