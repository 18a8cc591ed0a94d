"""Random histories against a model of the queue."""

from contextlib import contextmanager
from dataclasses import dataclass, field

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from taskdb import Conflict, LeaseLost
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
        if task.status not in ("pending", "in_progress", "cancelled"):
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
