import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from taskdb import Client, Invalid, NotFound, Unavailable
from taskdb.db import programs
from taskdb.db.dsn import format_dsn
from tests.support.server import not_behind_a_pooler
from tests.support.store import contents, wait_until

both_transports = pytest.mark.parametrize("transport", ["psql", "psycopg"])


def end_connections(store, name):
    """A role may end its own other connections."""
    others = "FROM pg_stat_activity WHERE usename = user AND datname = current_database() AND pid <> pg_backend_pid()"
    return store.connect(name).execute(f"SELECT pg_terminate_backend(pid, 5000) {others}").rowcount


def test_psql_gets_neither_text_nor_password_in_its_arguments(store, tmp_path, monkeypatch):
    spy = tmp_path / "psql"
    spy.write_text(f'#!/bin/sh\necho "$@" >> {tmp_path}/calls\nexec {programs.find_psql()} "$@"\n')
    spy.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    (tmp_path / "user" / ".psqlrc").write_text("\\echo noise\n\\quit\n")

    assert store.client("ada", transport="psql").add("private words")["content"] == "private words"

    (call,) = (tmp_path / "calls").read_text().splitlines()
    assert "private" not in call
    assert store.params("ada")["password"] not in call


def test_what_the_server_says_around_a_result_is_not_the_result(store, tmp_path, monkeypatch):
    """A server that dies just after it has answered sends its last words, and psql still exits with 0."""
    noise = "yes 'FATAL:  57P01: terminating connection' 2>/dev/null | head -n 5000 >&2"
    noisy = tmp_path / "psql"
    noisy.write_text(f'#!/bin/sh\n{noise}\n{programs.find_psql()} "$@"\n{noise}\n')
    noisy.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    client = store.client("ada", transport="psql")

    assert client.add("task")["content"] == "task"


def test_without_psql_the_cli_uses_psycopg(store, monkeypatch):
    monkeypatch.setattr(programs, "find_all", lambda _: iter(()))
    assert store.client("ada", transport="psql").add("task")["changed"]


def test_a_client_joins_the_callers_transaction(store, ada):
    with psycopg.connect(store.dsn("ada"), row_factory=psycopg.rows.dict_row) as connection:
        joined = Client("ada", connection=connection)
        joined.add("rolled back")
        connection.rollback()
        joined.add("committed")
        with pytest.raises(NotFound):
            joined.show("0000")
        assert ada.list()["total"] == 0
    assert contents(ada.list()) == ["committed"]


def test_rules_that_need_fresh_reads_refuse_a_frozen_snapshot(store):
    with psycopg.connect(store.dsn("ada")) as connection:
        connection.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
        joined = Client(connection=connection)
        task = joined.add("adding is fine")["id"]
        with pytest.raises(Invalid, match="READ COMMITTED"):
            joined.done(task)


@not_behind_a_pooler
def test_a_client_carries_on_after_its_connection_is_dropped(store, ada):
    ada.add("before")
    assert end_connections(store, "ada") == 1
    assert ada.add("after")["changed"]


@both_transports
def test_a_connection_lost_during_a_call_is_reported_and_not_repeated(store, ada, transport):
    task = ada.add("task")["id"]
    with ThreadPoolExecutor(1) as pool, psycopg.connect(store.admin_dsn) as blocker:
        blocker.execute("SELECT FROM tasks.tasks FOR UPDATE")
        call = pool.submit(store.client("ada", transport=transport).note, task, "once")
        wait_until(store.lock_waits)
        end_connections(store, "ada")
        assert "lost during the call" in call.exception(20).message
    assert ada.show(task)["notes"] == []


@both_transports
def test_a_deadlock_is_retried(store, ada, transport):
    first, second = sorted(ada.add("task")["id"] for _ in range(2))
    lock = "SELECT FROM tasks.tasks WHERE id = %s FOR UPDATE"
    check_after = store.value("SELECT current_setting('deadlock_timeout')::interval").total_seconds()
    with (
        ThreadPoolExecutor(2) as pool,
        psycopg.connect(store.admin_dsn) as other,
        psycopg.connect(store.admin_dsn) as gate,
    ):
        gate.execute(lock, [first])
        other.execute(lock, [second])
        call = pool.submit(store.client("ada", transport=transport).update_many, [first, second], status="done")
        wait_until(lambda: store.lock_waits() == 1)
        whole_table = pool.submit(other.execute, "LOCK tasks.tasks IN EXCLUSIVE MODE")
        wait_until(lambda: store.lock_waits() == 2)
        # A waiter looks for a deadlock only once. With `other` past that, the call is the one to be rolled back.
        time.sleep(check_after * 1.5)
        gate.rollback()
        whole_table.result(20)
        assert not call.done()
    assert call.result()["total"] == 2


@both_transports
def test_a_database_without_a_store_names_the_fix(empty, transport):
    with Client("ada", dsn=empty.admin_dsn, transport=transport) as client:
        with pytest.raises(Unavailable, match="--apply-schema"):
            client.list()


@both_transports
def test_a_closed_or_silent_server_is_an_error_without_the_password(transport):
    with socket.socket() as closed, socket.create_server(("127.0.0.1", 0)) as silent:
        closed.bind(("127.0.0.1", 0))
        for server, cause in ((closed, "refused"), (silent, "timeout")):
            address = {"host": "127.0.0.1", "port": str(server.getsockname()[1]), "connect_timeout": "2"}
            with pytest.raises(Unavailable, match=cause) as failure:
                Client("ada", dsn=format_dsn(address | {"password": "hunter2"}), transport=transport).list()
            assert "hunter2" not in str(failure.value)


def test_hot_commands_import_nothing_heavy(cli, tmp_path):
    task = cli("add", "task", "--status", "in_progress", "--json").json["id"]
    cli("fail", task, "--reason", "The digest quotes this behind a bar.")
    (tmp_path / "tasks-home").mkdir()
    (tmp_path / "tasks-home" / "config.env").write_text("AGENT_NAME='ada'\n")
    script = (
        "import os, sys; del os.environ['AGENT_NAME']; from taskdb.cli.main import run\n"
        f"for command in (['add', 'x'], ['list'], ['ready'], ['brief'], ['show', '{task}']): assert run(command) == 0\n"
        "assert run(['add', 'café', '--due', 'friday 5pm']) == run(['list']) == 0\n"
        "assert run(['digest']) == 0\n"
        "heavy = {'psycopg', 'dotenv', 'rattler', 'subprocess', 'taskdb.types', 'wcwidth', 'dateutil'}\n"
        "assert not heavy & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr == ""
