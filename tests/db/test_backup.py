import json
import os
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest

from taskdb import Admin, Client, Conflict, Forbidden, Invalid
from taskdb.backup import restore_backup, save_backup
from taskdb.db import migrate
from taskdb.db.dsn import format_dsn
from taskdb.receipts import verify_receipt
from tests.support import showcase
from tests.support.clusters import shared_cluster
from tests.support.commands import program
from tests.support.orders import books, deliver, post
from tests.support.server import programs


@pytest.fixture
def saved(store, admin, tmp_path):
    """The path of a backup of the showcase, and what each profile read from it."""
    clients = [store.client(name) for name in showcase.PROFILES]
    showcase.fill(admin, *clients)
    seen = [showcase.read_back(client) for client in clients]
    save_backup(admin, path := str(tmp_path / "tasks.backup"))
    return path, seen


def test_a_restore_on_another_server_by_a_non_superuser_keeps_tasks_logins_and_secrets(
    saved, store, tmp_path, task_db, monkeypatch
):
    path, seen = saved
    assert os.stat(path).st_mode & 0o777 == 0o600
    # The newest major, so that a run on an older one also crosses versions.
    with shared_cluster(programs("18")) as cluster:
        installer = cluster.create("--fsync=off")
        cluster.as_superuser("CREATE DATABASE tasks OWNER installer")
        there = {"host": installer["host"], "port": installer["port"], "dbname": "tasks"}
        with Admin(dsn=format_dsn(installer | there), home=tmp_path / "new-home") as admin:
            assert restore_backup(admin, path)["warnings"] == []

            # Only the host has changed in each agent's connection string.
            ada, bob, *_ = clients = [Client(n, dsn=format_dsn(store.params(n) | there)) for n in showcase.PROFILES]
            assert [showcase.read_back(client) for client in clients] == seen
            assert "Only bob sees this" not in json.dumps(seen[0])

            head = ada.events()["head"]
            deliver(bob, order := post(ada, price=1))
            ada.verdict(order, True)
            admin.sweep()
            assert ada.events(order="oldest", after=head)["items"][0]["task_id"] == order
            (key,) = admin.receipt_keys()
            verify_receipt(ada.receipt(order), key["public_key"])
            assert sum(books(admin).values()) == 200
            monkeypatch.setenv("AGENT_NAME", "ada")
            monkeypatch.setenv("TASKS_DSN", format_dsn(store.params("ada") | there))
            assert task_db("doctor").status == 0


def test_the_showcase_fills_every_table_and_its_series_facts_and_shares_go_on_after_a_restore(saved, empty):
    with zipfile.ZipFile(saved[0]) as backup:
        unfilled = {member.filename for member in backup.infolist() if not member.file_size}
    assert unfilled <= {f"{table}.copy" for table in showcase.PASSING_TABLES}, "Give these a row in showcase.fill."
    with Admin(dsn=empty.admin_dsn) as admin:
        restore_backup(admin, saved[0])
        logins = {name: admin.update_agent(name, new_password=True)["dsn"] for name in ("ada", "cy")}
    with Client("ada", dsn=logins["ada"]) as ada, Client("cy", dsn=logins["cy"]) as cy:
        brief = ada.brief("acme/shop")
        assert [fact["text"] for fact in brief["facts"]["items"]] == ["Prices are in cents"]
        assert cy.facts()["items"] == cy.shares()["items"] == []
        assert ada.add("Another", default_repo="acme/shop")["team"] == "shop.shared"
        turn = brief["deferred"]["items"][0]["id"]
        assert [left["id"] for left in ada.share("acme/shop", existing=True)["left"]] == [turn]
        assert len(ada.show(ada.done(turn)["next_turn"]["id"])["turns"]) == 3


def test_cursors_into_a_large_backlog_of_events_survive_a_restore(ada, admin, empty, tmp_path):
    ada.call("task_import", {"tasks": [{"key": str(n), "content": "Moved in"} for n in range(1100)]})
    before = ada.events(order="oldest", after="1050")
    save_backup(admin, path := str(tmp_path / "tasks.backup"))
    with Admin(dsn=empty.admin_dsn) as other:
        restore_backup(other, path)
        login = other.update_agent("ada", new_password=True)["dsn"]
    with Client("ada", dsn=login) as restored:
        task = restored.add("Afterwards")["id"]
        *earlier, latest = restored.events(order="oldest", after="1050", limit=100)["items"]
    assert (earlier, latest["task_id"], latest["cursor"]) == (before["items"], task, "1101")


def test_a_backup_never_overwrites_work_and_a_damaged_one_changes_nothing(saved, store, admin, empty, tmp_path):
    path, _ = saved
    before, whole = store.snapshot(), Path(path).read_bytes()
    with pytest.raises(Conflict, match="never overwrites"):
        restore_backup(admin, path)
    with Admin(dsn=store.dsn("owner")) as owner, pytest.raises(Forbidden, match="administrator"):
        save_backup(owner, path)
    (other := tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(Conflict, match="not a backup"):
        save_backup(admin, str(other))
    assert (store.snapshot(), other.read_text(), Path(path).read_bytes()) == (before, "mine", whole)

    with zipfile.ZipFile(path) as backup:
        middle = backup.getinfo("tasks.tasks.copy").header_offset + 200
    with Admin(dsn=empty.admin_dsn) as target:
        for damaged in (whole[:-100], whole[:middle] + b"x" * 9 + whole[middle + 9 :], b""):
            Path(path).write_bytes(damaged)
            with pytest.raises(Invalid, match="not a whole"):
                restore_backup(target, path)
    assert empty.value("SELECT to_regnamespace('tasks')") is None


def test_an_older_backup_is_migrated_into_a_newer_empty_store_that_keeps_its_agents(saved, empty, monkeypatch):
    current = migrate.Schema.load()
    step = migrate.Script("v999__next", "UPDATE tasks.tasks SET priority = 1")
    newer = replace(current, migrations=current.migrations | {current.version + 1: step})
    monkeypatch.setattr(migrate.Schema, "load", lambda: newer)
    with Admin(dsn=empty.admin_dsn) as admin:
        admin.apply_schema()
        logins = {name: admin.add_agent(name)["dsn"] for name in ("bob", "dee")}
        assert restore_backup(admin, saved[0])["agents"] == ["ada", "bob", "cy", "dee", "owner"]
    with Client("bob", dsn=logins["bob"]) as bob, Client("dee", dsn=logins["dee"]) as dee:
        assert (bob.search("Only bob")["items"][0]["priority"], dee.search("Only bob")["total"]) == (1, 0)


def test_the_private_cluster_moves_to_a_shared_server_and_back(home, empty, tmp_path):
    task = program("add", "Mine", "--json").json["id"]
    program("backup", "first.backup")
    shared = {"TASKS_DSN": empty.admin_dsn}
    assert "add --restore" in program("backup", "first.backup", TASKS_HOME=f"{home.home}-2").err
    assert "No password yet: ada, owner" in program("backup", "--restore", "first.backup", **shared).err
    dsn = program("agent", "update", "ada", "--new-password", "--json", **shared).json["dsn"]
    assert program("done", task, TASKS_DSN=dsn).status == 0

    program("backup", "second.backup", **shared)
    private = {"TASKS_HOME": f"{home.home}-2"}
    assert program("backup", "--restore", "second.backup", "--json", **private).json["tasks"] == 1
    assert program("show", task, "--json", **private).json["status"] == "completed"
