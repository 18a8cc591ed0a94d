"""Ending an attempt, reading what came of it, and continuing from it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Unpack, cast

from taskdb.client.claims import ClaimCalls
from taskdb.client.task_types import check_input, checked_output
from taskdb.db.arguments import encode
from taskdb.errors import Invalid, NotFound, TooLarge

if TYPE_CHECKING:
    from taskdb.queue_types import (
        Background,
        BatchOutcome,
        BatchResult,
        Continuation,
        Diff,
        Submission,
        Submitted,
        TaskType,
    )
    from taskdb.types import Attempt, Page, Paging, Written


class ResultCalls(ClaimCalls):
    def submit(
        self,
        task_id: str,
        output: Any = None,
        *,
        summary: str | None = None,
        usage: Mapping[str, Any] | None = None,
        attempt: int | None = None,
        no_notify: bool = False,
    ) -> Submitted:
        """Complete a task that you hold. Sending the same result again changes nothing."""
        output = checked_output(self._type_of(task_id), output, summary)
        args = {"id": task_id, "attempt": attempt, "summary": summary, "output": output, "usage": usage}
        return cast("Submitted", self._write("task_submit", {**args, "no_notify": no_notify}, announce=True))

    def submit_many(
        self, results: Sequence[Submission], *, unless_asked: bool = False, no_notify: bool = False
    ) -> BatchResult:
        """Complete up to 1,000 tasks. One that is refused gets an `error`, and the others go through.

        With `unless_asked`, a task whose agent left without the answer to its question goes back to wait instead.
        """
        refused: dict[int, BatchOutcome] = {}
        items: list[Mapping[str, object]] = []
        for place, result in enumerate(results):
            try:
                definition = self._type_of(result["id"])
                if definition is None and len(result) == 2:
                    items.append(result)
                    continue
                output = checked_output(definition, result.get("output"), result.get("summary"))
                item = {key: value for key, value in {**result, "output": output}.items() if value is not None}
                if len(item) > 2:
                    # Text that can't be sent would otherwise fail the whole call.
                    encode(item)
                items.append(item)
            except (Invalid, NotFound, TooLarge) as error:
                held = {"id": result["id"], "attempt": result["attempt"], "changed": False}
                refused[place] = cast("BatchOutcome", held | error.as_json())
        args = {"items": items, "unless_asked": unless_asked, "no_notify": no_notify}
        batch: BatchResult = self._write("task_submit_many", args, announce=True)
        for place, outcome in refused.items():
            batch["items"].insert(place, outcome)
        batch["total"] = len(results)
        return batch

    def fail(
        self,
        task_id: str,
        reason: str | None = None,
        *,
        code: str | None = None,
        retryable: bool = False,
        usage: Mapping[str, Any] | None = None,
        unless_asked: bool = False,
        attempt: int | None = None,
        no_notify: bool = False,
    ) -> Written:
        """End your attempt as failed. A retryable failure requeues the task while it has attempts left."""
        args = {"id": task_id, "attempt": attempt, "code": code, "reason": reason, "retryable": retryable}
        args |= {"unless_asked": unless_asked, "no_notify": no_notify}
        return cast("Written", self._write("task_fail", {**args, "usage": usage}, announce=True))

    def release(
        self,
        task_id: str,
        reason: str | None = None,
        *,
        usage: Mapping[str, Any] | None = None,
        counts: bool = True,
        code: str | None = None,
        attempt: int | None = None,
        no_notify: bool = False,
    ) -> Written:
        """Give a task back. That uses up a try unless `counts` is false, and a task with none left fails."""
        args = {"id": task_id, "attempt": attempt, "reason": reason, "usage": usage, "counts": counts, "code": code}
        return cast("Written", self._write("task_release", {**args, "no_notify": no_notify}, announce=True))

    def attempts(self, task_id: str, *, accepted_only: bool = False, **paging: Unpack[Paging]) -> Page[Attempt]:
        """List a task's attempts, oldest first. With `accepted_only`, the accepted one or else NotFound."""
        args = {"id": task_id, "accepted_only": accepted_only, **paging}
        return cast("Page[Attempt]", self.call("attempt_list", args))

    def diff(self, task_id: str) -> Diff:
        """Fetch the stored diff of a checked task's latest change."""
        return cast("Diff", self.call("task_diff", {"id": task_id}))

    def background(self, task_id: str, repo: str | None = None) -> Background:
        """Fetch what a prompt needs beyond the task: its story, prerequisites, facts, and why its last try failed.

        A task that has no repository gets the facts of `repo`.
        """
        return cast("Background", self.call("task_background", {"id": task_id, "repo": repo}))

    def continue_task(
        self,
        task_id: str,
        brief: str | None = None,
        *,
        mode: str = "extend",
        input: Mapping[str, Any] | None = None,
        **fields: Unpack[Continuation],
    ) -> Written:
        """Add a task that goes on from a completed one: on its branch, or with "fork" on a new one."""
        definition = self.schema_of(task_id)
        # A type that has become continuable is so for its earlier tasks too.
        continues = definition and any(
            one["policy"]["continuable"] for one in (definition, self.schema(definition["name"]))
        )
        if definition and continues and isinstance(input, Mapping | None):
            # The store adds a brief if there is none.
            check_input(definition, {"brief": brief or "Continue.", **(input or {})})
        args = {"id": task_id, "brief": brief, "mode": mode, "input": input, **fields}
        return cast("Written", self._write("task_continue", args, announce=True))

    def _type_of(self, task_id: str) -> TaskType | None:
        known = self._type_of_claim.pop(task_id, None)
        if known is None:
            return self.schema_of(task_id)
        return None if known[0] is None else self.schema(known[0], known[1])
