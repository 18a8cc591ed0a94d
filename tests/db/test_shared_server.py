"""What a production server does to its clients: pooling, failing over, and running out of disk."""

import os
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

from taskdb import Admin, Client, Unavailable, Worker
from taskdb.backup import save_backup
from taskdb.db.dsn import format_dsn, parse_dsn
from tests.support import showcase
from tests.support.clusters import PGBOUNCER, pooler, shared_cluster
from tests.support.commands import program
from tests.support.server import programs
from tests.support.store import wait_until


@pytest.fixture
def cluster():
    with shared_cluster(programs()) as cluster:
        cluster.admin = cluster.create() | {"dbname": "tasks"}
        cluster.as_superuser("CREATE DATABASE tasks OWNER installer")
        yield cluster


@pytest.mark.skipif(not PGBOUNCER, reason="needs pgbouncer")
def test_every_feature_works_behind_pgbouncer_on_one_server_connection(cluster, tmp_path):
    with pooler(cluster, pool_size=1) as host, Admin(dsn=format_dsn(cluster.admin | {"host": host})) as admin:
        admin.apply_schema()
        agents = [admin.add_agent(name, orchestrator=True) for name in ("ada", "bob", "cy")]
        agents.append(admin.update_agent("owner", new_password=True))
        ada, bob, *_ = clients = [Client(agent["name"], dsn=agent["dsn"]) for agent in agents]
        showcase.fill(admin, *clients)

        # As the HTTP server acts: no role may outlast its call.
        assert [Client.through(admin, agent).search("Only bob")["total"] for agent in agents] == [0, 1, 0, 1]
        threading.Timer(0.3, ada.add, ["late"], {"assignee": "bob", "tags": ["late"]}).start()
        assert bob.claim(tags=["late"], wait=20)["content"] == "late"
        assert Worker(lambda job: "ok", client=bob, concurrency=3).run(until_empty=True)["completed"] == 3
        assert program("list", "--json", AGENT_NAME="ada", TASKS_DSN=agents[0]["dsn"]).json == ada.list()
        stored = sum(clients[3].list(archived=archived)["total"] for archived in (False, True))
        assert save_backup(admin, str(tmp_path / "backup"))["tasks"] == stored


def test_nothing_acknowledged_is_lost_when_a_synchronous_standby_is_promoted_under_workers(cluster):
    with Admin(dsn=format_dsn(cluster.admin)) as admin:
        admin.apply_schema()
        login = parse_dsn(admin.add_agent("ada")["dsn"])
    with shared_cluster(cluster.programs) as standby:
        standby.account.make_folder(standby.layout.data)
        source = f"host={cluster.layout.sockets} user=postgres"
        copy = (f"{cluster.programs}/pg_basebackup", "-d", source, "-D", standby.layout.data, "-R", "-N", "-c", "fast")
        assert standby.account.run(*copy).returncode == 0
        standby.server.start(cluster.programs)
        cluster.as_superuser("ALTER SYSTEM SET synchronous_standby_names = '*'")
        cluster.as_superuser("SELECT pg_reload_conf()")
        wait_until(lambda: cluster.as_superuser("SELECT 1 FROM pg_stat_replication WHERE sync_state = 'sync'"))

        both = {"host": f"{cluster.layout.sockets},{standby.layout.sockets}", "target_session_attrs": "read-write"}
        ada, added, stop = Client("ada", dsn=format_dsn(login | both)), [], threading.Event()
        workers = [Worker(lambda job: "ok", client=ada, lease=2, batch=5) for _ in range(2)]

        def keep_adding():
            while not stop.wait(0.005):
                with suppress(Unavailable):
                    added.append(ada.add("task")["id"])

        with ada, ThreadPoolExecutor(3) as pool:
            tallies, adding = [pool.submit(worker.run) for worker in workers], pool.submit(keep_adding)
            try:
                wait_until(lambda: len(added) > 50)
                os.kill(cluster.server.presence.pid(), signal.SIGQUIT)
                wait_until(lambda: cluster.server.presence.pid() is None)
                standby.as_superuser("SELECT pg_promote()")
                before = len(added)
                wait_until(lambda: len(added) > before + 50)
                stop.set()
                adding.result()
                wait_until(lambda: ada.list(status="open")["total"] == 0)
            finally:
                stop.set()
                for worker in workers:
                    worker.stop()
            acknowledged = sum(tally.result()["completed"] for tally in tallies)
            stored = {task["id"]: task["status"] for task in ada.list(all=True)["items"]}

    # A lost completion would have been done, and acknowledged, a second time.
    assert ({stored[task] for task in added}, acknowledged) == ({"completed"}, len(stored))


@pytest.fixture
def small_disk(home):
    folder = Path(home.home)
    folder.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=128m", "tmpfs", folder], capture_output=True).returncode:
        pytest.skip("needs the right to mount a tmpfs")
    yield folder
    program("db", "stop")
    subprocess.run(["umount", "-l", folder], check=True)


@pytest.mark.parametrize("crashes", [False, True])
def test_a_full_disk_gives_a_clear_error_and_the_store_recovers(small_disk, crashes):
    with Client() as ada:
        added = [ada.add("before")["id"]]
        with suppress(OSError), open(small_disk / "filler", "wb", buffering=0) as filler:
            while True:
                filler.write(bytes(2**16))
        if crashes:
            os.kill(program("db", "status", "--json").json["pid"], signal.SIGKILL)
        with suppress(Unavailable):
            while True:
                added.append(ada.add("big", description=os.urandom(40_000).hex())["id"])

        error = program("add", "big", "--description", os.urandom(40_000).hex(), "--json").error
        assert (error["code"], "disk" in error["hint"]) == ("unavailable", True), error

        (small_disk / "filler").unlink()
        added.append(program("add", "after", "--json").json["id"])
        assert [task["id"] for task in ada.list(all=True)["items"]] == added
