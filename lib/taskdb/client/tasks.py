"""Adding, changing and finding tasks. An id may be a unique prefix of four or more characters."""

from __future__ import annotations

import time
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import date, timedelta
from typing import TYPE_CHECKING, Any, Literal, Unpack, cast

from taskdb.client.since import since_arg
from taskdb.client.task_types import TypeCalls, check_input

if TYPE_CHECKING:
    from taskdb.owner_types import Activity, Repository, Workload
    from taskdb.queue_types import TaskType
    from taskdb.types import (
        Board,
        BoardFilters,
        Changes,
        Event,
        EventPage,
        Fields,
        Filters,
        Found,
        NewFields,
        Note,
        Page,
        Paging,
        Ready,
        Received,
        Retried,
        Selection,
        Switched,
        Task,
        TaskDetail,
        Written,
    )

LOCAL_FLEET = (
    "This store is local to this machine, so only agents here see the fleet task. "
    "To share tasks between hosts, set TASKS_DSN to a shared server."
)


class TaskCalls(TypeCalls):
    def add(
        self, content: str | None = None, *, default_repo: str | None = None, **fields: Unpack[NewFields]
    ) -> Written:
        """Add a task. `default_repo` applies unless `repo` or the task's story gives one.

        A task with a `type` takes its title from its `input`, if it is given none. If the type requires a `brief`
        and the input has none, that is the title.
        """
        args = new_task_args({**fields, "content": content}, self.schema) | {"default_repo": default_repo}
        return self._with_fleet_warning(self._write("task_upsert", args, announce=True), fields)

    def update(self, task_id: str, **changes: Unpack[Changes]) -> Written:
        """Change a task. A field that is left out keeps its value, and None clears it."""
        return self.update_many([task_id], **changes)["items"][0]

    def update_many(
        self, ids: Sequence[str] = (), *, by_correlation: str | None = None, **changes: Unpack[Changes]
    ) -> Page[Written]:
        """Change several tasks, all or none, or the one task with a correlation id."""
        args = _resolved(changes) | {"ids": ids, "by_correlation": by_correlation}
        page: Page[Written] = self._write("task_update", args, announce=True)
        self._with_fleet_warning(page["items"][0], changes)
        return page

    def start(self, task_id: str, reason: str | None = None) -> Written:
        """Start a task, or resume a paused one. You then hold it, with no lease."""
        return self.update(task_id, status="in_progress", reason=reason)

    def done(self, task_id: str, reason: str | None = None, *, attempt: int | None = None) -> Written:
        """Complete a task. The result's `unblocked` names the tasks that were waiting for it."""
        return self.update(task_id, status="completed", reason=reason, attempt=attempt)

    def cancel(self, task_id: str, reason: str | None = None, *, revision: str | None = None) -> Written:
        """Cancel a task. A story takes its open slices with it; the result has `also_cancelled` and `stuck`.

        `revision`, from `show`, pins the task as you read it.
        """
        args = {"ids": [task_id], "status": "cancelled", "reason": reason, "revision": revision}
        return cast("Written", self._write("task_update", args, announce=True)["items"][0])

    def retry(
        self, task_id: str, note: str | None = None, *, revision: str | None = None, no_notify: bool = False
    ) -> Written:
        """Make a failed, expired or held task pending, with fresh tries. A running one is stopped, and begins again.

        The note is in the agent's next prompt. `revision`, from `show`, pins the task as you read it.
        """
        args = {"ids": [task_id], "note": note, "tasks_only": True, "revision": revision, "no_notify": no_notify}
        return cast("Written", self._write("task_retry", args, announce=True)["items"][0])

    def retry_many(self, ids: Sequence[str], note: str | None = None, *, no_notify: bool = False) -> Retried:
        """Retry several tasks, all or none. The id of a held fact lets that fact go."""
        args = {"ids": ids, "note": note, "no_notify": no_notify}
        return cast("Retried", self._write("task_retry", args, announce=True))

    def switch(self, task_id: str, *, reason: str | None = None, no_notify: bool = False) -> Switched:
        """Pause this session's task, or else the profile's latest, and start another."""
        args = {"id": task_id, "reason": reason, "no_notify": no_notify}
        return cast("Switched", self._write("task_switch", args, announce=True))

    def note(self, task_id: str, text: str, *, attempt: int | None = None, idempotency_key: str | None = None) -> Note:
        """Add a note to a task, for the next session to read."""
        args = {"id": task_id, "text": text, "attempt": attempt, "idempotency_key": idempotency_key}
        return cast("Note", self._write("task_note", args))

    def add_dependency(self, task_id: str, on: str, *, type: str | None = None) -> Written:
        """Block a task until the task `on` is completed.

        With the `type` relates, discovered-from or duplicates, add a link that never blocks instead.
        """
        return cast("Written", self._write("dependency_add", {"id": task_id, "on": on, "type": type}))

    def remove_dependency(self, task_id: str, on: str, *, type: str | None = None) -> Written:
        """Stop a task from waiting for the task `on`. With a `type`, or if it doesn't wait, remove their link."""
        return cast("Written", self._write("dependency_remove", {"id": task_id, "on": on, "type": type}))

    def show(self, task_id: str, *, all: bool = False) -> TaskDetail:
        """Show a task with up to 200 of each relation and its latest notes and events, or with `all` of them."""
        task = cast("TaskDetail", self.call("task_show", {"id": task_id, "all": all}))
        if "warnings" in task:
            _warn_of_cut_lists()
        return task

    def list(
        self,
        *,
        status: str | Sequence[str] | None = None,
        blocked: bool | None = None,
        archived: bool = False,
        recent: bool = False,
        **filters: Unpack[Filters],
    ) -> Page[Task]:
        """List tasks: open ones first, then by priority and age. The status "open" stands for all open ones.

        With `recent` they come newest first, by when they finished or else were added, and the archive is included.
        """
        args = {"status": status, "blocked": blocked, "archived": archived, **_resolved(filters)}
        args |= {"recent": True} if recent else {}
        return cast("Page[Task]", self.call("task_list", args))

    def ready(self, **filters: Unpack[Filters]) -> Ready:
        """List what this agent can start now. Here `repo` also lets in tasks that have none."""
        return cast("Ready", self.call("task_ready", _resolved(filters)))

    def board(self, *, recent: bool = False, blocked: bool | None = None, **filters: Unpack[BoardFilters]) -> Board:
        """List tasks by column. With `recent`, the finished ones come latest first, the archive included."""
        return cast("Board", self.call("task_board", {**_resolved(filters), "recent": recent, "blocked": blocked}))

    def search(
        self,
        query: str,
        *,
        status: str | Sequence[str] | None = None,
        blocked: bool | None = None,
        archived: bool = False,
        **filters: Unpack[Filters],
    ) -> Found:
        """Find tasks by a short id, or by words and parts of words in their text and notes, the archive included."""
        args = {"query": query, "status": status, "blocked": blocked, "archived": archived, **_resolved(filters)}
        return cast("Found", self.call("task_search", args))

    def activity(self, days: int = 14, **filters: Unpack[Selection]) -> Page[Activity]:
        """Count the completed and the failed tasks that you see, by hour and agent."""
        return cast("Page[Activity]", self.call("task_activity", {"days": days, **_resolved(filters)}))

    def workload(
        self, *, blocked: bool | None = None, limit: int | None = None, **filters: Unpack[Selection]
    ) -> Page[Workload]:
        """Count each agent's open tasks by column, with the first few of each and its attempts that timed out."""
        args = {"blocked": blocked, "limit": limit, **_resolved(filters)}
        return cast("Page[Workload]", self.call("task_workload", args))

    def repos(self) -> Page[Repository]:
        """List the repositories of the tasks that you see."""
        return cast("Page[Repository]", self.call("repo_list", {}))

    def events(
        self,
        task_id: str | None = None,
        *,
        since: str | date | timedelta | None = None,
        order: Literal["oldest", "newest"] | None = None,
        **paging: Unpack[Paging],
    ) -> EventPage:
        """List one task's events, oldest first, or every visible task's, newest first."""
        return cast("EventPage", self.call("event_list", {"id": task_id, "order": order, **since_arg(since), **paging}))

    def follow_events(
        self,
        task_id: str | None = None,
        *,
        after: str | None = None,
        since: str | date | timedelta | None = None,
        recent: int = 10,
        interval: float = 0.5,
    ) -> Iterator[Event]:
        """Yield the `recent` latest events, or those `after` a cursor or `since` a time, and then each new one once."""
        period, has_warned = since_arg(since), False
        if after is None and not period:
            latest = self.events(task_id, order="newest", limit=max(recent, 1))
            yield from reversed(latest["items"][:recent])
            after = latest["head"]
        while True:
            args = {"id": task_id, "order": "oldest", "after": after, "limit": 500, "count": False}
            page: EventPage = self.call("event_list", args | period)
            period = {}
            if page.get("removed_before") and not has_warned:
                has_warned = True
                _warn_of_gaps(page["removed_before"])
            yield from page["items"]
            after = page["next"] or page["head"]
            if page["next"] is None:
                time.sleep(interval)

    def receive(self, messages: Sequence[object], *, no_notify: bool = False) -> Sequence[Received]:
        """Turn bus messages into untrusted inbox tasks. Returns an outcome for each, in order."""
        result = self._write("inbox_receive", {"messages": messages, "no_notify": no_notify}, announce=True)
        return cast("Sequence[Received]", result["items"])

    def _with_fleet_warning(self, task: Written, given: Fields) -> Written:
        if given.get("scope") and task["scope"] == "fleet" and self._database.is_private:
            task["warnings"].append(LOCAL_FLEET)
        return task


