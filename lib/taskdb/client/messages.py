"""What an attempt says while it runs."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Unpack, cast

from taskdb.client.base import AgentCaller
from taskdb.errors import Unavailable

if TYPE_CHECKING:
    from taskdb.queue_types import Message, MessagePage, NewMessage
    from taskdb.types import Paging

END_STATUSES = ("completed", "failed", "cancelled", "expired")
_PATIENCE_SECONDS = 60


class MessageCalls(AgentCaller):
    def add_messages(
        self,
        task_id: str,
        messages: Sequence[NewMessage],
        *,
        attempt: int | None = None,
        idempotency_key: str | None = None,
    ) -> int:
        """Append up to 1,000 messages to your attempt. Returns the number of the last."""
        args = {"id": task_id, "attempt": attempt, "messages": messages, "idempotency_key": idempotency_key}
        return int(self._write("message_add", args)["seq"])

    def messages(
        self, task_id: str, *, attempt: int | None = None, last: bool = False, **paging: Unpack[Paging]
    ) -> MessagePage:
        """List a task's messages, oldest first, or only the `last` page. A message's `seq` also serves as `after`."""
        args = {"id": task_id, "attempt": attempt, "last": last, **paging}
        return cast("MessagePage", self.call("message_list", args))

    def tail(self, task_id: str, *, after: int = 0, interval: float = 0.25) -> Iterator[Message]:
        """Yield each message once, until the task has ended. It outlasts a restart of the server."""
        answered_at = None
        while True:
            try:
                page = self.messages(task_id, after=str(after), limit=500)
            except Unavailable:
                if answered_at is None or time.monotonic() > answered_at + _PATIENCE_SECONDS:
                    raise
                time.sleep(interval)
                continue
            answered_at = time.monotonic()
            for message in page["items"]:
                after = message["seq"]
                yield message
            if page["next"] is None:
                if page["status"] in END_STATUSES:
                    return
                time.sleep(interval)
