"""Tools for a task's files: `task-mcp --tools artifacts`. They pass content, and never touch the server's disk."""

from base64 import b64decode, b64encode

from pydantic import Field

from task_mcp import compact
from task_mcp.core import Paged
from task_mcp.session import Session
from task_mcp.tool import CHANGES, READS, Result, Tool, described
from taskdb import Invalid

_BINARY_PART = 12_000


class WithContent(Tool):
    text: str | None = None
    content_base64: str | None = described("Instead of text")

    def content(self) -> bytes:
        if (self.text is None) == (self.content_base64 is None):
            raise Invalid("give either text or content_base64", "Send exactly one of them.")
        try:
            if self.text is not None:
                return self.text.encode()
            return b64decode("".join((self.content_base64 or "").split()), validate=True)
        except ValueError:
            raise Invalid("the content is not valid text or base64", "Encode it again.") from None


class Stage(WithContent):
    """Keep content for 48 hours, for task_create to bind by its cid."""

    name = "task_artifact_stage"
    hints = CHANGES
    content_type: str | None = None
    team: str | None = None

    def run(self, client: Session) -> Result:
        return dict(client.stage_artifact(self.content(), content_type=self.content_type, team=self.team))


class Upload(WithContent):
    """Attach a file to your running attempt."""

    name = "task_artifact_upload"
    hints = CHANGES
    task_id: str
    title: str | None = None
    kind: str | None = None
    content_type: str | None = None
    attempt: int | None = None

    def run(self, client: Session) -> Result:
        artifact = client.upload_artifact(content=self.content(), **self.given("text", "content_base64"))
        return compact.present(artifact, "cid", "title", "size")


class List(Paged):
    """A task's files. One with no attempt is an input."""

    name = "task_artifact_list"
    hints = READS
    task_id: str

    def run(self, client: Session) -> Result:
        page = client.artifacts(self.task_id, **self.page())
        items = [compact.present(item, "cid", "title", "content_type", "size", "attempt") for item in page["items"]]
        return {"items": items, **compact.paging(page)}


class Download(Tool):
    """Read a task's file by cid or, with no cid, its checkpoint. The hash is checked."""

    name = "task_artifact_download"
    hints = READS
    task_id: str
    cid: str | None = None
    attempt: int | None = None
    offset: int = Field(default=0, ge=0, description="`next_offset`, to read on")

    def run(self, client: Session) -> Result:
        if self.cid:
            content = client.download_artifact(self.task_id, self.cid, attempt=self.attempt)
        else:
            content = client.checkpoint(self.task_id, attempt=self.attempt)
        if b"\0" not in content and (text := content.decode(errors="ignore")).encode() == content:
            return {"size": len(content)} | compact.part("text", text, self.offset, compact.PROMPT_BYTES)
        end = self.offset + _BINARY_PART
        more = {"next_offset": end} if end < len(content) else {}
        return {"size": len(content), "content_base64": b64encode(content[self.offset : end]).decode(), **more}


class SaveCheckpoint(WithContent):
    """Save your working state, for a retry or a continuation to resume from."""

    name = "task_checkpoint_save"
    hints = CHANGES
    task_id: str
    attempt: int | None = None

    def run(self, client: Session) -> Result:
        saved = client.save_checkpoint(self.task_id, self.content(), attempt=self.attempt)
        return compact.present(saved, "attempt", "cid", "size")


TOOLS: list[type[Tool]] = [Stage, Upload, List, Download, SaveCheckpoint]
