"""Tools for an agent that plans or looks back: `task-mcp --tools planning`."""

from task_mcp import compact
from task_mcp.core import Paged
from task_mcp.memory import Remember
from task_mcp.session import Session
from task_mcp.tool import CHANGES, READS, Result, Tool, described, one_of


class Search(Paged):
    """Search titles, descriptions, tags, notes and facts, the archive included."""

    name = "task_search"
    hints = READS
    query: str

    def run(self, client: Session) -> Result:
        found = client.search(self.query, **self.page())
        facts = [compact.fact(fact) for fact in found["facts"]]
        return compact.page(found) | ({"facts": facts} if facts else {})


class Events(Paged):
    """What happened to one task, or to all; newest first. since is a time, or an age such as 8h."""

    name = "task_events"
    hints = READS
    task_id: str | None = None
    since: str | None = None

    def run(self, client: Session) -> Result:
        events = client.events(self.task_id, since=self.since, order="newest", **self.page())
        return {"items": [compact.event(event) for event in events["items"]], **compact.paging(events)}


class Digest(Tool):
    """What waits for the owner, failed, completed or runs, and its cost. since is a time, or an age such as 8h."""

    name = "task_digest"
    hints = READS
    since: str | None = None

    def run(self, client: Session) -> Result:
        return compact.digest(client.digest(self.since, limit=10))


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


TOOLS: list[type[Tool]] = [Search, Events, Digest, Depend, Retry, Remember]
