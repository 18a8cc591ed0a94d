"""psql is started before the command is imported. The command must then use that one, and behave as without it."""

import os

import pytest

from taskdb.cli import head_start
from taskdb.db import database, psql
from tests.support.commands import program
from tests.support.store import contents


@pytest.fixture
def started(monkeypatch):
    """The psql processes that this one has started."""
    processes, spawn = [], os.posix_spawn

    def counted(*arguments, **options):
        processes.append(spawn(*arguments, **options))
        return processes[-1]

    monkeypatch.setattr(os, "posix_spawn", counted)
    monkeypatch.setattr(psql, "_started_ahead", {})
    return processes


@pytest.mark.parametrize(
    "line",
    [
        *(f"{read}{flag}" for read in ("list", "ready", "show ID", "brief", "digest") for flag in ("", " --json")),
        *("list --status open", "add more --priority 2", "claim", "note ID half", "done ID"),
    ],
)
def test_a_command_uses_the_psql_that_was_started_for_it(cli, ada, started, monkeypatch, tmp_path, line):
    monkeypatch.setenv("TASKS_SESSION", "one")
    (tmp_path / ".git").mkdir()
    (tmp_path / ".git/HEAD").write_text("ref: refs/heads/main\n")
    arguments = line.replace("ID", ada.add("task")["id"]).split()
    head_start.begin(arguments)
    assert len(started) == 1
    assert cli(*arguments).status == 0
    assert len(started) == 1


@pytest.mark.parametrize("line", ["", "--version", "add --help", "add -", "claim --wait", "serve"])
def test_nothing_is_started_for_a_call_that_comes_late_or_never(cli, started, line):
    head_start.begin(line.split())
    assert started == []


def test_a_mistyped_command_sets_up_no_store(home):
    assert program("list", "--no-such-option").status == 2
    assert not os.path.exists(home.data)


def test_a_read_that_was_sent_ahead_is_refused_as_any_other(cli):
    assert program("show", "ffffffff", "--json").error["code"] == "not_found"
    assert program("list", "--json", AGENT_NAME="bob").error["code"] == "forbidden"


def test_an_answer_goes_only_to_the_call_and_the_role_that_it_is_for(cli, store, ada, started):
    ada.add("Ada's")
    head_start.begin(["list"])
    assert contents(store.client("bob", transport="psql").list()) == []
    assert cli("list", "--status", "paused", "--json").json["items"] == []
    assert contents(cli("list", "--json").json) == ["Ada's"]
    assert len(started) == 3


def test_a_connection_that_has_waited_long_is_not_trusted(cli, ada, started, monkeypatch):
    monkeypatch.setattr(psql, "_FRESH_SECONDS", 0)
    head_start.begin(["add", "once"])
    assert cli("add", "once").status == 0
    assert len(started) == 2
    assert contents(ada.list()) == ["once"]


def test_a_claim_takes_one_task_after_a_warm_up_a_failed_one_or_a_stop(home, task_db, started, monkeypatch):
    def processes_for_a_claim():
        started.clear()
        head_start.begin(["claim"])
        assert task_db("claim").status == 0
        return len(started)

    for title in "abcd":
        task_db("add", title)
    assert processes_for_a_claim() == 1
    with monkeypatch.context() as patch:
        patch.setattr(database, "_WARM_UP_A_CLAIM", "SELECT 1 / 0;")
        assert processes_for_a_claim() == 2
    task_db("db", "stop")
    processes_for_a_claim()
    assert contents(task_db("ready", "--json").json) == ["d"]
