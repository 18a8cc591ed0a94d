"""An agent's questions, and the owner's answers."""

from __future__ import annotations

import math
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, cast

from taskdb.client.base import AgentCaller
from taskdb.errors import NotFound, Unavailable

if TYPE_CHECKING:
    from threading import Event

    from taskdb.types import Page, Question

_POLL_SECONDS = 0.25


class QuestionCalls(AgentCaller):
    def ask(
        self,
        task_id: str,
        question: str,
        options: Sequence[str] = (),
        *,
        wait: bool | float = False,
        attempt: int | None = None,
        no_notify: bool = False,
        idempotency_key: str | None = None,
    ) -> Question:
        """Ask the owner, which blocks the task until the answer. `wait` is True, or the most seconds to wait."""
        args = {"id": task_id, "question": question, "options": options, "attempt": attempt, "no_notify": no_notify}
        asked: Question = self._write("question_ask", {**args, "idempotency_key": idempotency_key}, announce=True)
        return self.wait_for_answer(asked["task_id"], wait, question=asked["id"]) if wait else asked

    def wait_for_answer(
        self, task_id: str, wait: bool | float = True, *, question: int | None = None, give_up: Event | None = None
    ) -> Question:
        """Return the task's latest question, once it is no longer `open` or the time is up."""
        deadline = math.inf if wait is True else time.monotonic() + wait
        asked = self._question(task_id, question)
        while asked["open"] and time.monotonic() < deadline and not (give_up and give_up.is_set()):
            time.sleep(_POLL_SECONDS)
            with suppress(Unavailable):
                asked = self._question(task_id, asked["id"])
        return asked

    def answer(
        self,
        task_id: str,
        answer: str | None = None,
        *,
        option: int | None = None,
        comment: str | None = None,
        question: int | None = None,
    ) -> Question:
        """Answer as the owner, in words or with the number of an option. `question` pins the one that you read.

        A `comment` is added to the option's words, as in "Land: thank you". The option alone decides.
        """
        args = {"id": task_id, "answer": answer, "option": option, "comment": comment, "question": question}
        return cast("Question", self._write("question_answer", args))

    def questions(self, task_id: str | None = None) -> Page[Question]:
        """List one task's questions, or the open ones of all tasks, oldest first."""
        return cast("Page[Question]", self.call("question_list", {"id": task_id}))

    def _question(self, task_id: str, wanted: int | None) -> Question:
        for question in reversed(self.questions(task_id)["items"]):
            if wanted in (None, question["id"]):
                return question
        raise NotFound("the task has no question", 'Ask one: task-db ask ID "Which of the two?"')
