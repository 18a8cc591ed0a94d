"""Random histories against a model of the queue, and one of orders with their parts and stories."""

from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass, field

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from taskdb import Conflict, LeaseLost
from tests.support.invariants import broken_rules
from tests.support.queue import typed

LEASE, DISPATCH, RUNNING, EXPIRY = 100, 150, 250, 600
AGENTS = st.sampled_from(["ada", "bob"])
INDEX = st.integers(0, 5)


@dataclass
class Attempt:
    task: "Task"
    number: int
    agent: str
    status: str
    ends_at: int
    runs_until: float = float("inf")

    @property
    def is_live(self):
        return self.status in ("claimed", "running")


@dataclass
class Task:
    id: str
    is_typed: bool
    budget: float
    expires_at: float
    status: str = "pending"
    attempts: list = field(default_factory=list)
    tries: int = 0

    def give_up(self, outcome, retry=True):
        self.tries += self.attempts[-1].status == "running"
        self.attempts[-1].status = outcome
        self.status = "pending" if retry and self.tries < self.budget else "failed"


class Queue(RuleBasedStateMachine):
    def __init__(self, store, clients, admin, seen):
        super().__init__()
        self.store, self.clients, self.admin, self.seen = store, clients, admin, seen
        self.tasks, self.attempts = [], []
        self.now = store.value("SELECT seconds FROM tasks.clock")

    def teardown(self):
        if unfinished := [task["id"] for task in self.clients["ada"].ready()["items"] + self.held()]:
            self.clients["ada"].update_many(unfinished, status="cancelled")

    def held(self):
        return self.clients["ada"].list(status="in_progress")["items"]

    def apply_timeouts(self):
        for task in self.tasks:
            if task.status == "in_progress" and task.attempts[-1].ends_at <= self.now:
                task.give_up("timed_out")
            if task.status == "pending" and task.expires_at <= self.now:
                task.status = "expired"

    def pick(self, index):
        attempt = self.attempts[-1 - index % len(self.attempts)]
        return attempt, self.clients[attempt.agent], attempt.task

    @contextmanager
    def refused_unless_running(self, attempt):
        if attempt.status == "running":
            yield
        else:
            with pytest.raises(Conflict if attempt.status == "claimed" else LeaseLost):
                yield

    @precondition(lambda self: sum(task.status == "pending" for task in self.tasks) < 2)
    @rule(budget=st.sampled_from([None, 1, 3]))
    def add(self, budget):
        limits = {"dispatch_timeout": DISPATCH, "running_timeout": RUNNING, "claim_within": EXPIRY}
        if budget:
            task_id = typed(self.clients["ada"], scope="fleet", max_attempts=budget, **limits)
            self.tasks.append(Task(task_id, True, budget, self.now + EXPIRY))
        else:
            task_id = self.clients["ada"].add("plain", scope="fleet")["id"]
            self.tasks.append(Task(task_id, False, float("inf"), float("inf")))

    @precondition(lambda self: self.tasks)
    @rule(agent=AGENTS, limit=st.integers(1, 2))
    def claim(self, agent, limit):
        expected = [task for task in self.tasks if task.status == "pending"][:limit]
        assert [c["id"] for c in self.clients[agent].claim_many(limit, lease=LEASE)] == [task.id for task in expected]
        for task in expected:
            status, wait = ("claimed", DISPATCH) if task.is_typed else ("running", LEASE)
            task.status = "in_progress"
            task.attempts.append(Attempt(task, len(task.attempts) + 1, agent, status, self.now + wait))
            self.attempts.append(task.attempts[-1])

    @precondition(lambda self: self.attempts)
    @rule(index=INDEX)
    def heartbeat(self, index):
        attempt, client, task = self.pick(index)
        if attempt.is_live or attempt.status == "cancelled":
            assert client.heartbeat(task.id, attempt=attempt.number)["cancelled"] != attempt.is_live
        else:
            with pytest.raises(LeaseLost):
                client.heartbeat(task.id, attempt=attempt.number)
        if attempt.status == "claimed":
            attempt.status, attempt.runs_until = "running", self.now + RUNNING
        attempt.ends_at = min(self.now + LEASE, attempt.runs_until)

    @precondition(lambda self: self.attempts)
    @rule(index=INDEX)
    def submit(self, index):
        attempt, client, task = self.pick(index)
        if attempt.status == "completed":
            assert not client.submit(task.id, summary="done", attempt=attempt.number)["changed"]
            return
        with self.refused_unless_running(attempt):
            client.submit(task.id, summary="done", attempt=attempt.number)
            attempt.status = task.status = "completed"

    @precondition(lambda self: self.attempts)
    @rule(index=INDEX, retryable=st.booleans())
    def fail(self, index, retryable):
        attempt, client, task = self.pick(index)
        with self.refused_unless_running(attempt):
            client.fail(task.id, f"while {attempt.status}", retryable=retryable, attempt=attempt.number)
            task.give_up("failed", retryable)

    @precondition(lambda self: self.attempts)
    @rule(index=INDEX)
    def release(self, index):
        attempt, client, task = self.pick(index)
        if attempt.is_live:
            client.release(task.id, attempt=attempt.number)
            task.give_up("released")
            self.apply_timeouts()
        else:
            with pytest.raises(LeaseLost):
                client.release(task.id, "too late", attempt=attempt.number)

    @precondition(lambda self: len(self.attempts) > 1)
    @rule(index=INDEX)
    def cancel(self, index):
        task = self.tasks[-1 - index % len(self.tasks)]
        if task.status == "completed":
            with pytest.raises(Conflict):
                self.clients["ada"].cancel(task.id)
            return
        self.clients["ada"].cancel(task.id)
        if task.status == "in_progress":
            task.attempts[-1].status = "cancelled"
        task.status = "cancelled"

    @precondition(lambda self: self.tasks)
    @rule(seconds=st.sampled_from([60, 100, 400]))
    def time_passes(self, seconds):
        self.now += seconds
        self.store.sql("UPDATE tasks.clock SET seconds = %s", [self.now])

    @precondition(lambda self: self.attempts)
    @rule()
    def sweep(self):
        self.admin.sweep()
        self.compare(lambda task: True)

    @invariant()
    def the_store_keeps_its_rules(self):
        # The model applies a timeout at once, and the store when somebody next looks.
        self.apply_timeouts()
        self.compare(
            lambda task: task.status != "expired" and "timed_out" not in [a.status for a in task.attempts[-1:]]
        )

    def compare(self, is_settled):
        rows = self.store.sql(
            """SELECT id::text, status, holder, accepted_attempt,
                   (SELECT jsonb_agg(a ORDER BY number) FROM tasks.task_attempts a WHERE task_id = t.id),
                   (SELECT jsonb_agg(e ORDER BY id) FROM tasks.task_events e WHERE task_id = t.id)
               FROM tasks.tasks t WHERE id = ANY (%s::uuid[])""",
            [[task.id for task in self.tasks]],
        )
        models = {task.id: task for task in self.tasks}
        for task_id, status, holder, accepted, attempts, events in rows:
            attempts = attempts or []
            statuses = [attempt["status"] for attempt in attempts]
            assert [a["profile"] for a in attempts if a["ended_at"] is None] == ([holder] if holder else [])
            assert [a["number"] for a in attempts if a["status"] == "completed"] == ([accepted] if accepted else [])
            assert replay(events, models[task_id].is_typed) == (status, statuses)
            if is_settled(model := models[task_id]):
                assert (status, statuses) == (model.status, [attempt.status for attempt in model.attempts])
            self.seen.update([status, *(attempt["error_code"] for attempt in attempts)])


