"""An export of all that the caller sees, the archive included, from one snapshot and a page at a time."""

from collections.abc import Iterator
from typing import Any

from taskdb.client import Client
from taskdb.errors import Invalid
from taskdb.exchange.formats import checklist, native, spreadsheet
from taskdb.exchange.transaction import transaction

PAGE = 500
_WRITERS = {"jsonl": native.write, "markdown": checklist.write, "csv": spreadsheet.write}


def export_tasks(client: Client, *, by_story: bool = False) -> Iterator[dict[str, Any]]:
    """Oldest first. With `by_story`, slices follow their story."""
    with transaction(client, snapshot=True) as connection:
        inside = Client(connection=connection)
        ids = inside.call("task_export_ids", {"by_story": by_story})["ids"]
        for start in range(0, len(ids), PAGE):
            yield from inside.call("task_export", {"ids": ids[start : start + PAGE]})["items"]


def export_text(client: Client, file_format: str = "jsonl") -> Iterator[str]:
    """The text of the file in pieces, each with its line end."""
    if file_format not in _WRITERS:
        raise Invalid(f"can't export as {file_format!r}", f"Use one of: {', '.join(_WRITERS)}.")
    return _WRITERS[file_format](export_tasks(client, by_story=file_format == "markdown"))
