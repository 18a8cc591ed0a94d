import pytest

from taskdb import Admin
from tests.support.store import task_in

NOTHING = {
    "paused": [],
    "flagged": [],
    "timed_out": [],
    "expired": [],
    "decided": [],
    "unsigned_receipts": 0,
    "blobs_removed": 0,
    "has_retention": False,
    "removed": {},
    "worktrees_removed": [],
    "worktrees_kept": {},
    "scratch_removed": 0,
}


@pytest.fixture(autouse=True)
def no_other_runs_scratch(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))


def test_inbox_tasks_are_paused_and_others_only_flagged(owner_cli, store, ada, bob):
    inbox, manual = task_in(bob, "in_progress", source="inbox"), task_in(ada, "in_progress")
    task_in(ada, "pending", source="inbox")
    store.move_clock("59 minutes")
    assert owner_cli("sweep", "--json").json == NOTHING

    store.move_clock("61 minutes")
    assert owner_cli("sweep", "--json").json == NOTHING | {"paused": [inbox]}
    event = bob.events(inbox)["items"][-1]
    assert (event["to_status"], event["reason"], event["actor"]) == ("paused", "stale", "system")

    store.move_clock("25 hours")
    assert owner_cli("sweep", "--json").json == NOTHING | {"flagged": [manual]}
    assert owner_cli("sweep", "--json").json == NOTHING
    assert (ada.show(manual)["status"], ada.brief()["in_progress"]["items"][0]["stale"]) == ("in_progress", True)
    assert "[stale]" in owner_cli("list").out
    assert ada.update(manual, status="paused")["stale"] is False


def test_the_clock_runs_from_the_latest_start(owner_cli, store, ada, monkeypatch):
    monkeypatch.setenv("TASKS_STALE_HOURS", "2.5")
    task = task_in(ada, "paused", source="inbox")
    store.move_clock("10 hours")
    ada.start(task)
    store.move_clock("12 hours")
    assert owner_cli("sweep", "--json").json["paused"] == []
    store.move_clock("13 hours")
    assert task[:8] in owner_cli("sweep", "--verbose").out


def test_an_agents_sweep_keeps_to_its_own_tasks(cli, store, ada, bob):
    mine, _ = (task_in(client, "in_progress", source="inbox") for client in (ada, bob))
    store.move_clock("2 hours")
    assert cli("sweep", "--json").json["paused"] == [mine]
    with Admin(dsn=store.admin_dsn) as administrator:
        assert len(administrator.sweep()["paused"]) == 1


def test_overlapping_sweeps_are_quiet_and_neither_wait_nor_repeat(owner_cli, store, ada):
    task = task_in(ada, "in_progress", source="inbox")
    store.move_clock("2 hours")
    first = store.connect("owner")
    with first.transaction():
        first.execute("SELECT tasks.store_sweep()")
        second = owner_cli("sweep")
    assert (second.status, second.out, second.err) == (0, "", "")
    assert [event["to_status"] for event in ada.events(task)["items"]].count("paused") == 1
