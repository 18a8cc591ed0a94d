import json
import os
import pwd
import shutil
import signal
import stat
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

from taskdb import Client, Unavailable
from taskdb.db import driver, migrate
from taskdb.db.dsn import parse_dsn
from taskdb.db.private import binaries, store
from taskdb.db.private.layout import SOCKET_NAME, SUPERUSER, Layout
from tests.support import server as servers
from tests.support.commands import ROOT, TASK_DB, program
from tests.support.store import contents, wait_until

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


def server_pid():
    return program("db", "status", "--json").json["pid"]


def children_of(pid):
    path = Path(f"/proc/{pid}/task/{pid}/children")
    listed = (
        path.read_text() if path.exists() else subprocess.run(["pgrep", "-P", str(pid)], capture_output=True).stdout
    )
    return [int(child) for child in listed.split()]


def mode(path):
    return stat.S_IMODE(os.stat(path).st_mode)


def test_ten_first_commands_at_once_all_succeed(home):
    with ThreadPoolExecutor(10) as pool:
        added = list(pool.map(lambda n: program("add", f"task {n}", "--json", AGENT_NAME=f"agent{n % 3}"), range(10)))
    assert [outcome.json["content"] for outcome in added] == [f"task {n}" for n in range(10)]
    assert program("list", "--json", AGENT_NAME="owner").json["total"] == 10
    agents = program("agent", "list", "--json").json["items"]
    assert sum(agent["orchestrator"] for agent in agents if agent["name"] != "owner") == 1


def test_the_cluster_is_private_durable_and_detached(home, task_db):
    assert task_db("db", "status", "--json").json["created"] is False
    assert not os.path.exists(home.home)
    parent_mode = mode(os.path.dirname(home.home))
    caller = subprocess.Popen([TASK_DB, "init", "--agent", "Ada"], stdout=subprocess.PIPE, start_new_session=True)
    caller.communicate(timeout=60)

    assert os.getpgid(server_pid()) != caller.pid
    assert (mode(home.sockets), mode(home.data), mode(f"{home.home}/config.env")) == (0o700, 0o700, 0o600)
    assert (mode(home.home) & 0o066, mode(os.path.dirname(home.home))) == (0, parent_mode)
    assert os.stat(home.data).st_uid != 0
    with driver.connect(home.connection_params(SUPERUSER, None)) as connection:
        names = ["fsync", "synchronous_commit", "listen_addresses"]
        assert [connection.execute(f"SHOW {name}").fetchone()[0] for name in names] == ["on", "on", ""]
    with driver.connect(parse_dsn(task_db("db", "dsn").out.strip())) as connection:
        assert connection.execute("SELECT tasks.whoami()").fetchone()[0] == {"profile": "ada", "orchestrator": True}


def test_everyday_use_of_the_private_cluster(home, task_db, monkeypatch):
    assert "local to this machine" in task_db("add", "shared", "--scope", "fleet").err
    assert task_db("add", "mine").err == ""
    assert program("add", "his", "--scope", "fleet", "--json", AGENT_NAME="bob").error["code"] == "forbidden"
    assert contents(program("list", "--json", AGENT_NAME="bob").json) == ["shared"]

    assert task_db("agent", "remove", "bob").status == 0
    assert "was removed" in program("list", AGENT_NAME="bob").err
    assert task_db("agent", "add", "bob", "--orchestrator").status == 0
    assert program("add", "his", "--scope", "fleet", AGENT_NAME="bob").status == 0

    elsewhere = {"PGHOST": "/nowhere", "PGPORT": "1", "PGHOSTADDR": "127.0.0.1", "PGOPTIONS": "-c nonsense=1"}
    for name, value in (elsewhere | {"PGUSER": "x", "PGDATA": "/nowhere", "PGSSLMODE": "require"}).items():
        monkeypatch.setenv(name, value)
    with Client() as client:
        client.list()
        assert (task_db("db", "stop").out, task_db("db", "stop").out) == ("Stopped.\n", "Not running.\n")
        assert client.list()["total"] == task_db("list", "--json").json["total"] == 3


def test_kill_9_under_eight_writers_loses_no_acknowledged_task(home):
    acknowledged, stop = [], threading.Event()

    def write(number):
        with Client(transport=("psql", "psycopg")[number % 2]) as client, suppress(Unavailable):
            while not stop.is_set():
                acknowledged.append(client.add(f"writer {number}")["id"])

    assert program("db", "start").status == 0
    # The server alone, as the kernel's out-of-memory killer might; then with its children.
    for with_children in (False, True):
        pid, target = server_pid(), len(acknowledged) + 100
        stop.clear()
        with ThreadPoolExecutor(8) as pool:
            writers = [pool.submit(write, number) for number in range(8)]
            try:
                wait_until(lambda: len(acknowledged) >= target, 60)  # noqa: B023
                for process in [pid, *(children_of(pid) if with_children else ())]:
                    with suppress(ProcessLookupError):
                        os.kill(process, signal.SIGKILL)
            finally:
                stop.set()
            assert program("list").status == 0
        for writer in writers:
            writer.result()

        assert set(acknowledged) <= {task["id"] for task in program("pending").json}
        assert server_pid() != pid
    assert "automatic recovery in progress" in Path(home.log).read_text()


def test_a_stuck_child_of_a_killed_server_doesnt_keep_it_down(home):
    program("add", "task")
    with driver.connect(home.connection_params(SUPERUSER, None)) as connection:
        os.kill(connection.info.backend_pid, signal.SIGSTOP)
        os.kill(server_pid(), signal.SIGKILL)
        assert program("list", "--json").json["total"] == 1


