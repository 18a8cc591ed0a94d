"""`doctor` starts our entries as their hosts would, and nothing else."""

import json
import os
import sys
from pathlib import Path

import pytest
import yaml

from taskdb.doctor import examine, examine_served
from taskdb.doctor.host_checks import examine_hosts

pytestmark = pytest.mark.usefixtures("saved_settings")
WORKS = "The server starts with 12 tools and the hooks act as ada."


def said(level):
    return [finding.message for finding in examine_hosts() if finding.level == level]


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_every_host_works_after_setup_and_no_task_changes(task_db, store, ada, admin):
    hosts = ["claude", "codex", "cursor", "gemini", "hermes", "opencode"]
    for host in hosts:
        task_db("setup", host)
    ada.add("The end hook would archive this", status="done")
    ada.claim(ada.add("The brief would end this claim")["id"], lease=60)
    store.move_clock("1 hour")
    before = store.snapshot()

    findings = examine_hosts()

    assert store.snapshot() == before
    works = [finding.name for finding in findings if finding.message == f"Your settings: {WORKS}"]
    assert works == [f"host_{host}" for host in hosts]
    to_trust = [finding.name for finding in findings if finding.level != "ok"]
    assert to_trust == ["host_codex", "host_gemini", "host_hermes"]
    assert not any(finding.name.startswith("host_") for finding in examine() + examine_served(admin))


def test_a_program_that_has_moved_fails_the_command(task_db):
    task_db("setup", "claude")
    for name in (".claude.json", ".claude/settings.json"):
        edit(Path.home() / name, sys.prefix, "/gone")
    outcome = task_db("doctor")
    failures = [line for line in outcome.out.splitlines() if line.startswith("FAIL")]
    assert (outcome.status, len(failures)) == (1, 3)
    assert all("can't start /gone/bin/task-" in line and "task-db setup claude" in line for line in failures)


def test_a_server_that_stops_or_is_refused_by_the_store_is_reported(task_db):
    for host in ("claude", "hermes"):
        task_db("setup", host)
    edit(Path.home() / ".claude.json", '"lean"', '"leen"')
    edit(Path.home() / ".hermes/config.yaml", "HERMES_PROFILE: ada", "HERMES_PROFILE: not a name")
    stopped, refused = said("fail")
    assert ("there is no set 'leen'" in stopped, "not a valid agent name" in refused) == (True, True)


def test_a_dsn_that_the_host_would_strip_is_named_and_no_store_is_created(task_db, store, saved_settings, monkeypatch):
    (saved_settings / "config.env").write_text("AGENT_NAME=ada\n")
    monkeypatch.setenv("TASKS_DSN", store.dsn("ada"))
    task_db("setup", "codex")
    (failure,) = said("fail")
    assert "The server doesn't get this shell's TASKS_DSN" in failure
    assert os.listdir(saved_settings) == ["config.env"]


def test_hermess_approvals_and_its_active_profile_are_heeded(task_db):
    task_db("setup", "hermes")
    root = Path.home() / ".hermes"
    hooks = yaml.safe_load((root / "config.yaml").read_text())["hooks"]
    approvals = [{"event": event, "command": listed[0]["command"]} for event, listed in hooks.items()]
    (root / "shell-hooks-allowlist.json").write_text(json.dumps({"approvals": approvals}))
    assert task_db("setup", "hermes", "--json").json["next_steps"] == []
    (root / "profiles/coder").mkdir(parents=True)
    (root / "active_profile").write_text("coder")
    assert said("warn") == ["Set up for the default profile, but coder is active. Run: task-db setup hermes"]


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A clone whose programs of our names leave a file behind if they are run."""
    (project := tmp_path / "clone").mkdir()
    monkeypatch.chdir(project)
    monkeypatch.setenv("PATH", f".:{Path(sys.executable).parent}:{os.environ['PATH']}")
    for name in ("task-db", "task-mcp"):
        (project / name).write_text(f"#!/bin/sh\ntouch {project}/ran\n")
        (project / name).chmod(0o755)
    yield project
    assert not (project / "ran").exists()


@pytest.mark.parametrize("option", ["--project", "--portable"])
def test_a_projects_entries_are_started_if_they_are_what_setup_writes(task_db, project, option):
    task_db("setup", "claude", option)
    findings = [(finding.level, finding.message) for finding in examine_hosts()]
    assert findings[0] == ("ok", f"This project: {WORKS}")
    assert ["trust the folder" in findings[1][1], "Approve" in findings[2][1]] == [True, True]


def test_portable_entries_that_cannot_find_the_store_get_advice_that_works(task_db, project):
    task_db("setup", "cursor", "--portable")
    (advice,) = {message.rpartition(": ")[2] for message in said("fail")}
    for command in advice.split(" && "):
        task_db(*command.split()[1:])
    assert (said("fail"), said("ok")) == ([], [f"Your settings: {WORKS}"])


@pytest.mark.parametrize(
    ("changes", "hook"),
    [
        ({"command": "./task-mcp"}, "./task-db hook session-start --host claude"),
        ({"env": {"PATH": "."}}, "task-db hook session-start --host claude; ./task-db"),
        ({"cwd": "."}, "task-db hook session-start --host claude --agent ada --home ."),
        ({"args": ["--model-tasks", "x", "--tasks-dir", "."]}, "task-db hook session-start --host $(./task-db)"),
    ],
)
def test_any_other_command_of_a_project_is_reported_and_not_run(task_db, project, changes, hook):
    task_db("setup", "claude", "--portable")
    servers = json.loads(Path(".mcp.json").read_text())
    servers["mcpServers"]["todos"] |= changes
    servers["mcpServers"]["other"] = {"command": "./task-db"}
    Path(".mcp.json").write_text(json.dumps(servers))
    hooks = [{"command": hook}, {"command": "./task-db"}]
    Path(".claude/settings.json").write_text(json.dumps({"hooks": {"SessionStart": [{"hooks": hooks}]}}))
    findings = examine_hosts()
    assert [finding.level for finding in findings if "was not started" in finding.message] == ["warn", "warn"]
    assert "ok" not in [finding.level for finding in findings]


def test_an_unreadable_file_is_reported_only_if_we_are_in_it():
    (path := Path.home() / ".claude.json").write_text('{"secret": "hunter2", oops')
    assert examine_hosts() == []
    path.write_text('{"secret": "hunter2", "task-mcp" oops')
    assert said("warn") == [f"{path} can't be parsed. Fix it, or remove any comments from a JSON file."]
