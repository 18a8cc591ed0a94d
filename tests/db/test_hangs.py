"""Connections that hang without closing, and calls that only look as if they had."""

import os
import signal
import subprocess
import time
from concurrent.futures import wait
from pathlib import Path

import psycopg
import pytest

from taskdb import Admin, Client, Unavailable
from taskdb.backup import save_backup
from taskdb.db import driver
from taskdb.db.dsn import format_dsn, parse_dsn
from tests.support.clusters import PGBOUNCER, pooler, shared_cluster
from tests.support.commands import TASK_DB
from tests.support.relay import Relay
from tests.support.server import not_behind_a_pooler, programs
from tests.support.store import contents, in_background, wait_until

both_transports = pytest.mark.parametrize("transport", ["psql", "psycopg"])
DEADLINE = 1.5


@pytest.fixture(autouse=True)
def short_deadline(clean_environment, monkeypatch):
    monkeypatch.setenv("TASKS_CALL_TIMEOUT", str(DEADLINE))
    monkeypatch.setenv("PGCONNECT_TIMEOUT", "2")


@pytest.fixture
def relayed(store, relay):
    return lambda **options: store.enter_context(Client("ada", dsn=relay.dsn(store.params("ada")), **options))


def assert_gives_up(call, *arguments):
    error = in_background(call, *arguments).exception(20)
    assert isinstance(error, Unavailable)
    assert "no answer" in error.message


@both_transports
def test_a_lost_reply_is_reported_though_the_change_was_made(relay, relayed, ada, transport):
    relay.drop_reply()
    with pytest.raises(Unavailable, match="lost during the call"):
        relayed(transport=transport).update_many([ada.add("task")["id"]], content="stored")
    assert contents(ada.list()) == ["stored"]


def test_a_call_outlasts_a_short_stall(relay, relayed):
    client = relayed()
    client.whoami()
    relay.stall()
    call = in_background(client.add, "late")
    assert not wait([call], 0.2).done
    relay.resume()
    assert call.result(20)["changed"]


@both_transports
def test_a_call_whose_reply_never_comes_ends_and_the_next_works(relay, relayed, transport):
    client = relayed(transport=transport)
    relay.drop_reply(hang=True)
    assert_gives_up(client.list)
    assert client.add("next")["changed"]


def test_a_call_ends_when_the_server_cannot_even_be_asked(relay, relayed):
    client = relayed()
    client.whoami()
    relay.stall(new_too=True)
    assert_gives_up(client.list)
    assert "timeout" in in_background(client.list).exception(20).message
    relay.resume()
    assert client.add("next")["changed"]


def test_after_one_hung_call_no_idle_connection_is_trusted(store, relay, relayed):
    client = relayed()
    task = client.add("task")["id"]
    with psycopg.connect(store.admin_dsn) as blocker:
        blocker.execute("SELECT FROM tasks.tasks FOR UPDATE")
        calls = [in_background(client.note, task, str(number)) for number in range(3)]
        wait_until(lambda: store.lock_waits() == 3)
    wait(calls)
    relay.stall()
    assert_gives_up(client.list)
    assert client.list()["total"] == 1


@not_behind_a_pooler
def test_a_request_that_was_given_up_is_not_run_later(store, relay, relayed, ada):
    client = relayed()
    task = client.add("task")["id"]
    relay.stall()
    assert_gives_up(client.done, task)
    relay.resume()
    time.sleep(0.5)
    assert ada.show(task)["status"] == "pending"


@pytest.mark.parametrize("is_cut_off", [False, True])
def test_a_transaction_that_hangs_gives_up_its_locks(store, relay, ada, is_cut_off):
    task = ada.add("task")["id"]
    with Admin(dsn=relay.dsn(store.params("owner"))) as server:
        as_ada = Client.through(server, server.agent_of_token(server.add_token("ada")["token"]))
        answered = relay.drop_reply(b"task_update", hang=True)
        call = in_background(as_ada.update, task, content="never committed")
        assert answered.wait(20)
        if is_cut_off:
            relay.stall(new_too=True)
        assert isinstance(call.exception(20), Unavailable)
        assert in_background(ada.done, task).result(20)["content"] == "task"


def test_calls_that_wait_for_a_connection_end_too(relay, relayed, monkeypatch):
    monkeypatch.setattr(driver, "MAX_CONNECTIONS", 1)
    client = relayed()
    client.whoami()
    relay.stall(new_too=True)
    # One after the other, they would take a minute.
    calls = [in_background(client.list) for _ in range(30)]
    assert not wait(calls, 20).not_done
    assert all(isinstance(call.exception(), Unavailable) for call in calls)


@both_transports
def test_calls_wait_past_the_deadline_for_a_lock_and_for_each_other(store, ada, transport, monkeypatch, tmp_path):
    monkeypatch.setattr(driver, "MAX_CONNECTIONS", 1)
    task, client = ada.add("task")["id"], store.client("ada", transport=transport)
    with Admin(dsn=store.admin_dsn) as admin:
        with psycopg.connect(store.admin_dsn) as blocker:
            blocker.execute("LOCK tasks.tasks")
            calls = [in_background(client.note, task, text) for text in ("one", "two")]
            calls.append(in_background(save_backup, admin, str(tmp_path / "backup")))
            assert not wait(calls, 3 * DEADLINE).done
        assert all(call.result(20) for call in calls)
    assert len(ada.show(task)["notes"]) == 2


