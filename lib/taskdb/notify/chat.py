"""The owner's chat: what presses, replies and commands share."""

import time
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from taskdb.client import Admin, Client
from taskdb.errors import Unavailable
from taskdb.notify.config import NotifyConfig
from taskdb.notify.messages import Buttons, Change
from taskdb.notify.prompts import compose_prompt
from taskdb.notify.telegram import Reply, Telegram

# Well within a listener's turn.
_PATIENCE_SECONDS = 10


@dataclass(frozen=True)
class Place:
    chat: str
    topic: int | None

    @classmethod
    def of(cls, message: dict[str, Any]) -> "Place":
        """Outside a topic, a chain of replies has a thread id too, but Telegram refuses a message to that."""
        return cls(
            str(message["chat"]["id"]), message["message_thread_id"] if message.get("is_topic_message") else None
        )


class Chat:
    def __init__(self, store: Admin, config: NotifyConfig) -> None:
        self.store, self.config = store, config
        self.telegram = Telegram(config)
        # The group's id since it became a supergroup, if it has.
        self.moved_to: str | None = None

    @cached_property
    def owner(self) -> Client:
        return Client.through(self.store, self.store.agent("owner"))

    @cached_property
    def bot_name(self) -> str:
        reply = self.telegram.whoami()
        if reply.kind != "ok":
            raise Unavailable(reply.problem, reply.fix)
        return str(reply.result["username"])

    def is_ours(self, place: Place) -> bool:
        """The chat that is set up, or the owner's private one with the bot."""
        return place.chat in (self.config.chat, self.moved_to, self.config.owner)

    def say(self, place: Place, text: str, buttons: Buttons | None = None) -> Reply:
        """An answer to something that the owner has just done, so it skips the outbox and the quiet hours."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while True:
            reply = self.telegram.send(place.chat, place.topic, text, buttons or [])
            if reply.kind != "slow_down" or time.monotonic() + reply.retry_after > deadline:
                return reply
            time.sleep(reply.retry_after)

    def ask_again(self, place: Place, change: Change) -> None:
        prompt = change["prompt"] or {}
        text, buttons = compose_prompt(change, prompt, is_heard=True)
        if (reply := self.say(place, text, buttons)).kind == "ok":
            about = {"id": change["task_id"], "question": prompt.get("question"), "attempt": prompt.get("attempt")}
            sent = {"chat": place.chat, "message_id": str(reply.result["message_id"]), "text": text}
            self.store.call("notify_messages", about | sent)

    def outcome(self, task_id: str, **prompt: int) -> str | None:
        """What became of a `question` or an `attempt`, or None while it is open."""
        found: str | None = self.store.call("notify_prompts", {"id": task_id, **prompt})["outcome"]
        return found

    def close_decided(self, chat: str) -> bool:
        """Take the buttons from messages whose matter is decided, and say how. Returns whether there were any."""
        decided = self.store.call("notify_messages", {"chat": chat})["decided"]
        for message in decided:
            reply = self.telegram.edit(chat, int(message["message_id"]), f"{message['text']}\n\n✓ {message['outcome']}")
            if reply.kind in ("slow_down", "outage"):
                return False
            # Any other refusal lasts: the message was deleted, or another notifier has just edited it.
            self.store.call("notify_messages", {"chat": chat, "message_id": message["message_id"]})
        return bool(decided)
