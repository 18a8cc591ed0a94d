"""Hearing the owner's presses and replies.

An update is acknowledged only after it is handled, so one may come twice. The store lets it count once.
"""

import time
from threading import Event, Thread
from typing import Any

from taskdb.client import Admin, Client
from taskdb.errors import Forbidden, TaskDBError, Unavailable
from taskdb.notify.config import NotifyConfig
from taskdb.notify.prompts import Press, parse_press
from taskdb.notify.telegram import Telegram

_LONG_POLL_SECONDS = 20
_REST_SECONDS = 0.3
# After the last decision, so that a press that comes too late is told so.
_LINGER_SECONDS = 600


class Replies:
    def __init__(self, store: Admin, config: NotifyConfig) -> None:
        self._store = store
        self._config = config
        self._telegram = Telegram(config)
        self._offset: int | None = None
        self._is_busy = False

    def are_expected(self, within: float = float("inf")) -> bool:
        """Whether a question or a review is open that is at most `within` seconds old, and ours to decide."""
        if self._config.owner is None:
            return False
        try:
            age = self._store.call("notify_prompts")["newest_age"]
        except (Forbidden, Unavailable):
            return False
        return self._is_busy or (age is not None and age <= within)

    def listen_in_background(self, stop: Event) -> None:
        # A daemon, because a long poll can't be interrupted. What it hasn't acknowledged comes again.
        Thread(target=self._listen, args=[stop], name="task-db replies", daemon=True).start()

    def hear(self, seconds: int = 0) -> bool:
        """Handle what has arrived. Returns whether Telegram answered."""
        updates = self._telegram.updates(self._offset, seconds)
        self._is_busy = bool(updates)
        try:
            for update in updates or ():
                self._handle(update)
                self._offset = update["update_id"] + 1
            if updates:
                self._telegram.updates(self._offset, 0)
        finally:
            self._is_busy = False
        return updates is not None

    def _listen(self, stop: Event) -> None:
        failures = 0
        listens_until = 0.0
        while not stop.wait(min(_REST_SECONDS * 2**failures, 30)):
            try:
                if self.are_expected():
                    listens_until = time.monotonic() + _LINGER_SECONDS
                if time.monotonic() < listens_until:
                    failures = 0 if self.hear(_LONG_POLL_SECONDS) else min(failures + 1, 7)
            except Unavailable:
                time.sleep(1)

    def _handle(self, update: dict[str, Any]) -> None:
        match update:
            case {"callback_query": {"id": query, "from": {"id": sender}} as pressed}:
                self._on_press(query, sender, pressed)
            case {
                "message": {
                    "from": {"id": sender},
                    "chat": {"id": chat},
                    "text": str(text),
                    "reply_to_message": {"message_id": replied_to},
                }
            } if str(sender) == self._config.owner:
                self._on_reply(str(chat), replied_to, text)

    def _on_press(self, query: object, sender: object, pressed: dict[str, Any]) -> None:
        press = parse_press(pressed.get("data"))
        if str(sender) != self._config.owner or press is None:
            self._telegram.acknowledge(query, "That is for the owner to decide.")
            return
        try:
            outcome = self._decide(press)
        except Unavailable:
            raise
        except TaskDBError as error:
            self._telegram.acknowledge(query, f"Not done: {error.message}.")
            return
        self._telegram.acknowledge(query, outcome)
        match pressed:
            case {"message": {"chat": {"id": chat}, "message_id": message, "text": str(text)}}:
                self._telegram.edit(chat, message, f"{text}\n\n{outcome}")

    def _decide(self, press: Press) -> str:
        owner = self._owner()
        if press.is_answer:
            owner.answer(press.task_id, option=int(press.choice), question=press.number)
            return f"Answered with option {press.choice}."
        accept, retry = press.choice == "accept", press.choice == "retry"
        task = owner.verdict(press.task_id, accept, "decided on Telegram", retry=retry, attempt=press.number)
        return f"The order is {task['status']}."

    def _on_reply(self, chat: str, replied_to: object, text: str) -> None:
        asked = self._store.call("notify_prompts", {"chat": chat, "message_id": str(replied_to)})
        if asked is None:
            self._telegram.send(chat, "That reply was not used. Only a question takes one; notes go in the console.")
            return
        try:
            self._owner().answer(asked["id"], text, question=asked["question"])
            outcome = f"Answered ({asked['id'][:8]})."
        except Unavailable:
            raise
        except TaskDBError as error:
            outcome = f"Not answered: {error.message}."
        self._telegram.send(chat, outcome)

    def _owner(self) -> Client:
        return Client.through(self._store, self._store.agent("owner"))
