"""One session of an agent that does random things until it is killed. Arguments: SESSION JOURNAL DSN OWNER_DSN PROFILE.

Each answered call appends a line to the journal: its session, time, name and repeats, and the *marks* of what the
store acknowledged, or null if it refused. A mark is a text that no other write has, by which the checker finds the
write.
"""

import itertools
import json
import random
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

from taskdb import Admin, Client, Conflict, Forbidden, LeaseLost, NotFound, Unavailable

LEASE_SECONDS = 3
TEAM = "crew"
_PATIENCE_SECONDS = 120
_REFUSALS = (Conflict, Forbidden, LeaseLost, NotFound)
_Weights = dict[Callable[[], object], float]
Result = TypeVar("Result")


class Held(NamedTuple):
    id: str
    attempt: int
    is_order: bool


class Agent:
    def __init__(self, session: str, journal: str, dsn: str, owner_dsn: str, profile: str) -> None:
        self.session, self.profile = session, profile
        self.client = Client(profile, dsn=dsn, session=session)
        self.owner, self.admin = Client("owner", dsn=owner_dsn, session=session), Admin(dsn=owner_dsn)
        self.chance = random.Random(session)
        self.journal = open(journal, "ab", buffering=0)  # noqa: SIM115 (open until the process is killed)
        self.numbers = itertools.count()
        self.held: list[Held] = []
        self.story: str | None = None

    def run(self) -> None:
        anytime: _Weights = {self.add: 10, self.post_order: 3, self.turn_story: 0.5, self.judge: 2, self.grant: 0.1}
        idle: _Weights = {self.claim: 5, self.claim_many: 11}
        busy: _Weights = {self.note: 24, self.message: 30, self.heartbeat: 6, self.submit: 8, self.submit_many: 2}
        busy |= {self.release: 2, self.delegate: 7, self.ask: 1}
        while True:
            weights = anytime | (busy if self.held else idle)
            with suppress(*_REFUSALS):
                self.chance.choices(list(weights), list(weights.values()))[0]()

    def call(
        self,
        name: str,
        write: Callable[[str], Result],
        marks: Callable[[Result], Iterable[str]] | None = None,
    ) -> Result:
        """Repeat a write until it is answered. It is given a new mark, which also serves as its key."""
        mark = f"{self.session} {next(self.numbers)}"
        gives_up_at = time.monotonic() + _PATIENCE_SECONDS
        for repeats in itertools.count():
            try:
                result = write(mark)
                break
            except Unavailable:
                if time.monotonic() > gives_up_at:
                    raise
                time.sleep(min(0.01 * repeats, 0.2))
            except _REFUSALS:
                self.record(name, repeats, None)
                raise
        self.record(name, repeats, list(marks(result)) if marks else [mark])
        return result

    def record(self, name: str, repeats: int, marks: list[str] | None) -> None:
        self.journal.write(json.dumps([self.session, time.time(), name, repeats, marks]).encode() + b"\n")

    def on_held(self, name: str, write: Callable[[Held, str], Result]) -> Result:
        task = self.chance.choice(self.held)
        try:
            return self.call(name, lambda mark: write(task, mark))
        except _REFUSALS:
            self.held.remove(task)
            raise

    def add(self, name: str = "add", **fields: Any) -> str:
        if self.story and self.chance.random() < 0.3:
            fields["parent_id"] = self.story
        fields.setdefault("priority", self.chance.randrange(4))
        return self.call(name, lambda mark: self.client.add(mark, team=TEAM, idempotency_key=mark, **fields))["id"]

    def post_order(self, name: str = "order", **fields: Any) -> None:
        # Many summaries fail this, so some bonds are lost.
        fields["criteria"] = [{"text": "It has a 7", "check": {"type": "contains", "value": "7"}}]
        # At the head of the queue, an order and its part often meet in one batch.
        fields["priority"] = 3
        self.add(name, price=self.chance.randint(10, 30), bond=self.chance.randint(1, 5), **fields)

    def delegate(self) -> None:
        for order in [task for task in self.held if task.is_order][:1]:
            self.post_order("delegate", delegated_from=order.id, attempt=order.attempt)
            if self.chance.random() < 0.8:
                self.release(order)

    def turn_story(self) -> None:
        story, self.story = self.story, None
        if story is None:
            self.story = self.add("story", kind="story")
        else:
            self.call("cancel", lambda mark: self.client.cancel(story, reason=mark))

    def claim(self) -> None:
        def one(mark: str) -> list[Any]:
            claim = self.client.claim(another=True, lease=LEASE_SECONDS, idempotency_key=mark)
            return [claim] if claim else []

        self.take("claim", one)

    def claim_many(self) -> None:
        size = self.chance.randint(2, 8)
        self.take("claim_many", lambda mark: self.client.claim_many(size, lease=LEASE_SECONDS, idempotency_key=mark))

    def take(self, name: str, claim: Callable[[str], Any]) -> None:
        claims = self.call(name, claim, lambda got: (f"{self.session} took {c['id']} {c['attempt']}" for c in got))
        self.held += [Held(claim["id"], claim["attempt"], claim["terms"] is not None) for claim in claims]

    def note(self) -> None:
        self.on_held("note", lambda t, mark: self.client.note(t.id, mark, attempt=t.attempt, idempotency_key=mark))

    def message(self) -> None:
        add = self.client.add_messages
        self.on_held("message", lambda t, mark: add(t.id, [{"text": mark}], attempt=t.attempt, idempotency_key=mark))

    def heartbeat(self) -> None:
        task = self.chance.choice(self.held)
        sent = []

        def beat(mark: str) -> bool:
            sent.append(mark)
            return self.client.heartbeat(task.id, attempt=task.attempt, message=mark, idempotency_key=mark)["cancelled"]

        self.call("heartbeat", beat, lambda cancelled: [] if cancelled else sent[:1])

    def ask(self) -> None:
        asked = self.on_held(
            "ask", lambda t, mark: self.client.ask(t.id, mark, attempt=t.attempt, idempotency_key=mark)
        )
        self.call("answer", lambda mark: self.owner.answer(asked["task_id"], mark, question=asked["id"]))

    def submit(self) -> None:
        task = self.held.pop(0)
        self.call("submit", lambda mark: self.client.submit(task.id, summary=mark, attempt=task.attempt))

    def submit_many(self) -> None:
        batch, self.held = self.held, []
        marks = {task.id: f"{self.session} {next(self.numbers)}" for task in batch}
        self.call(
            "submit_many",
            lambda _: self.client.submit_many(
                [{"id": t.id, "attempt": t.attempt, "summary": marks[t.id]} for t in batch]
            ),
            lambda page: (marks[item["id"]] for item in page["items"] if "error" not in item),
        )

    def release(self, task: Held | None = None) -> None:
        self.held.remove(task := task or self.held[0])
        self.call("release", lambda mark: self.client.release(task.id, mark, attempt=task.attempt))

    def judge(self) -> None:
        waiting = self.call("reviews", lambda _: self.client.call("order_review_list", {"limit": 5}), lambda _: [])
        for order in waiting["items"]:
            self.give_verdict(order["id"], order["attempt"])

    def give_verdict(self, order: str, attempt: int) -> None:
        decision = self.chance.choice(["accepted", "accepted", "accepted", "rejected", "reopened"])
        self.call(
            "verdict",
            lambda _: self.client.verdict(order, decision == "accepted", retry=decision == "reopened", attempt=attempt),
            lambda _: [f"{order} {attempt} {decision}"],
        )

    def grant(self) -> None:
        self.call("grant", lambda mark: self.admin.grant(self.profile, 200, mark, idempotency_key=mark))


if __name__ == "__main__":
    Agent(*sys.argv[1:]).run()