def test_a_pid_file_that_names_a_stranger_harms_nobody(home):
    program("add", "task")
    pid_file = Path(home.data, "postmaster.pid")
    lines = pid_file.read_text().splitlines()
    program("db", "stop")
    # Of the server's own account, or PostgreSQL would see through it by itself.
    with subprocess.Popen(["sleep", "120"], user=os.stat(home.data).st_uid if os.geteuid() == 0 else None) as stranger:
        try:
            for path in (pid_file, Path(home.sockets, f"{SOCKET_NAME}.lock")):
                path.write_text("\n".join([str(stranger.pid), *lines[1:]]) + "\n")
            assert program("db", "stop").out == "Not running.\n"
            assert program("list", "--json").json["total"] == 1
            assert stranger.poll() is None
        finally:
            stranger.kill()


def test_lost_pieces_are_made_again(home):
    os.makedirs(f"{home.data}.new/half-made")
    os.chmod(home.home, 0o711)
    program("add", "task")
    for damage in (
        lambda: os.remove(home.state),
        lambda: Path(home.state).write_text("{"),
        lambda: shutil.rmtree(home.sockets),
    ):
        damage()
        assert program("list", "--json").json["total"] == 1


def test_a_server_that_cant_start_says_why(home):
    program("add", "task")
    program("db", "stop")
    with open(f"{home.data}/postgresql.conf", "a") as config:
        config.write("nonsense = 1\n")
    error = program("list", "--json").error
    assert (error["code"], home.log in error["hint"]) == ("unavailable", True)
    assert "configuration file" in error["message"]


def test_a_long_odd_home_works_and_its_copy_is_a_store_of_its_own(home):
    original, copy = f"{home.home}/it's a, $long/{'é' * 60}", f"{home.home}/copy"
    assert program("add", "one", TASKS_HOME=original).status == 0
    assert not Layout(original).sockets.startswith(original)
    subprocess.run(["cp", "-a", original, copy], check=True)

    assert program("add", "two", TASKS_HOME=copy).status == 0
    assert contents(program("list", "--json", TASKS_HOME=original).json) == ["one"]


def test_the_private_cluster_migrates_itself(home, monkeypatch):
    program("add", "task")
    current = migrate.Schema.load()
    upgrade = migrate.Script("v999__next", "UPDATE tasks.tasks SET content = 'upgraded'")
    monkeypatch.setattr(
        migrate.Schema, "load", lambda: migrate.Schema(current.migrations | {999: upgrade}, current.functions)
    )
    monkeypatch.setattr(store, "client_version", lambda: 999)
    with Client() as newer:
        assert contents(newer.list()) == ["upgraded"]
    assert contents(program("list", "--json").json) == ["upgraded"]


def test_a_cluster_is_never_opened_by_another_major(home):
    program("db", "start")
    program("db", "stop")
    Path(home.data, "PG_VERSION").write_text("16\n" if "16" not in servers.programs() else "17\n")
    assert "holds no PostgreSQL 1" in program("list").err


@pytest.mark.network
def test_a_machine_without_postgresql_gets_conda_forges(home, task_db, monkeypatch):
    monkeypatch.delenv("TASKS_POSTGRES")
    monkeypatch.setattr(binaries, "find_all", lambda _: iter(()))
    umask = os.umask(0o077)
    try:
        added = task_db("add", "task", "--json")
    finally:
        os.umask(umask)
    assert "Installing conda-forge's" in added.err
    assert added.json["content"] == "task"

    task_db("db", "stop")
    assert program("list").err == ""
    assert json.loads(Path(home.state).read_text())["programs"] == f"{home.installs}/18/bin"


@as_root
def test_root_is_told_when_the_servers_account_cant_reach_the_home(home):
    os.chmod(os.path.dirname(home.home), 0o700)
    assert "can't enter" in program("add", "task").err
    assert mode(os.path.dirname(home.home)) == 0o700


@as_root
def test_an_ordinary_user_gets_a_store_in_their_data_folder(home, monkeypatch):
    user = Path(home.home)
    user.mkdir()
    uid, gid = pwd.getpwnam("daemon")[2:4]
    os.chown(user, uid, gid)
    shutil.copytree(ROOT / "lib" / "taskdb", user / "lib" / "taskdb")
    shutil.copytree(ROOT / "schema", user / "lib" / "taskdb" / "schema")
    # Python itself may be installed where only root can read, so the imports come before the switch.
    script = (
        f"import sys; sys.path.insert(0, '{user}/lib')\n"
        "import encodings.idna, os, taskdb.db.private.cluster, taskdb.cli.main, taskdb.cli.commands.add, locale\n"
        f"os.setgroups([]); os.setgid({gid}); os.setuid({uid})\n"
        "sys.exit(taskdb.cli.main.run(sys.argv[1:]))"
    )
    monkeypatch.delenv("TASKS_HOME")
    monkeypatch.chdir(user)
    added = program("add", "task", "--json", command=(sys.executable, "-c", script), HOME=str(user))

    assert added.json["created_by"] == "ada"
    data = next(user.rglob("pgdata"))
    assert (data.stat().st_uid, mode(data.parent), data.parent.name) == (uid, 0o700, "task-db")
    assert "belongs to another user" in program("list", TASKS_HOME=str(data.parent)).err
