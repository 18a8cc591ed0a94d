"""Who an agent is, through the entries that `setup` wrote: alone, beside another, nested, and under a worker."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tests.hosts.fake_host import FILES
from tests.support.commands import TASK_DB
from tests.support.queue import history

every_host = pytest.mark.parametrize("host", FILES)
pytestmark = pytest.mark.usefixtures("saved_settings")


def agent_command(host, session, *steps):
    return shlex.join([sys.executable, str(Path(__file__).with_name("fake_host.py")), host, session, json.dumps(steps)])


def agent(host, session, *steps):
    return json.loads(subprocess.check_output(agent_command(host, session, *steps), shell=True))


def tool(name, **arguments):
    return "tool", f"task_{name}", arguments


def shell(arguments):
    return "shell", f"{TASK_DB} {arguments} --json"


@every_host
@pytest.mark.parametrize("given", [None, "given"])
def test_an_agents_server_and_shell_are_one_session(task_db, ada, monkeypatch, host, given):
    task_db("setup", host)
    first, second = (ada.add(name)["id"] for name in ("first", "second"))
    if given:
        monkeypatch.setenv("TASKS_SESSION", given)
    elif host == "hermes":
        monkeypatch.setenv("HERMES_SESSION_ID", "20270131_170000_abcdef")

    steps = tool("claim"), shell(f"done {first}"), shell("claim"), tool("submit", task_id=second)
    agent(host, "abc", *steps)

    assert [ada.show(task)["status"] for task in (first, second)] == ["completed", "completed"]
    by_server = ada.attempts(first)["items"][0]["session"]
    assert by_server.startswith(given or ("abc" if host == "claude" else "mcp-"))


@every_host
def test_a_second_agent_is_refused_until_it_takes_over(task_db, ada, host):
    task_db("setup", host)
    task = ada.add("task")["id"]
    agent(host, "first", tool("claim"))
    submit = tool("submit", task_id=task)
    steps = tool("list"), submit, tool("claim", task_id=task, take_over=True), submit
    _, listed, refused, _, done = agent(host, "second", *steps)
    assert listed["items"][0]["holder_session"] in refused["error"]["hint"]
    assert done["status"] == "completed"


def test_claude_codes_shell_cannot_end_the_claim_of_another_ones_server(task_db, ada):
    task_db("setup", "claude")
    task = ada.add("task")["id"]
    agent("claude", "first", tool("claim"))
    brief, refused = agent("claude", "second", shell(f"done {task}"))
    assert ("claimed by another session, first" in brief, "--take-over" in refused) == (True, True)


def test_after_a_clear_the_shell_still_ends_its_servers_claim(task_db, ada):
    task_db("setup", "claude")
    task = ada.add("task")["id"]
    agent("claude", "first", tool("claim"), ("clear", "second"), tool("submit", task_id=task))
    later = ada.add("later")["id"]
    agent("claude", "first", ("clear", "second"), tool("claim"), shell(f"done {later}"))
    assert [ada.show(each)["status"] for each in (task, later)] == ["completed", "completed"]


def test_a_claude_code_started_by_another_is_a_session_of_its_own(task_db, ada):
    task_db("setup", "claude")
    task = ada.add("task")["id"]
    nested = agent_command("claude", "child", tool("claim"), shell(f"done {task}"))
    _, nothing, refused = json.loads(agent("claude", "parent", shell("claim"), ("shell", nested))[2])
    assert (nothing, "in session parent" in refused) == ({"claimed": False}, True)


def test_an_agent_nested_in_a_workers_claims_and_finishes_another_task(task_db, ada):
    parents, other = (ada.add(name)["id"] for name in ("parent's", "other"))
    nested = f"{TASK_DB} done $({TASK_DB} claim --json | grep -o '{parents}\\|{other}' | head -1)"
    task_db("worker", "--exec", f"{nested}; exit 1", "--max-tasks", "1")
    assert (history(ada, parents)[1], ada.show(other)["status"]) == (["agent_failed"], "completed")


def work_as_bob(task_db, store, monkeypatch, host):
    """The worker has another name and another store's settings than `setup` wrote."""
    bob = store.client("bob")
    finished, task = bob.add("earlier", status="completed")["id"], bob.add("task")["id"]
    monkeypatch.setenv("AGENT_NAME", "bob")
    monkeypatch.setenv("TASKS_HOME", str(Path("workers-home").resolve()))
    monkeypatch.setenv("TASKS_DSN", store.dsn("bob"))
    record = Path("results.json").resolve()
    steps = ("shell", 'echo "$AGENT_NAME $TASKS_HOME $TASKS_SESSION"'), tool("note", task_id=task, text="seen")
    task_db("worker", "--exec", f"{agent_command(host, 'abc', *steps)} > {record}", "--until-empty")

    brief, in_shell, _ = json.loads(record.read_text())
    session = bob.attempts(task)["items"][0]["session"]
    assert ("Tasks of bob" in brief, in_shell.split()) == (True, ["bob", os.environ["TASKS_HOME"], session])
    assert bob.show(finished)["archived_at"] is None
    noted = [(event["actor"], event["session"]) for event in bob.show(task)["events"] if event["kind"] == "noted"]
    assert noted == [("bob", session)]


@every_host
def test_a_worker_decides_its_agents_name_store_and_session(task_db, store, monkeypatch, host):
    task_db("setup", host)
    work_as_bob(task_db, store, monkeypatch, host)


def test_setup_updates_an_old_entry_and_keeps_the_users_variables(release, task_db, store, monkeypatch):
    assert release.cli("setup", "codex").status == 0
    config = Path.home() / ".codex/config.toml"
    config.write_text(config.read_text().replace("args = []", 'args = []\nenv_vars = ["MINE"]'))
    task_db("setup", "codex")
    assert '["MINE", "TASKS_SESSION"' in config.read_text()
    work_as_bob(task_db, store, monkeypatch, "codex")


def test_the_first_releases_worker_finishes_under_a_session_of_its_own(release, ada):
    task = ada.add("task")["id"]
    worker = release.cli("worker", "--exec", "sleep 2", "--lease", "1", "--until-empty", TASKS_SESSION="terminal")
    assert (worker.status, history(ada, task)) == (0, ("completed", ["completed"]))
