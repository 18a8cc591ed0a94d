"""Tools for an agent that proposes typed tasks or reports as it works: `task-mcp --tools queue`."""

import json

from pydantic import Field

from task_mcp import compact
from task_mcp.core import Paged, TaskFields
from task_mcp.session import Session
from task_mcp.tool import ADDS, CHANGES, READS, Object, Objects, Result, Tool, Words, described, one_of


class Limits(Tool):
    max_attempts: int | None = described("Default 1")
    dispatch_timeout: int | None = described("Seconds from a claim to its first heartbeat")
    running_timeout: int | None = described("Seconds that an attempt may run")
    claim_within: int | None = described("Seconds until it expires unclaimed")
    allowed_profiles: Words | None = None
    references: Objects | None = described('Each {"taskId"} for its output, or {"artifact": {"cid", "title"}}')
    idempotency_key: str | None = None


class Create(TaskFields, Limits):
    """Add a task for the queue: with a type and input (see task_schemas), limits, a condition or references."""

    name = "task_create"
    hints = ADDS
    type: str | None = None
    input: Object | None = None
    content: str | None = described("Title; a typed task needs none")
    correlation_id: str | None = None
    claim_condition: Object | None = described('{"task", "statuses"}, {"task", "accepted": true}, {"all"} or {"any"}')

    def run(self, client: Session) -> Result:
        return compact.written(client.add(default_repo=client.repo, **self.given()))


class Continue(Limits):
    """Add a task that goes on from a completed freeform one, on its branch or a fork of it."""

    name = "task_continue"
    hints = ADDS
    task_id: str
    brief: str | None = None
    mode: str | None = one_of("extend", "fork")
    input: Object | None = None

    def run(self, client: Session) -> Result:
        return compact.written(client.continue_task(**self.given()))


class Schemas(Tool):
    """List the task types, or show one with its schemas."""

    name = "task_schemas"
    hints = READS
    type: str | None = None
    offset: int = Field(default=0, ge=0)

    def run(self, client: Session) -> Result:
        if self.type:
            return compact.document("definition", client.schema(self.type), self.offset)
        page = client.schemas()
        shown = page["items"][self.offset :][: compact.MOST_ITEMS]
        items = [{"type": t["name"], "description": compact.clipped(t["description"] or "", 160)} for t in shown]
        return {"items": items, "total": page["total"]}


class AddSchema(Tool):
    """Add a task type, or a new version of one."""

    name = "task_schema_add"
    hints = CHANGES
    task_type: Object = Field(description="name, description, input_schema, output_schema, prompt, policy")

    def run(self, client: Session) -> Result:
        added = client.add_schema(self.task_type)
        return {"type": added["name"], "version": added["version"]}


class Heartbeat(Tool):
    """Report progress on a claimed task. Stop if the result says cancelled."""

    name = "task_heartbeat"
    hints = CHANGES
    task_id: str
    progress: float | None = described("From 0 to 1")
    message: str | None = None
    attempt: int | None = None

    def run(self, client: Session) -> Result:
        task = client.heartbeat(**self.given())
        return compact.present(task, "id", "attempt", "lease_ends_at", "cancelled", "cancel_reason")


class Attempts(Paged):
    """A task's attempts. With accepted_only or attempt, that one with its output."""

    name = "task_attempts"
    hints = READS
    task_id: str
    accepted_only: bool = False
    attempt: int | None = described("Counting from 1", ge=1)
    offset: int = Field(default=0, ge=0, description="`next_offset`, to read on in the output")

    def run(self, client: Session) -> Result:
        one = {"limit": 1, "after": str(self.attempt - 1)} if self.attempt else None
        page = client.attempts(self.task_id, accepted_only=self.accepted_only, **(one or self.page()))
        if not (one or self.accepted_only):
            return {"items": [compact.attempt(item) for item in page["items"]], **compact.paging(page)}
        items = [
            compact.attempt(item, compact.TEXT_BYTES) | compact.document("output", item["output"], self.offset)
            for item in page["items"]
        ]
        return {"items": items}


class Messages(Paged):
    """What a task's attempts have said, oldest first, with its status. To follow it, pass the last seq as after."""

    name = "task_messages"
    hints = READS
    task_id: str
    attempt: int | None = None

    def run(self, client: Session) -> Result:
        page = client.messages(self.task_id, attempt=self.attempt, **self.page())
        items: list[Result] = []
        room = compact.PROMPT_BYTES
        for message in page["items"]:
            text = compact.clipped(str(message["payload"].get("text") or json.dumps(message["payload"])), 12_000)
            if (room := room - len(text.encode())) < 0:
                page["next"] = str(items[-1]["seq"])
                break
            items.append(compact.present(message, "seq", "attempt", "kind") | {"text": text})
        return {"status": page["status"], "items": items, **compact.paging(page)}


TOOLS: list[type[Tool]] = [Create, Continue, Schemas, AddSchema, Heartbeat, Attempts, Messages]
