"""Files that go into a task or come out of it, and agents' saved sessions."""

from __future__ import annotations

from binascii import a2b_base64, b2a_base64
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Unpack, cast

from taskdb.client.base import AgentCaller
from taskdb.errors import TooLarge, Unavailable

if TYPE_CHECKING:
    from taskdb.queue_types import Artifact, Checkpoint, Staged
    from taskdb.types import Page, Paging

MAX_ARTIFACT_BYTES = 25 * 2**20


class ArtifactCalls(AgentCaller):
    def stage_artifact(self, content: bytes, *, content_type: str | None = None, team: str | None = None) -> Staged:
        """Keep bytes for 48 hours, so that `add` can bind them: `references=[{"artifact": {"cid": …}}]`."""
        args = {**_encoded(content), "content_type": content_type, "team": team}
        return cast("Staged", self.call("artifact_stage", args))

    def upload_artifact(
        self,
        task_id: str,
        content: bytes,
        *,
        title: str | None = None,
        kind: str | None = None,
        content_type: str | None = None,
        attempt: int | None = None,
    ) -> Artifact:
        """Attach bytes to your running attempt."""
        args = {"id": task_id, "attempt": attempt, "title": title, "kind": kind, "content_type": content_type}
        return cast("Artifact", self._write("artifact_upload", {**args, **_encoded(content)}))

    def artifacts(self, task_id: str, *, attempt: int | None = None, **paging: Unpack[Paging]) -> Page[Artifact]:
        """List a task's input files, and those that its attempts uploaded."""
        return cast("Page[Artifact]", self.call("artifact_list", {"id": task_id, "attempt": attempt, **paging}))

    def download_artifact(self, task_id: str, cid: str, *, attempt: int | None = None) -> bytes:
        """Fetch an artifact's bytes, and check them against their CID."""
        return _verified(self.call("artifact_download", {"id": task_id, "cid": cid, "attempt": attempt}))

    def save_checkpoint(self, task_id: str, content: bytes, *, attempt: int | None = None) -> Checkpoint:
        """Save your session for a retry or a continuation. It replaces this attempt's earlier one."""
        args = {"id": task_id, "attempt": attempt, **_encoded(content)}
        return cast("Checkpoint", self._write("checkpoint_save", args))

    def checkpoint(self, task_id: str, *, attempt: int | None = None) -> bytes:
        """Fetch an attempt's checkpoint, or else the task's latest. NotFound if there is none."""
        return _verified(self.call("checkpoint_get", {"id": task_id, "attempt": attempt}))


def _encoded(content: bytes) -> dict[str, str]:
    # The database checks this too, but only once all of it has been sent.
    if len(content) > MAX_ARTIFACT_BYTES:
        raise TooLarge("the content is over the limit of 25 MiB", "Compress it, or split it.")
    return {"content_base64": b2a_base64(content, newline=False).decode()}


def _verified(stored: Mapping[str, Any]) -> bytes:
    from taskdb.client.cids import bytes_cid

    content = a2b_base64(stored["content_base64"])
    if bytes_cid(content) != stored["cid"]:
        raise Unavailable(
            f"the stored bytes of {stored['cid']} don't match their hash",
            "They were damaged in the database. Restore them from a backup.",
        )
    return content
