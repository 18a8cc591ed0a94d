import io
import json
import subprocess
import sys

import pytest

from tests.support.commands import TASK_DB, program
from tests.support.queue import typed
from tests.support.store import wait_until


def test_an_untyped_task_from_claim_to_submit(cli, ada):
    first = ada.add("First", description="detail")["id"]
    second = ada.add("Second", depends_on=[first])["id"]
    ada.note(first, "tried the cache")

    claimed = cli("claim", "--lease", "2min").out
    assert all(words in claimed for words in ("attempt 1", "│ First", "│ tried the cache", f"submit {first[:8]}"))
    nothing = cli("claim", "--json")
    assert (nothing.status, nothing.error["code"]) == (3, "not_found")
    assert cli("heartbeat", first, "--progress", "0.5", "-m", "halfway", "--json").json["lease_seconds"] == 120
    assert "50% done" in cli("show", first).out
    assert "must be completed" in cli("show", second).out
    assert f"No longer blocked: {second[:8]}" in cli("submit", first, "--summary", "ok", "--attempt", "1").out
    again = cli("submit", first, "--summary", "ok")
    assert (again.status, "Nothing changed" in again.err) == (0, True)
    assert cli("tail", first).out == f"│ [info] halfway\n{first[:8]} completed: ok\n"


