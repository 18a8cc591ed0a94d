"""No task fails without having run, none starves the others, and none has two agents at once."""

import os
import signal
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import pytest

from taskdb import Client, Worker
from taskdb.worker import Failure
from tests.support.commands import TASK_DB
from tests.support.queue import history, typed
from tests.support.store import wait_until
from tests.worker.test_command import SUCCEED, is_running, said
from tests.worker.test_handlers import ended

SLOW_WORKER = """
import taskdb
def handler(job):
    print("running", flush=True)
    job.stopped.wait(60)
taskdb.Worker(handler, batch=100, lease=30, grace=0).run()
"""


@pytest.mark.parametrize(("number", "spent"), [(signal.SIGTERM, 0), (signal.SIGKILL, 1)])
def test_tasks_claimed_ahead_outlive_their_worker(cli, ada, store, number, spent):
    tasks = [typed(ada) for _ in range(20)]
    with subprocess.Popen([sys.executable, "-c", SLOW_WORKER], stdout=subprocess.PIPE) as worker:
        worker.stdout.readline()
        assert ada.list(status="in_progress")["total"] == 20
        worker.send_signal(number)
    store.move_clock("31s")
    assert [ada.show(task)["status"] for task in tasks] == ["failed"] * spent + ["pending"] * (20 - spent)


def test_a_claim_whose_reply_is_lost_is_repeated_and_runs(ada, store, relay):
    first, second = typed(ada), typed(ada)
    losses = []

    def handler(job):
        losses.append(job.id == first and relay.drop_reply(b"task_claim_many"))
        return "done"

    with Client("ada", dsn=relay.dsn(store.params("ada"))) as client:
        Worker(handler, client=client).run(until_empty=True)
    assert (losses[0].is_set(), history(ada, second)) == (True, ("completed", ["completed"]))


@pytest.mark.parametrize("kind", ["plain", "typed"])
@pytest.mark.parametrize("ending", ["true", SUCCEED, "exit 1"])
def test_an_agent_that_asks_and_leaves_gets_the_answer_in_its_next_prompt(work, ada, owner, kind, ending):
    task = typed(ada) if kind == "typed" else ada.add("task")["id"]
    agent = f"grep -q 'Use the blue one' && {SUCCEED} && exit; task-db ask $TASKS_TASK_ID 'Which?'; {ending}"
    assert ended(work(agent)) == {"released": 1}
    assert (history(ada, task), ada.show(task)["blocked"]) == (("pending", ["asked"]), True)

    owner.answer(task, "Use the blue one")
    assert ended(work(agent)) == {"completed": 1}


@pytest.mark.parametrize(("reads", "attempts"), [(True, ["completed"]), (False, ["asked", "completed"])])
def test_an_answer_that_comes_at_once_counts_only_if_it_was_read(ada, owner, reads, attempts):
    def handler(job):
        if job.attempt == 1:
            ada.ask(job.id, "Which?")
            owner.answer(job.id, "That one")
            if reads:
                ada.wait_for_answer(job.id)

    task = ada.add("task")["id"]
    Worker(handler, client=ada).run(until_empty=True)
    assert history(ada, task) == ("completed", attempts)


def test_a_task_that_is_always_released_starves_no_other(work, ada):
    stubborn = ada.add("stubborn", priority=3)["id"]
    others = [ada.add("easy")["id"] for _ in range(2)]
    tally = work("if grep -q stubborn; then task-db release $TASKS_TASK_ID; fi", "--max-tasks", "6")
    assert [ada.show(task)["status"] for task in others] == ["completed"] * 2
    assert (ended(tally), ada.show(stubborn)["status"]) == ({"released": 2, "completed": 2}, "pending")


def test_nor_does_one_that_always_fails_and_may_be_retried(ada):
    def handler(job):
        if job.task["content"] == "stubborn":
            raise Failure("not now", retryable=True)

    ada.add("stubborn", priority=3), ada.add("easy")
    assert ended(Worker(handler, client=ada).run(until_empty=True, max_tasks=6)) == {"failed": 2, "completed": 1}


def test_a_worker_whose_calls_hang_ends_its_agent_before_the_lease_ends(cli, ada, store, relay, tmp_path):
    task, beats = typed(ada, max_attempts=2), Path(tmp_path, "beats")
    agent = f"trap '' TERM; echo $$; while :; do echo talking >&2; touch {beats}; sleep 0.05; done"
    command = [TASK_DB, "worker", "--exec", agent, "--once", "--lease", "10"]
    with subprocess.Popen(command, env=os.environ | {"TASKS_DSN": relay.dsn(store.params("ada"))}) as worker:
        try:
            pid = int(wait_until(lambda: said(ada, task)).split()[0])
            relay.stall(new_too=True)
            wait_until(lambda: not is_running(pid), 14)
            (lease_end,) = store.sql("SELECT lease_ends_at FROM tasks.task_attempts")[0]
        finally:
            worker.kill()
    assert datetime.fromtimestamp(beats.stat().st_mtime).astimezone() < lease_end


def test_a_transcript_line_whose_reply_is_lost_is_stored_once(work, ada, store, relay, monkeypatch):
    monkeypatch.setenv("TASKS_DSN", relay.dsn(store.params("ada")))
    task, lost = ada.add("task")["id"], relay.drop_reply(b"message_add")
    work("echo once")
    assert (lost.is_set(), said(ada, task)) == (True, "once\n")
