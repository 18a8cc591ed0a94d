"""`taskdb.Worker`, with Python functions."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from taskdb import Client, Invalid, Unavailable, Worker
from taskdb.worker import Failure, Result, crew
from tests.support.bulk import insert_tasks
from tests.support.commands import program
from tests.support.queue import history, typed
from tests.support.store import wait_until


@contextmanager
def running(worker):
    with ThreadPoolExecutor(1) as pool:
        tally = pool.submit(worker.run)
        try:
            yield tally
        finally:
            worker.stop()


def ended(tally):
    return {ending: number for ending, number in tally.items() if number}


def test_what_a_handler_returns_or_raises_ends_its_attempt(ada):
    async def later():
        return "awaited"

    def refuse(**options):
        raise Failure(ValueError("no"), **options)

    behaviours = {
        "output": (lambda job: {"summary": "ok"}, "completed", ["completed"]),
        "summary": (lambda job: "ok", "completed", ["completed"]),
        "result": (lambda job: Result(summary="ok", usage={"tokens": 3}), "completed", ["completed"]),
        "coroutine": (lambda job: later(), "completed", ["completed"]),
        "own submit": (lambda job: ada.submit(job.id, summary="mine") and None, "completed", ["completed"]),
        "failure": (lambda job: refuse(code="nope"), "failed", ["nope"]),
        "retryable": (lambda job: refuse(retryable=True), "failed", ["failed"] * 2),
        "bad code": (lambda job: refuse(code="not a name"), "failed", ["failed"]),
        "exception": (lambda job: 1 / 0, "failed", ["handler_error"] * 2),
        "exit": (lambda job: exit(), "failed", ["handler_error"] * 2),
        "invalid": (lambda job: {"summary": 5}, "failed", ["invalid_output"] * 2),
        "not JSON": (lambda job: {"summary": "a\0", "x": object()}, "failed", ["invalid_output"] * 2),
    }
    tasks = {name: typed(ada, name, max_attempts=2) for name in behaviours}
    plain = ada.add("no handler for this")["id"]

    tally = Worker({"freeform": lambda job: behaviours[job.input["brief"]][0](job)}, client=ada, batch=20).run(
        until_empty=True
    )

    assert {name: history(ada, task) for name, task in tasks.items()} == {n: b[1:] for n, b in behaviours.items()}
    assert (ended(tally), history(ada, plain)) == ({"completed": 5, "failed": 12}, ("pending", []))
    assert ada.attempts(tasks["result"])["items"][0]["usage"] == {"tokens": 3}


def test_a_crash_on_a_task_with_no_budget_is_not_retried_forever(ada):
    task = ada.add("plain")["id"]
    Worker(lambda job: 1 / 0, client=ada).run(until_empty=True)
    assert history(ada, task) == ("failed", ["handler_error"])


def test_it_claims_and_completes_in_batches_and_follows_dependencies(ada, store, monkeypatch):
    insert_tasks(store, 300)
    last = ada.add("last", depends_on=[ada.add("first")["id"]])["id"]
    untrusted = ada.add("from outside", source="inbox")["id"]
    calls, call = [], ada.call
    monkeypatch.setattr(ada, "call", lambda name, args=None: calls.append(name) or call(name, args))

    assert ended(Worker(lambda job: None, client=ada, batch=100).run(until_empty=True)) == {"completed": 302}
    assert len(calls) < 60
    assert (ada.show(last)["status"], ada.show(untrusted)["status"]) == ("completed", "pending")
    assert Worker(lambda job: None, client=ada, trusted_only=False).run(max_tasks=1)["completed"] == 1


def test_it_holds_no_more_tasks_than_it_has_threads(ada):
    for _ in range(6):
        typed(ada)
    together, held = threading.Barrier(3, timeout=20), []

    def handler(job):
        together.wait()
        held.append(ada.list(status="pending")["total"])
        together.wait()
        return "ok"

    assert Worker(handler, client=ada, concurrency=3).run(until_empty=True)["completed"] == 6
    assert held == [3, 3, 3, 0, 0, 0]


def test_a_lease_is_renewed_until_a_cancel_stops_the_job(ada):
    reasons = []

    def handler(job):
        job.progress(0.5, "working")
        job.stopped.wait(30)
        reasons.append(job.stop_reason)
        return "too late"

    with running(Worker(handler, client=ada, lease=1)) as tally:
        task = typed(ada)
        wait_until(lambda: ada.messages(task)["items"])
        time.sleep(2.2)
        assert history(ada, task) == ("in_progress", ["running"])
        ada.cancel(task)
        wait_until(lambda: reasons)
    assert (reasons, ended(tally.result())) == (["cancelled"], {"cancelled": 1})


def test_a_stop_finishes_quick_jobs_and_releases_the_rest(ada, monkeypatch):
    monkeypatch.setattr(crew, "_WIND_DOWN_SECONDS", 1)
    waits = {
        "quick": lambda job: stopping.wait(),
        "polite": lambda job: job.stopped.wait(),
        "deaf": lambda _: end.wait(),
    }
    tasks = [typed(ada, name, max_attempts=2) for name in waits]
    stopping, end = threading.Event(), threading.Event()

    with running(Worker(lambda j: waits[j.input["brief"]](j) and "ok", client=ada, concurrency=3, grace=0.5)) as tally:
        wait_until(lambda: ada.list(status="in_progress")["total"] == 3)
        threading.Timer(0.1, stopping.set).start()
    end.set()

    assert ended(tally.result()) == {"completed": 1, "released": 2}
    assert [history(ada, task)[0] for task in tasks] == ["completed", "pending", "pending"]


def test_a_failure_can_pause_the_claims(ada):
    typed(ada, max_attempts=2)
    started = []

    def handler(job):
        started.append(time.monotonic())
        raise Failure("rate limit", retryable=True, pause=0.4)

    Worker(handler, client=ada).run(max_tasks=2)
    assert started[1] - started[0] >= 0.4


def test_wrong_settings_end_it_at_once(ada, tmp_path):
    with pytest.raises(Invalid, match="nope"):
        Worker({"nope": print}, client=ada).run()
    with pytest.raises(Invalid, match="concurrency"):
        Worker(print, concurrency=0)
    with pytest.raises(Unavailable):
        Worker(print, client=Client("ada", dsn=f"host={tmp_path}")).run()


def test_it_carries_on_through_a_restart_and_gives_up_a_lease_that_it_could_not_renew(home):
    dsn = program("db", "dsn").out.strip()
    is_down, reasons = threading.Event(), []

    def handler(job):
        is_down.wait(30)
        if job.input["brief"] == "short lease" and job.attempt == 1:
            job.stopped.wait(30)
            reasons.append(job.stop_reason)
        return "ok"

    with Client(dsn=dsn) as ada:
        kept, lapsed = typed(ada, "long lease", project="a"), typed(ada, "short lease", project="b", max_attempts=2)
        with (
            running(Worker(handler, client=ada, project="a")),
            running(Worker(handler, client=ada, project="b", lease=1)),
        ):
            wait_until(lambda: ada.list(status="in_progress")["total"] == 2)
            program("db", "stop")
            is_down.set()
            wait_until(lambda: reasons)
            program("db", "start")
            wait_until(lambda: ada.list(status="completed")["total"] == 2)
        assert (reasons, history(ada, kept)[1], len(history(ada, lapsed)[1])) == (["unreachable"], ["completed"], 2)
