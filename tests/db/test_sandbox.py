"""Commands that run where the server's process can't be seen, as in an agent's sandbox or a container."""

import os
import shlex
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from taskdb.db import driver
from taskdb.db.private.layout import SUPERUSER, Layout
from tests.support.commands import TASK_DB, program
from tests.support.store import contents, wait_until

# An ordinary user needs a user namespace to make the others, and is root in it for the length of the set-up.
AS_USER = () if os.geteuid() == 0 else ("--user", "--map-current-user", "--keep-caps")
OWN_PROCESSES = ("--pid", "--fork", "--mount-proc", "--ipc")
pytestmark = pytest.mark.skipif(
    not shutil.which("unshare")
    or subprocess.run(["unshare", *AS_USER, *OWN_PROCESSES, "true"], capture_output=True).returncode,
    reason="needs the right to make namespaces",
)


def sandboxed(*arguments, set_up="true", namespaces=OWN_PROCESSES, **settings):
    command = ("unshare", *AS_USER, *namespaces, "sh", "-c", f'{set_up} && "$@"', "sh", TASK_DB)
    return program(*arguments, command=command, **settings)


def hiding(folder):
    return f"mount -t tmpfs tmpfs {shlex.quote(folder)}"


def read_only(folder):
    folder = shlex.quote(folder)
    return f"mount --bind {folder} {folder} && mount -o remount,bind,ro {folder}"


def server_identity(home):
    return Path(home.data, "postmaster.pid").read_text().splitlines()[:3]


def kill_server(home):
    os.kill(int(server_identity(home)[0]), signal.SIGKILL)
    wait_until(lambda: not program("db", "status", "--json").json["running"])


@pytest.fixture(params=["today", pytest.param("0.1.0", marks=pytest.mark.network)])
def running(request, home):
    """A running store with one task. A server that release 0.1.0 started holds no lock."""
    run = program if request.param == "today" else request.getfixturevalue("release").cli
    assert run("add", "one").status == 0
    return home


def test_a_sandboxed_command_uses_the_running_server_and_never_starts_a_second(running):
    before = server_identity(running)
    status = sandboxed("db", "start", "--json").json
    assert (status["running"], status["pid"]) == (True, None)
    assert sandboxed("add", "two", AGENT_NAME="newcomer").status == 0
    assert "sandbox" in sandboxed("db", "stop", "--json").error["hint"]

    assert server_identity(running) == before
    assert program("db", "stop").out == "Stopped.\n"
    assert contents(program("list", "--json", AGENT_NAME="owner").json) == ["one", "two"]


def test_a_sandbox_that_keeps_the_store_out_of_reach_is_named_and_harms_nothing(running):
    # An upgrade that is due would make every one of these fail for the same reason.
    assert program("list").status == 0
    before = server_identity(running)
    for sandbox in (
        {"set_up": hiding(running.sockets)},
        # It sees the server's process, and must not restart it to get a socket.
        {"set_up": hiding(running.sockets), "namespaces": ["--mount"]},
        {"set_up": read_only(running.home), "AGENT_NAME": "newcomer"},
    ):
        error = sandboxed("list", "--json", **sandbox).error
        assert (error["code"], "sandbox" in error["hint"]) == ("unavailable", True), sandbox
        assert server_identity(running) == before
    assert sandboxed("db", "status", "--json", set_up=hiding(running.sockets)).json["running"]


def test_a_sandboxed_command_restarts_a_server_that_is_really_dead(running):
    kill_server(running)
    assert contents(sandboxed("list", "--json").json) == ["one"]
    # That server died with its sandbox, and its pid file names some other process out here.
    assert contents(program("list", "--json").json) == ["one"]


def test_no_server_starts_while_a_hidden_child_of_a_killed_one_lives(home):
    program("add", "one")
    with driver.connect(home.connection_params(SUPERUSER, None)) as connection:
        os.kill(connection.info.backend_pid, signal.SIGSTOP)
        before = server_identity(home)
        kill_server(home)
        error = sandboxed("list", "--json").error
        assert ("sandbox" in error["hint"], server_identity(home)) == (True, before)
        assert contents(program("list", "--json").json) == ["one"]


def test_a_dead_server_whose_socket_is_gone_is_restarted_only_on_proof(home):
    program("add", "one")
    kill_server(home)
    shutil.rmtree(home.sockets)
    assert program("list").status == 0

    # Nothing shows that this one held the lock, so it might be alive in another sandbox.
    kill_server(home)
    shutil.rmtree(home.sockets)
    os.remove(home.lock_holder)
    assert "postmaster.pid" in program("list", "--json").error["hint"]
    # From before the last reboot.
    os.utime(f"{home.data}/postmaster.pid", (0, 0))
    assert contents(program("list", "--json").json) == ["one"]


def test_a_copy_of_a_running_store_is_a_store_of_its_own(running):
    copy = Layout(f"{running.home}-copy")
    subprocess.run(["cp", "-a", running.home, copy.home], check=True)
    shutil.rmtree(copy.sockets)
    assert program("add", "two", TASKS_HOME=copy.home).status == 0
    assert contents(program("list", "--json").json) == ["one"]