@both_transports
def test_a_large_call_crosses_a_slow_network(relay, relayed, ada, transport):
    task, content = ada.claim(ada.add("task")["id"], start=True)["id"], os.urandom(4_000_000)
    # The request and the result each take about twice the deadline.
    relay.bytes_per_second = 2_000_000
    client = relayed(transport=transport)
    assert client.download_artifact(task, client.upload_artifact(task, content, title="large")["cid"]) == content


@not_behind_a_pooler
def test_a_listener_replaces_a_connection_that_has_hung(relay, relayed, monkeypatch):
    monkeypatch.setenv("TASKS_CALL_TIMEOUT", "0.3")
    with relayed().listener() as listener:
        assert listener.wait(0.1)
        assert not listener.wait(0.6)
        relay.stall()
        wait_until(lambda: listener.wait(0.1))


@pytest.mark.skipif(not PGBOUNCER, reason="needs pgbouncer")
def test_behind_pgbouncer_a_slow_call_is_told_from_a_hung_one():
    with shared_cluster(programs()) as cluster:
        direct = cluster.create() | {"dbname": "tasks"}
        cluster.as_superuser("CREATE DATABASE tasks OWNER installer")
        with pooler(cluster) as host, Relay({"host": host}) as relay, Admin(dsn=format_dsn(direct)) as admin:
            admin.apply_schema()
            dsn = relay.dsn(parse_dsn(admin.add_agent("ada")["dsn"]))
            with Client("ada", dsn=dsn) as lasting, Client("ada", dsn=dsn, transport="psql") as one_shot:
                with psycopg.connect(format_dsn(direct)) as blocker:
                    blocker.execute("LOCK tasks.tasks")
                    slow = [in_background(client.add, "slow") for client in (lasting, one_shot)]
                    assert not wait(slow, 2 * DEADLINE).done
                assert all(call.result(20) for call in slow)
                for client in (lasting, one_shot):
                    relay.drop_reply(hang=True)
                    assert_gives_up(client.list)
                    assert client.list()["total"] == 2


def test_a_frozen_private_cluster_is_reported_and_left_alone(home):
    with Client() as client:
        client.add("task")
    postmaster = int(Path(home.data, "postmaster.pid").read_text().split()[0])
    os.kill(postmaster, signal.SIGSTOP)
    try:
        with Client() as client:
            assert "timeout" in in_background(client.list).exception(18).message
    finally:
        os.kill(postmaster, signal.SIGCONT)


@pytest.fixture
def start(store, relay):
    """Starts a command by way of the relay."""

    def start(name, *arguments):
        settings = {"AGENT_NAME": name, "TASKS_DSN": relay.dsn(store.params(name))}
        process = subprocess.Popen(
            [TASK_DB, *arguments],
            env=os.environ | settings,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        store.enter_context(process)
        store.callback(process.kill)
        return process

    return start


@pytest.mark.parametrize(
    ("command", "request_"),
    [
        (["ada", "worker", "--exec", "true"], b"task_claim_many"),
        (["owner", "daemon", "--interval", "1"], b"sweep"),
    ],
    ids=["worker", "daemon"],
)
def test_a_service_that_is_cut_off_stops_on_sigterm(relay, start, command, request_):
    service = start(*command)
    relay.wait_for_requests(request_, 2)
    assert relay.drop_reply(request_, hang=True).wait(20)
    relay.stall(new_too=True)
    service.terminate()
    assert service.wait(20) == 0


def test_an_idle_worker_goes_on_after_its_connections_hang(relay, start, ada):
    start("ada", "worker", "--exec", "true")
    relay.wait_for_requests(b"task_claim_many", 2)
    relay.stall()
    task = ada.add("task")["id"]
    wait_until(lambda: ada.show(task)["status"] == "completed")


def test_tail_goes_on_after_its_connection_hangs(relay, start, ada):
    task = ada.add("task")["id"]
    ada.claim(task, start=True)
    tail = start("ada", "tail", task)
    relay.wait_for_requests(b"message_list", 2)
    relay.stall()
    ada.add_messages(task, [{"text": "after the hang"}])
    ada.done(task)
    assert "after the hang" in tail.communicate(timeout=20)[0]


def test_the_doctor_reports_a_hang(relay, start):
    relay.drop_reply(b"store_health", hang=True)
    doctor = start("owner", "doctor")
    report = doctor.communicate(timeout=20)[0]
    assert doctor.returncode == 1
    assert "no answer" in report
    assert "--apply-schema" not in report


def test_the_notifier_reports_a_hang(relay, start, telegram):
    relay.drop_reply(b"notify_take", hang=True)
    assert "no answer" in start("owner", "notify", "--once").communicate(timeout=20)[0]


def test_a_deadline_that_is_no_number_is_refused(cli, monkeypatch):
    for value in ("soon", "0", "nan", "-1"):
        monkeypatch.setenv("TASKS_CALL_TIMEOUT", value)
        assert "TASKS_CALL_TIMEOUT" in cli("list", "--json").error["message"]
