"""Real processes, at Telegram's real pace."""

import os
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest

from taskdb import Client
from taskdb.base.settings import Settings
from taskdb.client import wakeup
from tests.support.commands import TASK_DB, program
from tests.support.store import wait_until
from tests.support.telegram import error


def wait_for_the_notifier_to_leave():
    os.close(wait_until(lambda: wakeup.claim(Settings())))


@contextmanager
def running(*arguments):
    with subprocess.Popen([TASK_DB, *arguments], stderr=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def test_the_first_command_gets_its_message_out_without_waiting_for_telegram(home, telegram):
    answer = threading.Event()
    telegram.intercept = lambda _: answer.wait(15) and None

    task = program("add", "First", "--json").json["id"]

    wait_until(lambda: telegram.requests)
    assert program("done", task).status == 0
    assert telegram.texts == []
    answer.set()
    wait_until(lambda: len(telegram.texts) == 2)
    assert (telegram.texts[1], telegram.floods) == (f"[ada] First: completed ({task[:8]})", 0)
    wait_for_the_notifier_to_leave()


def test_a_burst_on_a_shared_server_outlasts_an_outage_with_no_service(cli, telegram):
    telegram.script.append(error(502, "Bad Gateway"))
    with ThreadPoolExecutor(4) as pool:
        ids = list(pool.map(lambda _: program("add", "task", "--json").json["id"][:8], range(8)))

    wait_until(lambda: len(telegram.lines) >= 8)
    wait_for_the_notifier_to_leave()
    assert sorted(line[-9:-1] for line in telegram.lines) == sorted(ids)
    assert (len(telegram.texts) < 8, telegram.floods) == (True, 0)
    assert "Telegram answered 502" in Path(os.environ["TASKS_HOME"], "notifier.log").read_text()


def test_a_background_notifier_makes_way_for_new_settings(cli, telegram, store, monkeypatch):
    telegram.intercept = lambda _: error(502, "Bad Gateway")
    program("add", "before")
    wait_until(lambda: telegram.requests)

    program("add", "after", TASKS_NOTIFY_MUTE="pending")

    wait_for_the_notifier_to_leave()
    wait_until(lambda: store.value("SELECT count(*) FROM tasks_internal.outbox") == 0)
    monkeypatch.setenv("TASKS_NOTIFY_MUTE", "pending")
    wait_for_the_notifier_to_leave()


def test_the_daemon_sweeps_notifies_outlives_a_restart_and_stops_cleanly(home, telegram, monkeypatch):
    monkeypatch.setenv("TASKS_STALE_HOURS", "0.0001")
    with Client() as ada, running("daemon", "--interval", "0.2") as daemon:
        task = ada.add("stuck", source="inbox", status="in_progress", no_notify=True)["id"]
        wait_until(lambda: telegram.texts == [f"[system] stuck: paused ({task[:8]})"])

        assert program("notify", "--once").status == 0
        os.kill(program("db", "status", "--json").json["pid"], signal.SIGKILL)
        wait_until(lambda: program("db", "status", "--json").json["running"])
        ada.done(task)
        wait_until(lambda: len(telegram.texts) == 2)

        daemon.send_signal(signal.SIGTERM)
        _, log = daemon.communicate(timeout=20)
    assert (daemon.returncode, log.rstrip().endswith("Stopped."), "Traceback" in log) == (0, True, False)


@pytest.mark.parametrize("command", ["daemon", "notify"])
def test_a_signal_during_a_send_finishes_it_first(cli, telegram, store, ada, command):
    ada.add("task")
    with running(command) as service:
        telegram.intercept = lambda _: service.send_signal(signal.SIGTERM)
        assert service.wait(20) == 0
    assert (len(telegram.texts), store.value("SELECT count(*) FROM tasks_internal.outbox")) == (1, 0)


def test_a_wrong_setting_ends_the_daemon_with_the_error(cli):
    assert "TASKS_STALE_HOURS" in program("daemon", TASKS_STALE_HOURS="soon").err
