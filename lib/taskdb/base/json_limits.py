"""The size and depth of JSON, checked before any slow or recursive work on it. The store has the last word on both."""

import json

from taskdb.errors import Invalid, TooLarge

MAX_BYTES, MAX_DEPTH = 2**20, 64


def too_deep(label: str) -> TooLarge:
    return TooLarge(f"{label} nests deeper than the limit of {MAX_DEPTH} levels", "Flatten it.")


def check_depth(value: object, label: str, most: int = MAX_DEPTH) -> None:
    """For a value that was parsed from JSON. It goes level by level, so no depth can overflow the stack."""
    level = [value]
    for _ in range(most + 1):
        containers = [item for item in level if isinstance(item, dict | list)]
        if not containers:
            return
        level = [child for item in containers for child in (item.values() if isinstance(item, dict) else item)]
    raise too_deep(label)


def within_limits(value: object, label: str) -> object:
    """A task's input or output, or a schema, as the store will get it: tuples as lists, dates and UUIDs as text."""
    try:
        text = json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str)
    except RecursionError:
        raise too_deep(label) from None
    except (TypeError, ValueError) as error:
        raise Invalid(f"{label} is not JSON: {error}", "Pass text, numbers, lists and dicts.") from None
    # The store measures canonical JSON, in which 1.0 is 1 and 1e-07 is 1e-7. What it would take must pass here.
    shorter_by = 2 * text.count(".0") + text.count("e-0") + text.count("-0.0")
    if len(text.encode(errors="replace")) - shorter_by > MAX_BYTES:
        raise TooLarge(f"{label} is over the limit of 1 MiB", "Store the bulk as an artifact, and give its CID here.")
    sent = json.loads(text)
    if text.count("[") + text.count("{") > MAX_DEPTH:
        check_depth(sent, label)
    return sent
