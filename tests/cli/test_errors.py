import os
import subprocess

import pytest

from tests.support.bulk import insert_tasks
from tests.support.commands import TASK_DB, program


def test_a_missing_identity_names_the_fix_and_creates_nothing(task_db, tmp_path, monkeypatch):
    (tmp_path / ".env").write_text("AGENT_NAME=intruder\n")
    monkeypatch.setenv("USER", "root")
    outcome = task_db("add", "task")
    assert (outcome.status, outcome.out) == (1, "")
    assert "task-db init --agent NAME" in outcome.err
    assert not os.path.exists(os.environ["TASKS_HOME"])


def test_refusals_exit_1_with_a_code_and_write_nothing(cli, store, tmp_path):
    task = cli("add", "kept", "--json").json["id"]
    (tmp_path / "broken.json").write_text('[\n{"content": }]')
    (tmp_path / "latin.json").write_bytes(b'[\n\n{"content": "caf\xe9"}]')
    (tmp_path / "nul.json").write_text('[{"content": "ok"}, {"content": "a\\u0000"}]')
    (tmp_path / "deep.json").write_text("[" * 100_000)
    before = store.snapshot()
    for arguments, code, words in [
        (["update", task, "--content", ""], "invalid", "content is empty"),
        (["add", "x" * 4001], "too_large", "4,000"),
        (["add", "x", "--due", "01/02/2027"], "invalid", "which day"),
        (["show", "abc"], "invalid", "not a task id"),
        (["done", task, "0000"], "not_found", "0000"),
        (["update", task, "--status", "failed"], "conflict", "pending"),
        (["restore", "missing.json"], "invalid", "No such file"),
        (["restore", "."], "invalid", "directory"),
        (["restore", "broken.json"], "invalid", "line 2, column 13"),
        (["restore", "latin.json"], "invalid", "line 3"),
        (["restore", "nul.json"], "invalid", "tasks[1].content holds a NUL"),
        (["restore", "deep.json"], "too_large", "nests"),
        (["agent", "add", "eve"], "forbidden", "owner"),
    ]:
        outcome = cli(*arguments, "--json")
        assert (outcome.status, outcome.error["code"]) == (1, code), arguments
        assert words in outcome.error["message"]
        assert outcome.error["hint"]
    assert store.snapshot() == before


@pytest.mark.parametrize(
    "arguments", [["add"], ["list", "--nope"], ["lsit"], ["done"], ["update", "abcd"], ["list", "--limit", "x"]]
)
def test_wrong_usage_exits_2(task_db, arguments):
    assert task_db(*arguments).status == 2
    assert task_db(*arguments, "--json").error["code"] == "invalid"


def test_a_mistyped_command_gets_a_suggestion(task_db):
    assert "Did you mean 'list'?" in task_db("lsit").err


def test_bytes_that_are_not_utf8_are_refused(cli):
    assert "not valid UTF-8" in program("add", b"caf\xe9", "--json").error["message"]


def test_a_malformed_dsn_is_not_repeated(task_db, monkeypatch):
    monkeypatch.setenv("AGENT_NAME", "ada")
    for dsn in ("postgresql://ada:hun/ter2@127.0.0.1/db", "password='hunter2", "hunter2"):
        monkeypatch.setenv("TASKS_DSN", dsn)
        outcome = task_db("list")
        assert "not a PostgreSQL connection string" in outcome.err
        assert "ter2" not in outcome.err


def test_a_home_that_is_a_file_is_reported(task_db, tmp_path, monkeypatch):
    monkeypatch.setenv("AGENT_NAME", "ada")
    (tmp_path / "tasks-home").touch()
    assert "TASKS_HOME" in task_db("list", "--json").error["hint"]


def test_a_reader_that_leaves_early_causes_no_traceback(cli, store):
    insert_tasks(store, 2000)
    piped = subprocess.run(f"{TASK_DB} pending | head -c 1", shell=True, capture_output=True)
    assert (piped.stdout, piped.stderr) == (b"[", b"")
