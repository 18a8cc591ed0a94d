"""Claims, attempts, messages, artifacts and task types, for people."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from taskdb.brief import local_time
from taskdb.cli.detail_views import heading, notes, order_terms, task_text
from taskdb.cli.output import paint
from taskdb.cli.table import Cell, table
from taskdb.cli.task_views import STATUS_STYLES, page_footer
from taskdb.cli.transcript_view import TranscriptView
from taskdb.wording.outcomes import outcome_of

if TYPE_CHECKING:
    from taskdb.queue_types import Artifact, Claim, Heartbeat, Message, TaskType
    from taskdb.types import Attempt, Page


def claimed(task: Claim) -> Iterator[str]:
    verb, held = "Claimed" if task["changed"] else "You hold", f"{task['id'][:8]} --attempt {task['attempt']}"
    yield f"{verb} {paint(task['id'][:8], 'bold')}, attempt {task['attempt']}{_until(task)}."
    yield from task_text(task)
    yield from order_terms(task)
    yield from notes(task)
    if task["artifacts"]:
        yield from heading("Artifacts")
        yield from table((), [[artifact["cid"], artifact["title"]] for artifact in task["artifacts"]])
    yield ""
    if task["attempt_status"] == "claimed":
        yield f"Start it with: task-db heartbeat {held}"
    result = f"--output JSON (see `task-db schemas {task['type']}`)" if task["type"] else "--summary TEXT"
    yield f"Finish it with: task-db submit {held} {result}"


def heartbeat(task: Heartbeat) -> Iterator[str]:
    state = "cancelled" if task["cancelled"] else f"running{_until(task)}"
    yield f"{task['id'][:8]}, attempt {task['attempt']}: {state}."


def attempts(page: Page[Attempt]) -> Iterator[str]:
    rows: list[list[Cell]] = [
        [
            str(attempt["attempt"]),
            ("accepted" if attempt["accepted"] else outcome_of(attempt), STATUS_STYLES.get(outcome_of(attempt))),
            attempt["profile"],
            local_time(attempt["claimed_at"]),
            attempt["error_code"] or "",
            attempt["summary"] or attempt["reason"] or attempt["progress_message"] or "",
        ]
        for attempt in page["items"]
    ]
    yield from table(("N", "STATUS", "AGENT", "CLAIMED", "CODE", "SUMMARY"), rows) if rows else ["No attempts."]
    yield from page_footer(page, "attempt")


def messages(page: Page[Message]) -> Iterator[str]:
    view = TranscriptView()
    yield "".join(map(view.text_of, page["items"])).removesuffix("\n") if page["items"] else "No messages."
    # The total still counts those that retention removed.
    if page["next"] or not any("removed_messages" in message["payload"] for message in page["items"]):
        yield from page_footer(page, "message")


def artifacts(page: Page[Artifact]) -> Iterator[str]:
    rows = [
        [item["cid"], str(item["attempt"] or "input"), f"{item['size']:,}", item["title"]] for item in page["items"]
    ]
    yield from table(("CID", "ATTEMPT", "BYTES", "TITLE"), rows) if rows else ["No artifacts."]
    yield from page_footer(page, "artifact")


def task_types(page: Page[TaskType]) -> Iterator[str]:
    rows = [
        [item["name"], str(item["version"]), item["policy"]["workspace"], item["description"] or ""]
        for item in page["items"]
    ]
    return table(("TYPE", "VERSION", "WORKSPACE", "DESCRIPTION"), rows)


def _until(task: Claim | Heartbeat) -> str:
    return f", held until {local_time(task['lease_ends_at'])}" if task["lease_ends_at"] else ""
