"""Adding a whole graph of tasks in one call, and reading one back."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, Any, cast

from taskdb.client.tasks import LOCAL_FLEET, TaskCalls, new_task_args
from taskdb.db.database import JoinedDatabase
from taskdb.db.failures import NoAnswer
from taskdb.errors import TaskDBError, Unavailable

if TYPE_CHECKING:
    from taskdb.queue_types import TaskType
    from taskdb.types import Graph, Planned


class PlanCalls(TaskCalls):
    def plan(
        self,
        tasks: Sequence[Mapping[str, Any]],
        *,
        story: str | Mapping[str, Any] | None = None,
        idempotency_key: str | None = None,
        dry_run: bool = False,
        default_repo: str | None = None,
        no_notify: bool = False,
    ) -> Planned:
        """Add tasks and their dependencies, all or none. Each has a `key`, and any field of `add`.

        `depends_on` names keys or ids. `story` is a title, a new story's fields, or `{"id": …}` for one that exists.
        With `dry_run` nothing is stored, and the result has the `graph`.
        """
        schema = cache(self.schema)
        args = {
            "story": _entry(story, "the story", schema),
            "tasks": [_entry(task, None, schema) for task in tasks] if isinstance(tasks, list | tuple) else tasks,
            "idempotency_key": idempotency_key,
            "dry_run": dry_run,
            "default_repo": default_repo,
            "no_notify": no_notify,
        }
        if dry_run or isinstance(self._database, JoinedDatabase):
            planned: Planned = self._write("task_plan", args)
        else:
            planned = self._add_once(args)
        if self._database.is_private and any(_is_for_the_fleet(entry) for entry in (story, *tasks)):
            planned["warnings"].append(LOCAL_FLEET)
        return planned

    def graph(self, task_id: str) -> Graph:
        """Show a story's slices with their dependencies, or all that another task waits for and that waits for it."""
        return cast("Graph", self.call("task_graph", {"id": task_id}))

    def _add_once(self, args: dict[str, Any]) -> Planned:
        """A plan always goes with a key, so that after a lost reply it can be sent again."""
        is_made_up = args["idempotency_key"] is None
        if is_made_up:
            args["idempotency_key"] = f"plan-{os.urandom(8).hex()}"
        with suppress(NoAnswer):
            return cast("Planned", self._write("task_plan", args, announce=True))
        try:
            planned: Planned = self._write("task_plan", args, announce=True)
        except Unavailable as error:
            hint = f"It may have been added, so send it again only with the idempotency key {args['idempotency_key']}."
            raise NoAnswer(error.message, hint) from None
        if is_made_up and planned["existed"]:
            planned["existed"], planned["warnings"] = False, []
        return planned


def _is_for_the_fleet(entry: object) -> bool:
    return isinstance(entry, Mapping) and entry.get("scope") == "fleet"


def _entry(fields: object, label: str | None, schema: Callable[[str], TaskType]) -> object:
    """What is no task at all is left for the store to refuse."""
    if not isinstance(fields, Mapping) or "idempotency_key" in fields:
        return fields
    try:
        # A relative date keeps its words only beside a key, which in a plan is the plan's.
        args = new_task_args({**fields, "idempotency_key": "plan"}, lambda name: schema(str(name)))
    except Unavailable:
        raise
    except TaskDBError as error:
        label = label or f"task {json.dumps(str(fields.get('key', ''))[:60], ensure_ascii=False)}"
        raise type(error)(f"{label}: {error.message}", error.hint) from None
    del args["idempotency_key"]
    return args