def replay(events, is_typed):
    status, attempts = None, {}
    for event in events:
        if event["to_status"]:
            assert event["from_status"] == status
            status = event["to_status"]
        if event["to_status"] == "in_progress":
            attempts[event["attempt"]] = "claimed" if is_typed else "running"
        elif event["kind"] == "running":
            attempts[event["attempt"]] = "running"
        elif event["from_status"] == "in_progress":
            attempts[event["attempt"]] = event["detail"]["outcome"]
    return status, list(attempts.values())


def test_random_histories_match_the_model_and_replay_from_their_events(store, ada, bob, admin):
    # A clock that stands still, so that the model knows each boundary to the second.
    store.sql(
        "CREATE TABLE tasks.clock AS SELECT 0 AS seconds; GRANT SELECT ON tasks.clock TO PUBLIC;"
        "CREATE OR REPLACE FUNCTION tasks_internal.now() RETURNS timestamptz LANGUAGE sql"
        " AS $$ SELECT timestamptz '2030-01-01' + seconds * interval '1s' FROM tasks.clock $$"
    )
    seen = set()
    run_state_machine_as_test(
        lambda: Queue(store, {"ada": ada, "bob": bob}, admin, seen),
        settings=settings(max_examples=25, stateful_step_count=50),
    )
    assert seen >= {"completed", "failed", "cancelled", "expired", "released", "lease_expired", "dispatch_expired"}


CREW = ("ada", "bob", "cy")
OPEN = ("pending", "in_progress", "review")


