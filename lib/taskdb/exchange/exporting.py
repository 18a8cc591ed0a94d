"""An export of all that the caller sees, the archive included, from one snapshot and a page at a time."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from taskdb.client import Client
from taskdb.db import driver
from taskdb.db.database import statement_for
from taskdb.errors import Invalid
from taskdb.exchange.formats import checklist, native, spreadsheet
from taskdb.exchange.transaction import transaction

PAGE = 500
_PAGES_AHEAD = 2
_WRITERS = {"jsonl": native.write, "markdown": checklist.write, "csv": spreadsheet.write}


def export_tasks(client: Client, *, by_story: bool = False) -> Iterator[dict[str, Any]]:
    """Oldest first. With `by_story`, slices follow their story."""
    with transaction(client, snapshot=True) as connection:
        ids = driver.run_on(connection, *statement_for("task_export_ids", {"by_story": by_story}, None))["ids"]
        # The store makes the next page while this one is decoded and written.
        with ThreadPoolExecutor(_PAGES_AHEAD) as pool:
            pages: deque[Future[Any]] = deque()
            for start in range(0, len(ids), PAGE):
                statement = statement_for("task_export", {"ids": ids[start : start + PAGE]}, None)
                pages.append(pool.submit(driver.run_on, connection, *statement))
                if len(pages) > _PAGES_AHEAD:
                    yield from pages.popleft().result()["items"]
            for page in pages:
                yield from page.result()["items"]


def export_text(client: Client, file_format: str = "jsonl") -> Iterator[str]:
    """The text of the file in pieces, each with its line end."""
    if file_format not in _WRITERS:
        raise Invalid(f"can't export as {file_format!r}", f"Use one of: {', '.join(_WRITERS)}.")
    return _WRITERS[file_format](export_tasks(client, by_story=file_format == "markdown"))
