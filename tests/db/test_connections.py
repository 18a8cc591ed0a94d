"""Many processes on one server: what each holds, who is refused, and the room that is kept for the owner."""

import json
import sys
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import anyio
import mcp
import pytest

from taskdb import Admin, Client, Unavailable, Worker
from taskdb.db import driver, listener
from taskdb.db.failures import StoreFull
from taskdb.db.private.cluster import Cluster
from taskdb.db.private.layout import SUPERUSER
from tests.support.server import not_behind_a_pooler
from tests.support.store import in_background, wait_until

SIZE, LIMIT = 20, 10


def as_superuser(home):
    return driver.connect(home.connection_params(SUPERUSER, None))


def max_connections(home):
    with as_superuser(home) as connection:
        return int(driver.run_on(connection, "SHOW max_connections", []))


def connections_of(store, name):
    query = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND usename = %s"
    return store.value(query, [store.params(name)["user"]])


def connection_use(task_db):
    checks = task_db("doctor", "--json").json["checks"]
    assert [check for check in checks if check["level"] == "fail"] == []
    return next(check for check in checks if check["name"] == "connection_use")


@pytest.fixture
def small(home, task_db):
    """A private cluster whose owner has chosen a size, in the way that the guide gives."""
    task_db("init", "--agent", "ada")
    with open(Path(home.data, "postgresql.conf"), "a") as config:
        config.write(f"max_connections = {SIZE}\n")
    task_db("db", "stop")
    task_db("db", "start")
    return home


@pytest.fixture
def fill():
    """Connects clients until one is refused, and returns the others."""
    with ExitStack() as stack:

        def fill():
            clients = []
            with suppress(StoreFull):
                while (client := stack.enter_context(Client())).whoami():
                    clients.append(client)
            return clients

        yield fill


@pytest.fixture
def connects(monkeypatch):
    """One item for each attempt to connect."""
    attempts, connect = [], driver.connect
    monkeypatch.setattr(driver, "connect", lambda params: (attempts.append(params), connect(params))[1])
    return attempts


def test_at_the_limit_newcomers_are_told_why_and_the_owners_commands_work(small, fill, task_db):
    assert connection_use(task_db)["level"] == "ok"
    clients = fill()
    assert LIMIT - 1 <= len(clients) <= LIMIT

    refused = task_db("worker", "--exec", "true")
    assert refused.status == 1
    assert f"limit of {LIMIT} connections" in refused.err
    assert task_db("add", "Still possible").status == 0
    assert "Still possible" in task_db("list").out
    with Admin() as console:
        assert console.agent("ada")
    finding = connection_use(task_db)
    assert finding["level"] == "warn"
    assert f"of {SIZE} connections are in use (ada " in finding["message"]

    async def an_mcp_server_is_refused_and_then_admitted():
        program = str(Path(sys.executable).with_name("task-mcp"))
        server = mcp.StdioServerParameters(command=program, env={"TASKS_HOME": small.home})
        async with mcp.Client(server) as agent:
            result = await agent.call_tool("task_list", {})
            assert result.is_error
            assert f"limit of {LIMIT} connections" in str(result.content)
            clients.pop().close()
            clients.pop().close()
            with anyio.fail_after(20):
                while (await agent.call_tool("task_list", {})).is_error:
                    await anyio.sleep(0.2)

    anyio.run(an_mcp_server_is_refused_and_then_admitted)
    assert task_db("db", "stop").out == "Stopped.\n"


def test_at_the_limit_a_worker_finishes_its_work_on_one_connection_and_nobody_hammers_the_server(small, fill, connects):
    with Client() as client:
        for number in range(40):
            client.add(f"Task {number}")
        fill()
        connects.clear()
        tally = Worker(lambda job: job.progress(0.5), client=client, concurrency=8).run(until_empty=True)
        assert tally["completed"] == 40
        assert len(connects) < 20

        connects.clear()
        with Client() as newcomer:
            for _ in range(50):
                with pytest.raises(Unavailable, match="at its limit"):
                    newcomer.whoami()
        assert len(connects) <= 2