def test_the_producer_and_judge_loop(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("TASKS_SESSION", "producer")
    brief = json.dumps({"brief": "Add a flag", "title": "A flag"}).encode()
    task = program("add", "--task-type", "fulfill_brief", "--json", stdin=brief).json
    assert (task["content"], cli("list", "--type", "fulfill_brief", "--json").json["total"]) == ("A flag", 1)
    task = task["id"]
    assert cli("attempts", task, "--accepted-only").status == 1
    assert "task-db heartbeat" in cli("claim", "--type", "fulfill_brief").out
    cli("heartbeat", task)

    output = {"branch": "flag", "commits": [{"sha": "abc"}], "summary": "added"}
    refusal = cli("submit", task, "--output", json.dumps(output), "--json").error
    assert refusal["message"] == "output.commits[0].message is required"
    output["commits"][0]["message"] = "Add it"
    (tmp_path / "output.json").write_text(json.dumps(output), "utf-16")
    assert cli("submit", task, "--output", "@output.json", "--usage", '{"tokens": 5}').status == 0

    assert cli("attempts", task, "--accepted-only", "--field", "output").json == output
    assert cli("attempts", task, "--field", "output.commits.0.sha").json == "abc"
    assert cli("attempts", task, "--field", "colour", "--json").error["code"] == "not_found"
    assert "accepted" in cli("attempts", task).out
    judged = json.dumps({"targetTaskId": task, "successCriteria": {"tests": "pass"}})
    judge = cli("add", "--type", "assess_brief", "--input", judged, "--json").json["id"]
    monkeypatch.setenv("TASKS_SESSION", "judge")
    cli("claim", judge, "--start")
    cli("submit", judge, "--output", '{"scores": [], "composite": 1, "verdict": "good"}')
    assert cli("attempts", judge, "--accepted-only", "--field", "output.verdict").json == "good"


def test_fail_release_and_cancel_show_in_tail_and_heartbeat(cli, ada):
    task = typed(ada, max_attempts=3)
    cli("claim", task, "--start")
    assert cli("release", task, "--json").json["status"] == "pending"
    cli("claim", task, "--start")
    assert cli("fail", task, "--code", "down", "--retryable", "--json").json["status"] == "pending"
    cli("claim", task, "--start")
    cli("message", task, "\x1b[2Jfake\ncompleted", "--kind", "text_delta")
    cli("cancel", task, "--reason", "not needed")

    beat = cli("heartbeat", task, "--json")
    assert (beat.json["cancelled"], "not needed" in beat.err) == (True, True)
    followed = cli("tail", task)
    assert (followed.status, followed.out) == (1, f"│ \ufffd[2Jfake\n│ completed\n{task[:8]} cancelled: not needed\n")
    assert json.loads(cli("tail", task, "--json").out)["seq"] == cli("messages", task, "--json").json["total"] == 1


def test_every_write_of_a_holder_obeys_the_fence(cli, ada, store):
    task = ada.add("task")["id"]
    cli("claim", task, "--lease", "1")
    store.move_clock("1 minute")
    cli("claim", task)
    for command in (["done"], ["update", "--priority", "2"], ["note", "x"], ["heartbeat"], ["submit"], ["release"]):
        assert cli(command[0], task, *command[1:], "--attempt", "1", "--json").error["code"] == "lease_lost", command
    assert cli("done", task, "--attempt", "2").status == 0


def test_claim_waits_for_new_work(cli, ada, store):
    assert cli("claim", "--timeout", "0.1", "--tag", "never").status == 3
    store.sql("DELETE FROM tasks_internal.waiters")
    with subprocess.Popen([TASK_DB, "claim", "--wait", "--json"], stdout=subprocess.PIPE) as waiter:
        wait_until(lambda: store.value("SELECT count(*) FROM tasks_internal.waiters"))
        task = ada.add("fresh")["id"]
        assert json.loads(waiter.communicate(timeout=20)[0])["id"] == task


def test_claim_keeps_to_the_repository_unless_it_names_a_task(cli, ada, tmp_path):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    subprocess.run(["git", "-C", tmp_path, "remote", "add", "origin", "../here.git"], check=True)
    first, second = (ada.add("elsewhere", repo="there")["id"] for _ in range(2))
    assert "--all-repos" in cli("claim").err
    assert cli("claim", second, "--json").json["id"] == second
    assert cli("claim", "--all-repos", "--json").json["id"] == first


def test_files_go_in_and_come_out(cli, tmp_path):
    content = bytes(range(256))
    (tmp_path / "brief.pdf").write_bytes(content)
    task = cli("add", "Read it", "--attach", "brief.pdf", "--json").json["id"]
    (bound,) = cli("artifacts", "list", task, "--json").json["items"]
    assert (bound["title"], bound["content_type"], bound["attempt"]) == ("brief.pdf", "application/pdf", None)
    assert cli("artifacts", "stage", "--file", "brief.pdf").out == bound["cid"] + "\n"
    piped = subprocess.run([TASK_DB, "artifacts", "download", task, bound["cid"]], capture_output=True)
    assert piped.stdout == content

    assert bound["cid"] in cli("claim", task).out
    cid = program("artifacts", "upload", task, "-", "--title", "log", "--json", stdin=b"log").json["cid"]
    assert cli("artifacts", "download", task, "--cid", cid, "--out", "log", "--json").json["size"] == 3
    cli("checkpoint", "save", task, "log")
    assert cli("checkpoint", "get", task, "--json").json["content_base64"] == "bG9n"
    assert (tmp_path / "log").read_bytes() == b"log"


def test_a_type_of_ones_own(cli, tmp_path):
    definition = {"name": "triage", "input_schema": {"type": "object", "required": ["url"]}, "output_schema": {}}
    (tmp_path / "triage.json").write_text(json.dumps(definition))
    assert cli("schemas", "add", "triage.json").out == "Added triage, version 1.\n"
    (tmp_path / "shown.json").write_text(cli("schemas", "triage").out)
    assert cli("schemas", "add", "shown.json", "--json").json["changed"] is False
    assert cli("schemas", "--json").json["total"] == 10
    assert cli("add", "--type", "triage", "--input", "{}", "--json").error["message"] == "input.url is required"


def test_teams_and_allowed_profiles(owner_cli, bob):
    assert owner_cli("team", "add", "crew", "ada,bob").out == "crew: ada, bob\n"
    task = owner_cli("add", "Shared", "--team", "crew", "--allow-profile", "ada", "--json").json["id"]
    assert bob.claim() is None
    owner_cli("update", task, "--allow-profile", "")
    assert bob.claim()["id"] == task
    assert "Released 1 task" in owner_cli("team", "remove", "crew", "bob").out
    assert owner_cli("team", "list", "--json").json["items"][0]["members"] == ["ada"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["add", "x", "--type", "freeform", "--input", "{brief}"], "--input, line 1, column 2"),
        (["add", "x", "--type", "freeform", "--input", "@missing.json"], "No such file"),
        (["add", "--type", "freeform", "--input", '{"brief": NaN}'], "input.brief"),
        (["add", "--type", "freeform"], "standard input is empty"),
        (["add", "x", "--attach", "missing.pdf"], "No such file"),
        (["add", "x", "--reference", "[]"], "references"),
    ],
)
def test_bad_json_and_files_are_named(cli, ada, monkeypatch, arguments, words):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO()))
    assert words in cli(*arguments, "--json").error["message"]
    assert ada.list()["total"] == 0
