"""Delivering the outbox: one message a turn, in order, at least once."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from taskdb.client import Admin
from taskdb.notify.config import NotifyConfig
from taskdb.notify.messages import Change, compose
from taskdb.notify.telegram import Reply, Telegram

log = logging.getLogger("taskdb.notify")

# Telegram allows about one message a second in a chat, and twenty a minute in a group.
CHAT_PACE_SECONDS = 1.05
GROUP_PACE_SECONDS = 3.05


@dataclass(frozen=True)
class Step:
    """Where things stand after one step, and how long to wait before the next."""

    state: Literal["empty", "quiet", "busy", "misconfigured", "outage"]
    wait: float = 0
    waiting: int = 0
    reply: Reply | None = None


class Notifier:
    def __init__(self, store: Admin, config: NotifyConfig) -> None:
        self.messages_sent = 0
        self.changes_sent = 0
        self.changes_refused = 0
        self._store = store
        self._config = config
        self._telegram = Telegram(config)
        self._is_subscribed = False
        # The changes of a message that Telegram refused. They are halved until the one at fault is found.
        self._suspects: list[int] = []
        self._tried_shorter = False

    def subscribe(self) -> None:
        """From here on, changes are queued."""
        if not self._is_subscribed:
            self._store.call("notify_subscribe")
            self._is_subscribed = True

    def waiting(self) -> int:
        return int(self._take(peek=True)["waiting"])

    def step(self) -> Step:
        quiet = self._config.is_quiet_now()
        batch = self._take(peek=quiet)
        if not batch["waiting"]:
            return Step("empty")
        if quiet:
            return Step("quiet", wait=15, waiting=batch["waiting"])
        if "turn" not in batch:
            return Step("busy", wait=0.2 if batch["sending"] else batch["wait"], waiting=batch["waiting"])
        # Another notifier may have sent the last of them since they were counted.
        if not batch["items"]:
            self._store.call("notify_settle", {"turn": batch["turn"]})
            return Step("empty")

        chat = batch["chat"] or self._config.chat
        text, covered = compose(self._next_changes(batch["items"]), brief=self._tried_shorter)
        reply = self._telegram.send(chat, text)
        pause = max(reply.retry_after, GROUP_PACE_SECONDS if chat.startswith(("-", "@")) else CHAT_PACE_SECONDS)
        outcome = self._outcome(reply, covered)
        self._store.call("notify_settle", {"turn": batch["turn"], "pause": f"{pause:.3f}s", **outcome})
        if reply.kind == "misconfigured" or reply.kind == "outage":
            return Step(reply.kind, waiting=batch["waiting"], reply=reply)
        return Step("busy", waiting=batch["waiting"])

    def _take(self, peek: bool) -> Any:
        self.subscribe()
        return self._store.call("notify_take", {"mute": self._config.mute, "chat": self._config.chat, "peek": peek})

    def _next_changes(self, waiting: list[Change]) -> list[Change]:
        suspects = set(self._suspects)
        suspected = [change for change in waiting if change["id"] in suspects]
        self._tried_shorter &= bool(suspected)
        return suspected[: (len(suspected) + 1) // 2] or waiting

    def _outcome(self, reply: Reply, covered: Sequence[Change]) -> dict[str, object]:
        if reply.kind == "ok":
            self.messages_sent += 1
            self.changes_sent += len(covered)
            return {"sent": [str(change["id"]) for change in covered]}
        if reply.kind == "moved":
            log.warning("The group has a new id. Set TELEGRAM_CHAT_ID=%s", reply.new_chat)
            return {"chat_moved_from": self._config.chat, "chat_moved_to": reply.new_chat}
        if reply.kind == "refused":
            if len(covered) > 1 or not self._tried_shorter:
                self._suspects = [change["id"] for change in covered]
                self._tried_shorter = len(covered) == 1
                return {}
            log.warning("Gave up on the message for task %s. %s", covered[0]["task_id"][:8], reply.problem)
            self.changes_refused += 1
            return {"refused": str(covered[0]["id"]), "error": reply.problem}
        return {} if reply.kind == "slow_down" else {"error": f"{reply.problem}. {reply.fix}"}
