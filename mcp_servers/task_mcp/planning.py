"""Tools for an agent that plans or looks back: `task-mcp --tools planning`."""

from itertools import groupby
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, WithJsonSchema

from task_mcp import compact
from task_mcp.core import Paged
from task_mcp.memory import Remember
from task_mcp.session import Session
from task_mcp.sharing import Share
from task_mcp.tool import ADDS, CHANGES, READS, Objects, Result, Tool, described, one_of, parsed
from taskdb.types import Graph
from taskdb.wording.retention import gaps_text

_MOST_KEYS = 200
# A title, or an object, which may come as JSON inside a string.
Story = Annotated[
    str | dict[str, Any],
    BeforeValidator(lambda story: fields if isinstance(fields := parsed(story), dict) else story),
    WithJsonSchema({"type": "string"}),
]


class Search(Paged):
    """Search ids, titles, descriptions, notes and facts, the archive included."""

    name = "task_search"
    hints = READS
    query: str

    def run(self, client: Session) -> Result:
        found = client.search(self.query, **self.page())
        facts = [compact.fact(fact) for fact in found["facts"]]
        return compact.matches(found) | ({"facts": facts} if facts else {})


class Events(Paged):
    """What happened to one task, or to all; newest first. since is a time, or an age such as 8h."""

    name = "task_events"
    hints = READS
    task_id: str | None = None
    since: str | None = None

    def run(self, client: Session) -> Result:
        events = client.events(self.task_id, since=self.since, order="newest", **self.page())
        gaps = {"removed": gaps_text(moment)} if (moment := events.get("removed_before")) else {}
        return {"items": [compact.event(event) for event in events["items"]], **compact.paging(events), **gaps}


class Digest(Tool):
    """What waits for the owner, failed, completed or runs, and its cost. since is a time, or an age such as 8h."""

    name = "task_digest"
    hints = READS
    since: str | None = None

    def run(self, client: Session) -> Result:
        return compact.digest(client.digest(self.since, limit=10))


class Plan(Tool):
    """Add tasks and their dependencies, all or none. Returns each key's id."""

    name = "task_plan"
    hints = ADDS
    tasks: Objects = Field(description="Each: key, content, depends_on (keys or ids), any task_add field")
    story: Story | None = described('Title, or {"id":…}')
    dry_run: bool | None = None
    idempotency_key: str | None = None

    def run(self, client: Session) -> Result:
        tasks = [_as_for_add(task) for task in self.tasks]
        planned = client.plan(tasks, default_repo=client.repo, **self.given("tasks"))
        if "graph" in planned:
            return {"valid": True, **_stages(planned["graph"]), **compact.present(planned, "warnings")}
        return {"story": planned["story"], "ids": planned["ids"], **compact.present(planned, "existed", "warnings")}


def _as_for_add(task: dict[str, Any]) -> dict[str, Any]:
    """task_add calls the story `parent`, and takes null for a field that is left out."""
    return {"parent_id" if key == "parent" else key: value for key, value in task.items() if value is not None}


def _stages(graph: Graph) -> Result:
    """The keys that can run side by side, stage by stage."""
    shown = graph["nodes"][:_MOST_KEYS]
    stages = [[node["id"] for node in nodes] for _, nodes in groupby(shown, lambda node: node["stage"])]
    return {"stages": stages} | ({"left_out": left_out} if (left_out := graph["total"] - len(shown)) else {})


class Depend(Tool):
    """Block a task until the task `on` is completed, or with remove, stop that. A type only links them."""

    name = "task_depend"
    hints = CHANGES
    task_id: str
    on: str
    type: str | None = one_of("relates", "discovered-from", "duplicates")
    remove: bool = False

    def run(self, client: Session) -> Result:
        change = client.remove_dependency if self.remove else client.add_dependency
        return compact.written(change(self.task_id, self.on, type=self.type))


class Retry(Tool):
    """Give a failed, expired or held task fresh tries. A running one is stopped first."""

    name = "task_retry"
    hints = CHANGES
    task_id: str
    note: str | None = described("For its next prompt")

    def run(self, client: Session) -> Result:
        return compact.written(client.retry(self.task_id, self.note))


TOOLS: list[type[Tool]] = [Search, Events, Digest, Plan, Depend, Retry, Remember, Share]
