import json
import shlex
import signal
import subprocess

import click
import pytest

from taskdb.cli.main import MODULES
from taskdb.cli.main import cli as group
from tests.support.bulk import insert_tasks
from tests.support.commands import TASK_DB, program
from tests.support.store import contents


def added(cli, *arguments):
    return cli("add", *arguments, "--json").json["id"]


def test_a_session_from_start_to_end(cli, tmp_path):
    def run(line):
        outcome = cli(*shlex.split(line))
        assert outcome.status == 0, (line, outcome.err)
        return outcome.out

    labels = "--priority 2 --project cortex --repo cortex --scope personal --source manual"
    task = run(f'add "Fix the health check" {labels}').split()[1]
    story = run('add "Story: monitoring" --kind story').split()[1]
    piece = run(f'add "Slice: wiring" --kind slice --parent {story}').split()[1]
    run('add "EXEC: check" --source inbox --correlation-id job-1')
    assert task in run("list --project cortex --repo cortex")
    for change in ("in_progress", "paused", "in_progress", "completed --no-notify", "in_progress --reason reopen"):
        assert change.split()[0] in run(f"update {task} --status {change}")
        assert task in run(f"list --status {change.split()[0]}")
    assert [line.split()[:2] for line in run(f"switch {piece}").splitlines()] == [
        [task, "paused"],
        [piece, "in_progress"],
    ]

    (tmp_path / "pending.json").write_text(run("pending"))
    assert "3 unchanged, 1 skipped" in run("restore pending.json")
    assert "4 unchanged, 0 skipped" in run("restore pending.json --include-inbox")
    assert "completed" in run("update --by-correlation job-1 --status completed")
    assert run("save-end") == "Archived 1 task.\nRemaining for the next session: 2 in_progress, 1 paused.\n"
    assert run("prune --older-than 90d") == "Pruned 0 archived tasks.\n"


def test_every_command_takes_json_and_every_top_level_one_has_an_example(task_db):
    context = click.Context(group)
    for name in MODULES:
        command = group.get_command(context, name)
        assert "Example" in task_db(name, "--help").out, name
        for leaf in getattr(command, "commands", {name: command}).values():
            assert any("--json" in option.opts for option in leaf.params), (name, leaf.name)


def test_every_reading_command_prints_both_forms(cli):
    story = added(cli, "story", "--kind", "story")
    first = added(cli, "findable", "--parent", story, "--due", "2027-01-31 17:00", "--assignee", "ada")
    second = added(cli, "second")
    assert cli("dep", "add", second, first, "--json").json["blocked"]
    assert cli("note", first, "a", "note", "--json").json["text"] == "a note"
    for command in (
        ["list"],
        ["ready"],
        ["board"],
        ["search", "findable"],
        ["show", first],
        ["show", story],
        ["brief"],
    ):
        assert "findable" in cli(*command).out, command
        assert "findable" in json.dumps(cli(*command, "--json").json), command
    assert "noted" in cli("events").out
    assert "Needed by" in cli("show", first).out
    assert f"No longer blocked: {second[:8]}" in cli("done", first).out
    assert cli("dep", "remove", second, first).status == 0


def test_status_commands_always_print_a_list(cli):
    one, two = added(cli, "one"), added(cli, "two")
    assert contents(cli("start", two, one[:4], "--json").json) == ["two", "one"]
    for command, task in (("done", one), ("cancel", two)):
        result = cli(command, task, "--json").json
        assert (result["total"], result["next"], "warnings" in result["items"][0]) == (1, None, False)


def test_what_people_type_is_understood(cli):
    task = added(
        cli, "Several", "bare", "words", "--priority", "High", "--tag", "a, b", "--tag", "c", "--due", "tomorrow"
    )
    shown = cli("show", task, "--json").json
    assert (shown["content"], shown["priority"], shown["tags"], len(shown["due"])) == (
        *("Several bare words", 2, ["a", "b", "c"], 10),
    )
    for typed, status in (("In-Progress", "in_progress"), ("TODO", "pending"), ("canceled", "cancelled")):
        assert cli("update", task, "--status", typed, "--json").json["items"][0]["status"] == status
    assert cli("list", "--status", "done,Canceled", "--json").json["total"] == 1
    assert cli("prune", "--older-than", "2 weeks").status == 0


def test_update_adds_tags_and_clears_with_an_empty_value(cli):
    task = added(cli, "task", "--tag", "a,b", "--due", "friday", "--project", "web", "--priority", "3")
    changes = ("--tag", "c", "--untag", "a", "--due", "", "--project", "", "--priority", "0")
    (updated,) = cli("update", task, *changes, "--json").json["items"]
    assert (updated["tags"], updated["due"], updated["project"], updated["priority"]) == (["b", "c"], None, None, 0)


