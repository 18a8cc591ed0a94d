"""Taking work from the queue, and keeping hold of it."""

from __future__ import annotations

import math
import os
import time
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Unpack, cast

from taskdb.client.task_types import TypeCalls
from taskdb.errors import Conflict, LeaseLost, Unavailable

if TYPE_CHECKING:
    from threading import Event

    from taskdb.db.listener import Listener
    from taskdb.queue_types import BatchClaim, Checking, Claim, ClaimOptions, Heartbeat, Held, Renewal
    from taskdb.types import Seconds

# Nothing announces a lease that runs out, and a pooler passes on no notification.
POLL_SECONDS = 1.0
# Why a server gives back a task that it took for a client.
CLAIMANT_LEFT = "the caller left before it got the task"
_MOST_REMEMBERED = 100_000


class ClaimCalls(TypeCalls):
    def claim(
        self,
        task_id: str | None = None,
        *,
        wait: bool | float = False,
        another: bool = False,
        take_over: bool = False,
        give_up: Event | None = None,
        **options: Unpack[ClaimOptions],
    ) -> Claim | None:
        """Take the best ready task, or a named one. Returns None if there is none.

        `wait` is True, or the most seconds to wait for one; setting `give_up` ends that. A session that
        already holds a claim gets it again, unless it asks for `another`.
        `take_over` takes the named task from another session of this agent.
        `start` counts as the first heartbeat.
        """
        args = {**options, "id": task_id, "another": another, "take_over": take_over}
        return cast("Claim | None", self._keep_trying("task_claim", args, wait, give_up))

    def claim_many(
        self,
        limit: int = 10,
        *,
        wait: bool | float = False,
        again: bool = False,
        check: Checking | None = None,
        after: str | None = None,
        **options: Unpack[ClaimOptions],
    ) -> Sequence[BatchClaim]:
        """Take up to `limit` ready tasks, best first, each with its input and attempt.

        With `again`, if the session already holds tasks, it gets those instead. With the id of a task as `after`, it
        gets like ones that follow it in the queue, if there are any.
        """
        seldom = {key: value for key, value in (("again", again), ("check", check), ("after", after)) if value}
        page = self._keep_trying("task_claim_many", {**options, "limit": limit, **seldom}, wait)
        claims: Sequence[BatchClaim] = page["items"] if page else []
        if len(self._type_of_claim) > _MOST_REMEMBERED:
            self._type_of_claim.clear()
        self._type_of_claim.update((claim["id"], (claim["type"], claim["type_version"])) for claim in claims)
        return claims

    def heartbeat(
        self,
        task_id: str,
        *,
        attempt: int | None = None,
        lease: Seconds | None = None,
        progress: float | str | None = None,
        message: str | None = None,
        runtime: Mapping[str, Any] | None = None,
        idempotency_key: str | None = None,
    ) -> Heartbeat:
        """Start an attempt or renew its lease. Stop working if the result says `cancelled`."""
        args = {"id": task_id, "attempt": attempt, "lease": lease, "progress": progress, "message": message}
        return cast(
            "Heartbeat", self._write("task_heartbeat", {**args, "runtime": runtime, "idempotency_key": idempotency_key})
        )

    def heartbeat_many(self, attempts: Sequence[Held], *, start: bool = True) -> Sequence[Renewal]:
        """Renew up to 1,000 leases. One that has ended raises nothing, and is no longer `held`.

        With `start` false, an attempt that was claimed ahead is renewed without being started.
        """
        items = [{"id": held["id"], "attempt": held["attempt"]} for held in attempts]
        return cast("Sequence[Renewal]", self._write("task_heartbeat_many", {"items": items, "start": start})["items"])

    def listener(self) -> Listener:
        """Listen for new work, in a claim loop of your own. A claim with `wait` that finds nothing arms it."""
        from taskdb.db.listener import Listener

        return Listener(self._database.listening_params())

    @cached_property
    def _type_of_claim(self) -> dict[str, tuple[str | None, int | None]]:
        """Spares a batch's submit one look-up for each task."""
        return {}

    def _keep_trying(
        self, function: str, args: Mapping[str, object], wait: bool | float, give_up: Event | None = None
    ) -> Any:
        args = {**args, "wait": wait is not False}
        result = self._try_claim(function, args)
        if result or not wait:
            return result
        deadline = math.inf if wait is True else time.monotonic() + wait
        given_key, own_key = args.get("idempotency_key"), os.urandom(16).hex()
        with self.listener() as listener:
            while not result and (remaining := deadline - time.monotonic()) > 0:
                listener.wait(min(remaining, POLL_SECONDS))
                if give_up and give_up.is_set():
                    break
                try:
                    result = self._try_claim(function, {**args, "idempotency_key": given_key or own_key})
                except Unavailable:
                    # The store answered before, so an outage is worth waiting out. The key recovers a lost claim.
                    continue
                except LeaseLost:
                    if given_key:
                        raise
                if result and result.get("items") == [] and not given_key:
                    result = None
                own_key = os.urandom(16).hex()
        return result

    def _try_claim(self, function: str, args: Mapping[str, object]) -> Any:
        try:
            result = self._write(function, args, announce=True)
        except Conflict:
            # A named task that is held or blocked may yet become free; one that has ended won't.
            if args["wait"] and args.get("id") and not self.call("task_show", {"id": args["id"]})["finished_at"]:
                return None
            raise
        # A key whose claims have all ended takes nothing more, so its empty page is an answer too.
        return result if result and (result.get("items") != [] or result.get("repeated")) else None
