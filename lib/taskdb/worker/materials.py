"""The files that an agent is given: context, input artifacts, and the checkpoint that it resumes from."""

import logging
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from taskdb.client.artifacts import MAX_ARTIFACT_BYTES
from taskdb.errors import NotFound, TaskDBError
from taskdb.queue_types import ContextEntry, Policy
from taskdb.types import TaskDetail
from taskdb.worker.job import Job

log = logging.getLogger("taskdb.worker")

_SAVE_SECONDS = 30
_MOST_SESSION_TASKS = 20


def write_context(folder: Path, context: Sequence[ContextEntry]) -> list[Path]:
    folder.mkdir()
    written = []
    for entry in context:
        path = _free_path(folder, entry["slug"] if entry["binding"] == "skill" else f"{entry['slug']}.md")
        if entry["binding"] == "skill":
            path.mkdir()
            path /= "SKILL.md"
        if entry["binding"] in ("skill", "context_inline"):
            path.write_text(entry["content"], encoding="utf-8")
            written.append(path)
    return written


def write_input_artifacts(folder: Path, job: Job) -> list[Path]:
    folder.mkdir()
    written = []
    for artifact in job.client.artifacts(job.id, all=True)["items"]:
        if artifact["attempt"] is None:
            written.append(_free_path(folder, artifact["title"]))
            written[-1].write_bytes(job.client.download_artifact(job.id, artifact["cid"]))
    return written


def _free_path(folder: Path, title: str) -> Path:
    """A title is a stranger's text: it must not leave the folder, hide, or pass for an option."""
    name = re.sub(r"[^\w.+-]+", "_", title).encode()[-200:].decode(errors="ignore").lstrip(".-_") or "file"
    path, number = folder / name, 1
    while path.exists():
        path = folder / f"{(number := number + 1)}-{name}"
    return path


class CheckpointFile:
    """Holds the saved session to resume, if there is one. What the agent writes there is saved in turn."""

    def __init__(self, path: Path, job: Job, task: TaskDetail, policy: Policy | None) -> None:
        self.path = path
        self._job = job
        self._saved: tuple[int, int] | None = None
        self._looked_at = time.monotonic()
        for task_id in self._sources(task, policy):
            with suppress(NotFound):
                path.write_bytes(job.client.checkpoint(task_id))
                break

    def save_now_and_then(self) -> None:
        if time.monotonic() > self._looked_at + _SAVE_SECONDS:
            self.save()

    def save(self) -> None:
        self._looked_at = time.monotonic()
        try:
            stat = self.path.stat()
            if (version := (stat.st_mtime_ns, stat.st_size)) != self._saved and self.path.is_file():
                with self.path.open("rb") as file:
                    content = file.read(MAX_ARTIFACT_BYTES + 1)
                self._job.client.save_checkpoint(self._job.id, content, attempt=self._job.attempt)
                self._saved = version
        except FileNotFoundError:
            pass
        except (OSError, TaskDBError) as error:
            log.warning("%s: the checkpoint was not saved: %s", self._job.id[:8], error)

    def _sources(self, task: TaskDetail, policy: Policy | None) -> Iterator[str]:
        if policy is None:
            return
        if policy["resumable"] and self._job.attempt > 1:
            yield task["id"]
        if origin := task["input"].get("continueFrom"):
            yield origin["taskId"]
        elif policy["session_scope"] != "none" and task["correlation_id"]:
            yield from self._same_session(task, policy["session_key"] if policy["session_scope"] == "custom" else None)

    def _same_session(self, task: TaskDetail, key: str | None) -> Iterator[str]:
        """Latest first. Only the same creator's or team's, so that a stranger can't plant a session."""
        client = self._job.client
        others = [
            other
            for archived in (False, True)
            for other in client.list(
                correlation_id=task["correlation_id"], type=task["type"], archived=archived, all=True
            )["items"]
            if other["finished_at"]
            and other["untrusted"] == task["untrusted"]
            and (other["team"] == task["team"] if task["team"] else other["created_by"] == task["created_by"])
        ]
        for other in sorted(others, key=lambda other: other["finished_at"] or "", reverse=True)[:_MOST_SESSION_TASKS]:
            if key is None or client.show(other["id"])["input"].get(key) == task["input"].get(key):
                yield other["id"]