def test_no_change_is_a_warning_on_stderr(cli):
    outcome = cli("update", added(cli, "task"), "--status", "pending", "--reason", "still", "--json")
    assert outcome.json["items"][0]["changed"] is False
    assert "Nothing changed" in outcome.err


def test_fleet_tasks_on_a_shared_server_get_no_warning(cli):
    assert cli("add", "shared", "--scope", "fleet").err == ""


def test_one_page_of_233_says_how_to_get_the_rest(cli, store):
    insert_tasks(store, 233)
    footer = cli("list").out.splitlines()[-1]
    assert footer.startswith("Showing 50 of 233 tasks. For the rest: --all, or --after ")
    assert len(cli("list", "--limit", "500", "--after", footer.split()[-1], "--json").json["items"]) == 183
    assert len(cli("list", "--all").out.splitlines()) == 234


def test_commands_keep_to_the_current_repository(cli, tmp_path, monkeypatch):
    cli("add", "anywhere")
    for name in ("api", "site"):
        subprocess.run(["git", "init", "--quiet", tmp_path / name], check=True)
        monkeypatch.chdir(tmp_path / name)
        assert cli("add", f"in {name}", "--json").json["repo"] == name
    assert cli("add", "untagged", "--repo", "", "--json").json["repo"] is None

    assert contents(cli("ready", "--json").json) == ["anywhere", "in site", "untagged"]
    assert cli("ready", "--all-repos", "--json").json["total"] == cli("list", "--json").json["total"] == 4
    assert "in api" not in cli("brief").out
    assert "in api" in cli("brief", "--all-repos").out


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_restore_reads_files_as_windows_saves_them(cli, tmp_path, encoding):
    text = json.dumps({"todos": [{"content": "naïve 🙂", "status": "In Progress"}]}, indent=1, ensure_ascii=False)
    (tmp_path / "todos.json").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert cli("restore", "todos.json", "--json").json["created"] == 1
    assert contents(cli("list", "--status", "in_progress", "--json").json) == ["naïve 🙂"]


def test_a_dash_reads_standard_input(cli):
    task = program("add", "task", "--description", "-", "--json", stdin=b"one\ntwo\n").json
    assert task["description"] == "one\ntwo"
    assert program("restore", "-", "--json", stdin=b'[{"content": "piped"}]').json["created"] == 1


def test_events_follow_prints_new_events_until_interrupted(cli):
    first = added(cli, "before")
    with subprocess.Popen(
        [TASK_DB, "events", "--follow", "--json"],
        stdout=subprocess.PIPE,
        # A suite run as a shell's background job ignores SIGINT, and its children would too.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as follower:
        try:
            assert json.loads(follower.stdout.readline())["task_id"] == first
            second = added(cli, "after")
            assert json.loads(follower.stdout.readline())["task_id"] == second
        finally:
            follower.send_signal(signal.SIGINT)
    assert follower.returncode == 130


def test_the_shell_completes_commands_values_and_task_ids(cli):
    task = added(cli, "Complete me")

    def offered(line):
        words = {"COMP_WORDS": line, "COMP_CWORD": str(line.count(" "))}
        return program(_TASK_DB_COMPLETE="zsh_complete", **words).out.split("\n")[1::3]

    assert offered("task-db sa") == ["save-end"]
    assert offered("task-db list --status pa") == ["paused"]
    assert offered(f"task-db start {task[:2]}") == [task[:8]]
    assert "_TASK_DB_COMPLETE=fish_complete" in cli("completion", "fish").out


def test_an_administrator_sets_up_a_shared_server(task_db, empty, monkeypatch):
    monkeypatch.setenv("TASKS_DSN", empty.admin_dsn)
    assert task_db("db", "status", "--json").json["created"] is False
    assert task_db("--apply-schema").out.startswith("Applied v001__")
    dsn = task_db("agent", "add", "ada", "--orchestrator").out.splitlines()[-1]
    assert task_db("project", "mark-client", "acme").status == 0
    assert (task_db("project", "list").out, "password" in task_db("agent", "list").out) == ("acme\n", False)
    assert task_db("db", "stop", "--json").error["code"] == "invalid"

    monkeypatch.setenv("TASKS_DSN", dsn)
    assert task_db("init", "--agent", "bob", "--json").error["code"] == "forbidden"
    assert task_db("init", "--agent", "ada").status == 0
    monkeypatch.delenv("TASKS_DSN")
    assert task_db("add", "task", "--json").json["created_by"] == "ada"
    assert empty.value("SELECT count(*) FROM tasks.tasks") == 1