def new_task_args(fields: Mapping[str, Any], schema: Callable[[str], TaskType]) -> dict[str, Any]:
    """A new task's fields as the store takes them: with their dates resolved, and a typed one's input checked."""
    args = _resolved(fields)
    if type_name := fields.get("type"):
        definition = schema(type_name)
        check_input(definition, fields.get("input"), fields.get("content"))
        args["type_version"] = definition["version"]
    return args


def _resolved(fields: Mapping[str, Any]) -> dict[str, Any]:
    if fields.get("every"):
        from taskdb.client.every import with_local_zone

        fields = {**fields, "every": with_local_zone(fields["every"])}
    if not any(map(fields.get, ("due", "due_before", "deadline", "not_before"))):
        return dict(fields)
    from taskdb.client.due import with_resolved_dates

    return with_resolved_dates(fields)


def _warn_of_gaps(removed_before: str) -> None:
    import logging

    logging.getLogger("taskdb").warning("Retention has removed some events of ended tasks, up to %s.", removed_before)


def _warn_of_cut_lists() -> None:
    """A program written for release 0.1.0 takes the lists for whole. Our own callers read the counts."""
    warnings.filterwarnings("ignore", "show", RuntimeWarning, module=r"taskdb\.|task_mcp\.")
    message = 'show() left tasks out of "depends_on" or "blocks". Pass all=True for every one.'
    warnings.warn(message, RuntimeWarning, stacklevel=3)
