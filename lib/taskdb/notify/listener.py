"""Reading the bot's updates in a way that leaves it usable for another program.

Telegram has one queue of updates for each bot, and confirming one confirms all before it. So an update that isn't ours
is left in the queue, with whatever follows it, and the store remembers which of those we have handled. The settings
that Telegram keeps for a bot (its webhook, `allowed_updates` and its menu of commands) are never written.
"""

import logging
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile
from threading import Event, Thread
from typing import Any

from taskdb.errors import Forbidden, TaskDBError, Unavailable
from taskdb.notify.chat import Chat
from taskdb.notify.incoming import on_message
from taskdb.notify.presses import on_press
from taskdb.notify.telegram import Reply

log = logging.getLogger("taskdb.notify")

_LONG_POLL_SECONDS = 20
_REST_SECONDS = 0.3
# While an update is left in the queue, Telegram answers at once instead of waiting for a new one.
SHORT_POLL_SECONDS = 2.0
# After the last decision, so that a press that comes too late is told so.
_LINGER_SECONDS = 600
_DIGEST_BUTTON_SECONDS = 24 * 3600
# Telegram shows a hundred at a time. Whoever has let this many pile up isn't reading.
_MOST_LEFT = 80
# The first and the longest pause after a 409. Trying again costs a webhook nothing, but ends another reader's wait.
PAUSE_SECONDS = {"webhook": (15.0, 60.0), "other_reader": (30.0, 1800.0)}


class Listener:
    def __init__(self, chat: Chat) -> None:
        self._chat = chat
        self._id = str(uuid.uuid4())
        self._has_turn = False
        self._is_busy = False
        self._has_left = False
        self._failures = 0
        self._seen: set[int] = set()
        # What the store was last told. At first that is unknown.
        self._problem: str | None = None

    def is_expected(self, within: float = float("inf")) -> bool:
        """Whether something awaits the owner: a decision at most `within` seconds old, or a digest's buttons."""
        if self._chat.config.owner is None:
            return False
        try:
            ages = self._chat.store.call("notify_prompts")
        except (Forbidden, Unavailable):
            return False
        limits = {"newest_age": within, "digest_age": _DIGEST_BUTTON_SECONDS}
        return self._is_busy or any(ages[key] is not None and ages[key] <= limit for key, limit in limits.items())

    @contextmanager
    def listening(self, stop: Event, always: bool = False) -> Iterator[None]:
        """In the background: `always`, or else only while something awaits the owner."""
        # A daemon, because a long poll can't be interrupted. What it hasn't confirmed comes again.
        Thread(target=self._listen, args=[stop, always], name="task-db listener", daemon=True).start()
        try:
            yield
        finally:
            self.leave()

    def leave(self) -> None:
        """Let the next notifier listen at once."""
        self._has_left = True
        with suppress(TaskDBError):
            self._end_turn()

    def hear(self, seconds: int = 0) -> float:
        """Handle what has arrived, or does within `seconds`. Returns how long to wait before the next time."""
        turn = self._renew_turn()
        if not turn["is_yours"]:
            return 1
        reply = self._chat.telegram.updates(seconds)
        if reply.kind != "ok":
            return self._after_failure(reply, turn["conflicts"])
        self._failures = 0
        # The newer of two readers wins, so only a wait that ran its length shows that the other has gone.
        # Where no wait is possible, the next 409 brings the trouble back, with a longer pause than the last.
        if turn["conflicts"] and seconds and not reply.result:
            self._renew_turn(conflicts=0)
        if not (turn["conflicts"] and seconds and self._has_news(reply.result)):
            self._report("", "")
        self._is_busy = self._has_news(reply.result)
        self._seen = {update["update_id"] for update in reply.result}
        try:
            return SHORT_POLL_SECONDS if self._handle_all(reply.result, turn["handled"]) else _REST_SECONDS
        finally:
            self._is_busy = False

    def _has_news(self, updates: list[dict[str, Any]]) -> bool:
        return any(update["update_id"] not in self._seen for update in updates)

    def _listen(self, stop: Event, always: bool) -> None:
        listens_until, pause = 0.0, _REST_SECONDS
        while not stop.wait(pause) and not self._has_left:
            pause = _REST_SECONDS
            try:
                if always or self.is_expected():
                    listens_until = time.monotonic() + _LINGER_SECONDS
                if time.monotonic() < listens_until:
                    pause = self.hear(_LONG_POLL_SECONDS)
                else:
                    self._end_turn()
            except Forbidden:
                # An agent's notifier on a shared server only sends.
                return
            except TaskDBError:
                pause = 1

    def _handle_all(self, updates: list[dict[str, Any]], earlier: list[int]) -> bool:
        """Returns whether any are left in the queue."""
        ids = [update["update_id"] for update in updates]
        handled = set(earlier) & set(ids)
        for update in updates:
            if update["update_id"] not in handled and self._handle(update):
                handled.add(update["update_id"])
                if not self._renew_turn(handled=[str(number) for number in handled])["is_yours"]:
                    return True
        given_up = set(ids[:-_MOST_LEFT])
        if done := list(takewhile(lambda number: number in handled or number in given_up, ids)):
            self._chat.telegram.confirm(done[-1])
        return len(done) < len(ids)

    def _handle(self, update: dict[str, Any]) -> bool:
        """Returns whether it was ours."""
        try:
            match update:
                case {"callback_query": dict(press)}:
                    return on_press(self._chat, press)
                case {"message": dict(message)}:
                    return on_message(self._chat, message)
        except Unavailable:
            raise
        except Exception as error:
            # Or else one odd update would come again and again, and stop all those behind it.
            log.warning("Skipped an update that could not be handled (%s).", type(error).__name__)
            return True
        return False

    def _after_failure(self, reply: Reply, conflicts: int) -> float:
        if reply.kind in PAUSE_SECONDS:
            first, longest = PAUSE_SECONDS[reply.kind]
            self._report(reply.problem, reply.fix)
            # Many tries at a webhook say nothing about a reader that may follow it.
            conflicts = conflicts + 1 if reply.kind == "other_reader" else min(conflicts + 1, 3)
            self._renew_turn(conflicts=conflicts, rest=f"{min(first * 2 ** min(conflicts - 1, 20), longest):.3f}s")
            return _REST_SECONDS
        self._failures += 1
        # One lost poll is no news.
        if reply.kind == "misconfigured" or self._failures > 5:
            self._report(reply.problem, reply.fix)
        return float(max(min(_REST_SECONDS * 2 ** min(self._failures, 7), 30), reply.retry_after))

    def _report(self, problem: str, fix: str) -> None:
        if problem != self._problem:
            trouble = {"chat": self._chat.config.chat, "kind": "receiving", "problem": problem, "fix": fix}
            self._chat.store.call("notify_trouble", trouble)
            if problem or self._problem:
                log.warning("%s", f"{problem}. {fix}" if problem else "Telegram's updates arrive again.")
            self._problem = problem

    def _renew_turn(self, **state: object) -> Any:
        if self._has_left and "rest" not in state:
            return {"is_yours": False}
        turn = self._chat.store.call("notify_listen", {"bot": self._chat.config.bot, "listener": self._id, **state})
        self._has_turn = turn["is_yours"] and "rest" not in state
        if not turn["is_yours"]:
            self._problem = None
        return turn

    def _end_turn(self) -> None:
        if self._has_turn:
            self._renew_turn(rest="0s")
