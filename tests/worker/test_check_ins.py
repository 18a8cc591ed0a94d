"""What the store knows of its workers."""

import time
import uuid
from threading import Event

from taskdb.worker import check_ins
from taskdb.worker.board import Board
from taskdb.worker.budget import Budget
from taskdb.worker.runs import Runner
from tests.support.store import wait_until


def reporting(client, no_notify=False):
    board = Board()
    return board, check_ins.CheckIns(client, Runner(client, board, Budget()), "shop", "night", no_notify)


def test_a_burst_of_changes_is_few_writes_and_loses_no_alert(ada, monkeypatch):
    calls, call = [], ada._database.call
    board, reports = reporting(ada)
    monkeypatch.setattr(ada._database, "call", lambda *arguments: (calls.append(1), call(*arguments))[1])
    began = time.monotonic()
    with reports:
        for number in range(50):
            board.alert(f"topic {number}", f"Alert {number}")
            time.sleep(0.01)
        board.set_state("stopped", "Done.")
    assert len(calls) <= 2 + time.monotonic() - began
    assert ada.digest()["totals"]["alerts"] == 50


def test_an_idle_worker_keeps_reporting_and_a_parked_one_says_why(ada, monkeypatch):
    monkeypatch.setattr(check_ins, "QUIET_SECONDS", 0.1)
    monkeypatch.setattr(check_ins, "PACE_SECONDS", 0.05)
    board, reports = reporting(ada)
    with reports:
        board.set_state("parked", "A usage limit.")
        (seen,) = wait_until(lambda: [each for each in ada.workers()["items"] if each["state"] == "parked"])
        wait_until(lambda: ada.workers()["items"][0]["seen_at"] > seen["seen_at"])
    assert seen["reason"] == "A usage limit."


def test_a_store_that_hangs_holds_up_neither_a_slot_nor_the_exit(ada, monkeypatch):
    board, reports = reporting(ada)
    hanging, freed, returned = Event(), Event(), Event()
    monkeypatch.setattr(ada, "call", lambda *_: (hanging.set(), freed.wait(30), returned.set()))
    monkeypatch.setattr(check_ins, "LAST_REPORT_SECONDS", 0.1)
    with reports:
        hanging.wait(30)
        board.alert("red tip", "Red")
    assert not returned.is_set()
    freed.set()


def test_an_alert_outlasts_a_lost_reply_and_reaches_telegram_once(store, owner, owner_cli, telegram, monkeypatch):
    monkeypatch.setenv("SOME_TOKEN", "very-secret-value")
    owner_cli("notify", "--once")
    ada = store.client("ada")
    call, failures = ada._announce, iter([True])

    def lose_the_first_reply(*arguments):
        call(*arguments)
        if next(failures, False):
            raise check_ins.Unavailable("the reply was lost", "Try again.")

    monkeypatch.setattr(ada, "_announce", lose_the_first_reply)
    board, reports = reporting(ada)
    with reports:
        board.alert("login", "claude is logged out. See /home/ada/log, very-secret-value")
        wait_until(lambda: owner.digest()["alerts"])
    assert owner.digest()["totals"]["alerts"] == 1
    board, reports = reporting(ada, no_notify=True)
    with reports:
        board.alert("quiet", "Only for the digest")
    owner_cli("notify", "--once")
    assert telegram.texts == ["[ada] A worker needs you: claude is logged out. See [file path] [secret]"]
    assert store.value("SELECT count(*) FROM tasks.worker_alerts") == 2
    assert [alert["text"] for alert in owner.digest()["alerts"]] == ["Only for the digest"]


def test_a_profile_sees_its_own_workers_and_the_sweep_removes_old_ones(ada, bob, owner, admin, store):
    worker = str(uuid.uuid4())
    ada.call("worker_report", {"id": worker, "alerts": [{"text": "Red"}]})
    bob.call("worker_report", {"id": worker, "state": "stopped"})
    assert bob.call("worker_report", {"id": worker})["state"] == "stopped"
    seen = [[each["profile"] for each in client.workers()["items"]] for client in (ada, bob, owner)]
    assert seen == [["ada"], ["bob"], ["ada", "bob"]]
    assert bob.digest()["alerts"] == []
    assert store.connect("bob").execute("SELECT count(*) FROM tasks.worker_alerts").fetchone()[0] == 0
    store.move_clock("29 days"), admin.sweep()
    assert owner.workers("1 year")["total"] == 2
    store.move_clock("31 days"), admin.sweep()
    assert owner.workers("1 year")["total"] == 0