@dataclass(eq=False)
class Order:
    id: str
    poster: str
    priority: int
    story: str | None
    part_of: "Order | None"
    status: str = "pending"
    holder: str | None = None
    parts: list = field(default_factory=list)

    def move(self, status, holder=None):
        self.status, self.holder = status, holder
        if status in ("in_progress", "cancelled", "failed"):
            for part in self.parts:
                if part.status in ("pending", "in_progress") and part.poster != holder:
                    part.move("cancelled")


class Market(RuleBasedStateMachine):
    def __init__(self, store, clients, seen):
        super().__init__()
        self.store, self.clients, self.seen = store, clients, seen
        self.orders, self.story = [], None

    def teardown(self):
        while waiting := self.having("review"):
            self.judge(waiting[0], "failed")
        while unfinished := self.having(*OPEN):
            self.clients[unfinished[0].poster].cancel(unfinished[0].id)
            unfinished[0].move("cancelled")

    def having(self, *statuses):
        return [order for order in self.orders if order.status in statuses]

    def pick(self, index, status):
        orders = self.having(status)
        return orders[index % len(orders)]

    def post(self, poster, priority, story, part_of=None):
        terms = {"price": 10, "bond": 5, "delegated_from": part_of and part_of.id}
        added = self.clients[poster].add("order", team="crew", priority=priority, parent_id=story, **terms)
        self.orders.append(Order(added["id"], poster, priority, story, part_of))
        return self.orders[-1]

    def judge(self, order, status):
        self.clients[order.poster].verdict(order.id, status == "completed", retry=status == "pending")
        is_orphan = order.part_of and order.part_of.status in ("cancelled", "failed")
        order.move("cancelled" if status == "pending" and is_orphan else status)

    @precondition(lambda self: len(self.having(*OPEN)) < 3)
    @rule(poster=st.sampled_from(CREW), in_story=st.booleans())
    def add(self, poster, in_story):
        if in_story and not self.story:
            self.story = self.clients[poster].add("story", kind="story", team="crew")["id"]
        self.post(poster, 1, self.story if in_story else None)

    @precondition(lambda self: self.having("in_progress"))
    @rule(index=INDEX, priority=st.integers(0, 2), releases=st.booleans())
    def delegate(self, index, priority, releases):
        order = self.pick(index, "in_progress")
        if not (order.part_of and order.part_of.part_of):
            order.parts.append(self.post(order.holder, priority, order.story, order))
        if releases:
            self.clients[order.holder].release(order.id)
            order.move("pending")

    @precondition(lambda self: self.having("pending"))
    @rule(agent=st.sampled_from(CREW), limit=st.sampled_from([10, 1]))
    def claim_many(self, agent, limit):
        offered = [order for order in self.having("pending") if order.poster != agent]
        chosen = sorted(offered, key=lambda order: -order.priority)[:limit]
        for order in offered:
            if order in chosen and order.status == "pending":
                order.move("in_progress", agent)
        taken = [order.id for order in chosen if order.holder == agent]
        assert [claim["id"] for claim in self.clients[agent].claim_many(limit)] == taken
        self.seen["a batch cancelled its own"] += len(taken) < len(chosen)

    @precondition(lambda self: self.having("in_progress"))
    @rule(index=INDEX)
    def submit(self, index):
        order = self.pick(index, "in_progress")
        self.clients[order.holder].submit(order.id, summary="done")
        order.move("review")

    @precondition(lambda self: self.having("review"))
    @rule(index=INDEX, status=st.sampled_from(["completed", "failed", "pending"]))
    def verdict(self, index, status):
        self.judge(self.pick(index, "review"), status)

    @precondition(lambda self: any(order.story for order in self.having(*OPEN)) and not self.having("review"))
    @rule()
    def cancel_story(self):
        slices = [order for order in self.having(*OPEN) if order.story]
        self.clients["owner"].cancel(self.story)
        self.story = None
        for order in slices:
            order.move("cancelled")
        self.seen["a story held an order and its part"] += any(order.part_of in slices for order in slices)

    @invariant()
    def the_store_agrees(self):
        rows = self.store.sql(
            "SELECT id::text, status, holder FROM tasks.tasks WHERE id = ANY (%s::uuid[]) ORDER BY arrival",
            [[order.id for order in self.orders]],
        )
        assert rows == [(order.id, order.status, order.holder) for order in self.orders]


def test_random_batches_stories_and_delegation_match_the_model_and_keep_the_books(store, admin):
    admin.add_team("crew", CREW)
    for name in CREW:
        admin.grant(name, 100_000)
    clients, seen = {name: store.client(name) for name in (*CREW, "owner")}, Counter()
    run_state_machine_as_test(
        lambda: Market(store, clients, seen),
        settings=settings(max_examples=20, stateful_step_count=30, phases=[Phase.generate]),
    )
    assert broken_rules(store.sql) == {}
    assert len(+seen) == 2