def test_a_worker_that_loses_its_place_waits_and_goes_on(small, fill, caplog, monkeypatch):
    monkeypatch.setattr(driver, "REFUSED_SECONDS", 0.2)
    started, may_end = threading.Event(), threading.Event()

    def handler(job):
        started.set()
        may_end.wait()

    with Client(transport="psql") as owner, Client() as client, ExitStack() as crowd:
        task = owner.add("Under way")["id"]
        worker = Worker(handler, client=client, concurrency=2)
        run = in_background(worker.run)
        assert started.wait(20)
        # These take no notice of the limit, as a client of release 0.1.0 wouldn't.
        others = [crowd.enter_context(as_superuser(small)) for _ in range(LIMIT)]
        others[0].execute("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename ~ 'p_ada$'")
        wait_until(lambda: "Waiting for the store" in caplog.text)
        may_end.set()
        assert owner.show(task)["status"] == "in_progress"
        crowd.close()
        wait_until(lambda: owner.show(task)["status"] == "completed")
        worker.stop()
        assert run.result(20)["completed"] == 1


@pytest.mark.parametrize("transport", ["psql", "psycopg"])
def test_a_server_with_no_connection_left_says_so(small, transport):
    with ExitStack() as crowd:
        with suppress(StoreFull):
            for _ in range(SIZE + 1):
                crowd.enter_context(as_superuser(small))
        with Client(transport=transport) as client, pytest.raises(Unavailable, match="no free connection") as refusal:
            client.whoami()
    assert "Stop some workers" in refusal.value.hint


def test_a_server_that_an_older_release_started_gets_the_higher_limit(home, task_db):
    task_db("init", "--agent", "ada")
    assert max_connections(home) == 300
    state, server = home.read_state(), Cluster(home, None).server

    def upgrade():
        Path(home.state).write_text(json.dumps(state | {"schema_version": 6}))
        assert task_db("list").status == 0

    server.stop()
    server.start(state["programs"], "--max_connections=100")
    with as_superuser(home) as someone_else:
        upgrade()
        assert driver.run_on(someone_else, "SHOW max_connections", []) == "100"
        finding = connection_use(task_db)
        assert finding["level"] == "warn"
        assert "task-db db stop" in finding["message"]
    wait_until(lambda: upgrade() or max_connections(home) == 300)


@not_behind_a_pooler
def test_unused_connections_are_given_back_the_last_one_later(store, monkeypatch):
    monkeypatch.setattr(driver, "SPARE_SECONDS", 0.1)
    before, threads = connections_of(store, "ada"), set(threading.enumerate())
    with Client("ada", dsn=store.dsn("ada")) as client:
        pause = ("SELECT pg_sleep(0.3)", [])
        for call in [in_background(client._database.run, pause) for _ in range(3)]:
            call.result(20)
        wait_until(lambda: connections_of(store, "ada") == before + 1)
        time.sleep(0.3)
        assert connections_of(store, "ada") == before + 1
        monkeypatch.setattr(driver, "LAST_SECONDS", 0.1)
        wait_until(lambda: connections_of(store, "ada") == before and set(threading.enumerate()) <= threads)
        assert client.whoami()["profile"] == "ada"


@not_behind_a_pooler
@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_a_client_that_is_dropped_unclosed_disconnects(store):
    before = connections_of(store, "ada")
    Client("ada", dsn=store.dsn("ada")).whoami()
    wait_until(lambda: connections_of(store, "ada") == before)


@not_behind_a_pooler
def test_a_new_task_wakes_only_the_listeners_with_a_seat(store, ada, bob, monkeypatch, connects):
    monkeypatch.setattr(listener, "SEATS_OF_AN_AGENT", 2)
    monkeypatch.setattr(listener, "SEATS", 3)
    ada.claim(wait=0)
    with ExitStack() as stack:
        listeners = [stack.enter_context(client.listener()) for client in (ada, ada, ada, bob, bob)]
        assert [each.wait(0) for each in listeners] == [True, True, False, True, False]
        wait_until(lambda: connections_of(store, "bob") == 1)
        connects.clear()
        ada.add("New")
        woken = [in_background(each.wait, 1) for each in listeners]
        assert [each.result(20) for each in woken] == [True, True, False, True, False]
        assert connects == []


@not_behind_a_pooler
def test_a_waiter_without_a_seat_still_gets_its_task_and_takes_a_seat_that_comes_free(ada, monkeypatch):
    monkeypatch.setattr(listener, "SEATS", 1)
    monkeypatch.setattr(listener, "SECONDS_WITHOUT_SEAT", 0.05)
    with ada.listener() as seated, ada.listener() as standing:
        assert seated.wait(0)
        assert not standing.wait(0)
        claim = in_background(ada.claim, wait=20)
        time.sleep(0.2)
        assert ada.add("New")["id"] == claim.result(20)["id"]
        seated.close()
        wait_until(lambda: standing.wait(0))
