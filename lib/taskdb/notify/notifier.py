"""Delivering the outbox: one message a turn, in order, at least once."""

import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any, Literal

from taskdb.client import Admin
from taskdb.notify.chat import Chat
from taskdb.notify.config import NotifyConfig
from taskdb.notify.digest import digest_message
from taskdb.notify.listener import Listener
from taskdb.notify.messages import Buttons, Change, alert_text, compose, refusal_notice
from taskdb.notify.prompts import compose_prompt
from taskdb.notify.telegram import FIX_THE_CHAT, Reply

log = logging.getLogger("taskdb.notify")

# Telegram allows about one message a second in a chat, and twenty a minute in a group.
CHAT_PACE_SECONDS = 1.05
GROUP_PACE_SECONDS = 3.05
_MOST_REVIEWS = 10
# Between looks at what the clock has brought, and at what was decided elsewhere.
LOOK_SECONDS = 2.0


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
        self.takes_commands = config.commands
        # Whether a worker is still to be watched or summed up, or a message to be edited.
        self.has_more_to_come = False
        self._chat = Chat(store, config)
        self.listener = Listener(self._chat)
        self._store = store
        self._config = config
        self._is_the_owners = False
        self._next_look = 0.0
        self._is_subscribed = self._was_quiet = False
        # The changes of a message that Telegram refused. They are halved until the one at fault is found.
        self._suspects: set[int] = set()
        # How often that one was refused: after once it goes shorter, and after twice as a mere notice.
        self._refusals = 0
        self._refusal = ""

    def subscribe(self) -> None:
        """From here on, changes are queued."""
        self._call("notify_subscribe")
        if not self._is_subscribed and self._config.owner is None:
            self._call("notify_trouble", kind="receiving")
        self._is_subscribed = True

    def look(self) -> None:
        """Queue what is due, and take the buttons from what was decided elsewhere."""
        if not self._is_subscribed:
            self.subscribe()
        found = self._call("notify_schedule", **self._config.digest.as_args())
        self._is_the_owners, self._chat.moved_to = found["reader"] == "owner", found["chat_moved_to"]
        chats = {self._chat.moved_to or self._config.chat, self._config.owner or self._config.chat}
        edited = [self._chat.close_decided(chat) for chat in chats if self._is_the_owners]
        self.has_more_to_come = found["more_to_come"] or any(edited)
        self._next_look = time.monotonic() + LOOK_SECONDS

    def has_work(self) -> bool:
        self.look()
        return self.has_more_to_come or bool(self._take(peek=True)["waiting"])

    def step(self) -> Step:
        if time.monotonic() >= self._next_look:
            self.look()
        quiet = self._config.quiet_seconds()
        batch = self._take(peek=quiet > 0)
        if quiet and not self._was_quiet:
            self._call("notify_quiet", seconds=quiet)
        self._was_quiet = quiet > 0
        if not batch["waiting"]:
            return Step("empty")
        if quiet:
            return Step("quiet", wait=15, waiting=batch["waiting"])
        if "turn" not in batch:
            return Step("busy", wait=0.2 if batch["sending"] else batch["wait"], waiting=batch["waiting"])
        # Another notifier may have sent the last of them since they were counted.
        if not batch["items"]:
            self._call("notify_settle", turn=batch["turn"])
            return Step("empty")

        chat = batch["chat_moved_to"] or self._config.chat
        changes = self._next_changes(batch["items"])
        text, buttons, covered = self._next_message(changes, batch["digest_since"])
        reply = self._chat.telegram.send(chat, self._config.thread, text, buttons)
        # Not even a notice without the title gets through, so the fault is the chat's and not the message's.
        if reply.kind == "refused" and self._refusals > 1:
            reply, self._refusals = Reply("misconfigured", reply.problem, FIX_THE_CHAT), 0
        pause = max(reply.retry_after, GROUP_PACE_SECONDS if chat.startswith(("-", "@")) else CHAT_PACE_SECONDS)
        outcome = self._outcome(reply, covered)
        if buttons or (len(covered) == 1 and covered[0]["prompt"]):
            outcome["text"] = text
        self._call("notify_settle", turn=batch["turn"], pause=f"{pause:.3f}s", **outcome)
        if reply.kind == "misconfigured" or reply.kind == "outage":
            return Step(reply.kind, waiting=batch["waiting"], reply=reply)
        return Step("busy", waiting=batch["waiting"])

    def _call(self, function: str, **args: object) -> Any:
        return self._store.call(function, {"chat": self._config.chat, **args})

    def _take(self, peek: bool) -> Any:
        return self._call("notify_take", mute=self._config.mute, peek=peek)

    def _next_changes(self, waiting: list[Change]) -> list[Change]:
        suspected = [change for change in waiting if change["id"] in self._suspects]
        if not suspected:
            self._refusals = 0
        return suspected[: (len(suspected) + 1) // 2] or waiting

    def _next_message(self, changes: list[Change], since: str | None) -> tuple[str, Buttons, Sequence[Change]]:
        """An alert, the digest, a question or a review goes alone. A flood of reviews joins the other changes."""
        if self._refusals > 1:
            return refusal_notice(changes[0]), [], changes[:1]
        if changes[0]["status"] == "alert":
            return alert_text(changes[0], brief=self._refusals > 0), [], changes[:1]
        if changes[0]["status"] == "digest":
            digest = (self._chat.owner if self._is_the_owners else self._store).call("notify_digest", {"since": since})
            is_heard = self._is_the_owners and self._config.commands and not self._refusals
            return *digest_message(digest, is_heard), changes[:1]
        changes = list(takewhile(lambda change: change["status"] not in ("alert", "digest"), changes))
        prompts = [change for change in changes if change["prompt"] and not self._refusals]
        alone = [change for change in prompts if change["status"] == "question" or len(prompts) <= _MOST_REVIEWS]
        if alone and alone[0] is changes[0]:
            text, buttons = compose_prompt(alone[0], alone[0]["prompt"] or {}, self._config.owner is not None)
            return text, buttons, changes[:1]
        text, covered = compose(changes[: changes.index(alone[0])] if alone else changes, brief=self._refusals > 0)
        return text, [], covered

    def _outcome(self, reply: Reply, covered: Sequence[Change]) -> dict[str, object]:
        if reply.kind == "ok":
            self.messages_sent += 1
            if self._refusals > 1:
                log.warning("Set aside the message for task %s. %s", covered[0]["task_id"][:8], self._refusal)
                self.changes_refused += 1
                return {"refused": str(covered[0]["id"]), "error": self._refusal}
            self.changes_sent += len(covered)
            message_id = (
                reply.result.get("message_id") if isinstance(reply.result, dict) and len(covered) == 1 else None
            )
            return {"sent": [str(change["id"]) for change in covered], "message_id": message_id}
        if reply.kind == "moved":
            log.warning("The group has a new id. Set TELEGRAM_CHAT_ID=%s", reply.new_chat)
            return {"chat_moved_to": reply.new_chat}
        if reply.kind == "refused":
            self._suspects = {change["id"] for change in covered}
            self._refusals += len(covered) == 1
            self._refusal = reply.problem
            return {}
        return {} if reply.kind == "slow_down" else {"error": f"{reply.problem}. {reply.fix}"}
