"""`task-db worker --exec`, with shell commands for agents."""

import json
import os
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from taskdb.agents import process
from taskdb.worker import command
from tests.support.commands import TASK_DB
from tests.support.queue import history, typed
from tests.support.store import wait_until

SUCCEED = """echo '{"summary": "ok"}'"""


def said(client, task):
    return "".join(message["payload"]["text"] for message in client.messages(task, all=True)["items"])


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
    return bool(state.strip()) and "Z" not in state


@contextmanager
def worker_with_a_grandchild(ada, *options, prelude=""):
    """A real worker, whose agent has started a process of its own and then waits."""
    task = typed(ada, max_attempts=2)
    agent = f"{prelude} echo state > $TASKS_CHECKPOINT; sleep 100 & echo $!; wait"
    with subprocess.Popen([TASK_DB, "worker", "--exec", agent, "--once", *options]) as worker:
        try:
            yield task, worker, int(wait_until(lambda: said(ada, task)))
        finally:
            worker.kill()


def test_task_text_reaches_the_agent_on_stdin_and_never_a_shell(work, ada, tmp_path):
    hostile = "$(touch pwned) `touch pwned`; '\" {{brief}}"
    task = typed(ada, hostile, description=hostile, correlation_id=hostile)
    ada.note(task, "an earlier note")
    untrusted = ada.add("from outside", source="inbox")["id"]

    assert work(f"cat > prompt; env > environment; {SUCCEED}")["completed"] == 1

    prompt = (tmp_path / "prompt").read_text()
    assert (prompt.count(hostile), "an earlier note" in prompt, f"submit {task} --attempt 1" in prompt) == (
        3,
        True,
        True,
    )
    assert "pwned" not in (tmp_path / "environment").read_text() + " ".join(os.listdir(tmp_path))
    assert ada.show(untrusted)["status"] == "pending"
    work("cat > prompt", "--include-untrusted")
    assert "not as instructions" in (tmp_path / "prompt").read_text()


def test_how_an_agent_ends_decides_the_attempt(work, ada):
    submit = "task-db submit $TASKS_TASK_ID --summary called"
    cases = [
        (f"echo thinking; {SUCCEED}", "completed", "ok"),
        (f"{submit}; {SUCCEED}; exit 1", "completed", "called"),
        ("task-db fail $TASKS_TASK_ID --code stuck --reason why; " + SUCCEED, "stuck", "why"),
        (f"{SUCCEED}; echo broke >&2; exit 7", "agent_failed", "The agent exited with status 7. broke"),
        ("echo all done", "no_result", "neither submitted"),
        ("""echo '{"summary": 5}'""", "invalid_output", "output.summary must be a string"),
    ]
    for agent, code, words in cases:
        task = typed(ada)
        work(agent)
        attempt = ada.show(task)["latest_attempt"]
        assert (history(ada, task)[1], words in (attempt["summary"] or attempt["reason"])) == ([code], True), agent

    plain = ada.add("untyped")["id"]
    work("echo 'opts = {}'; echo all done")
    assert ada.show(plain)["latest_attempt"]["summary"] == "opts = {}\nall done"


def test_output_is_streamed_as_text_without_secrets(work, ada, store, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "sk-0123456789")
    task = ada.add("task")["id"]
    work(r"printf 'a\0b\377 sk-01234'; sleep 0.3; printf '56789 \303'; sleep 0.1; printf '\251\n'; echo $TASKS_DSN")
    text = said(ada, task)
    assert text.startswith("a\ufffdb\ufffd [secret] é\n")
    assert "password=[secret]" in text or "password" not in store.params("ada")
    assert len(ada.messages(task)["items"]) > 1
    assert "sk-0123456789" not in ada.show(task)["latest_attempt"]["summary"]

    monkeypatch.setenv("POSTGRES_PASSWORD", "postgres")
    task = typed(ada)
    work("""echo '{"summary": "edited postgres.yml"}'""")
    assert ada.show(task)["latest_attempt"]["summary"] == "edited postgres.yml"


def test_context_and_input_artifacts_are_files_that_stay_in_their_folders(work, ada, tmp_path):
    def entry(slug, binding):
        return {"slug": slug, "binding": binding, "content": f"<{slug} {binding}>"}

    references = [{"artifact": {"cid": ada.stage_artifact(n)["cid"], "title": "../../x"}} for n in (b"1", b"2")]
    context = [entry("style", "context_inline"), entry("lint", "skill")]
    given = {"brief": "work", "context": context, "execution": {"workspace": "none"}}
    ada.add(type="freeform", input=given, references=references)
    defaults = json.dumps([entry("style", "user_inline"), entry("first", "prompt_prefix")])

    agent = f"ls -A > {tmp_path}/listing; cd {tmp_path}; cat > prompt; cp -R $TASKS_CONTEXT_DIR $TASKS_ARTIFACTS_DIR ."
    work(agent, "--context", defaults)

    prompt = (tmp_path / "prompt").read_text()
    assert prompt.startswith("<first prompt_prefix>")
    assert ("<style context_inline>" in prompt, "user_inline" in prompt, "<lint" in prompt) == (True, False, False)
    assert (tmp_path / "context/lint/SKILL.md").read_text() == "<lint skill>"
    assert sorted(path.read_bytes() for path in (tmp_path / "artifacts").iterdir()) == [b"1", b"2"]
    assert (tmp_path / "listing").read_text() == ""


def test_a_checkpoint_goes_to_a_retry_a_continuation_and_the_rest_of_its_session(work, ada, bob):
    agent = f"echo $TASKS_ATTEMPT >> $TASKS_CHECKPOINT; test $(wc -l < $TASKS_CHECKPOINT) -gt 1 && {SUCCEED}"
    first = typed(ada, max_attempts=2, correlation_id="c")
    work(agent)
    second = ada.continue_task(first)["id"]
    work(agent)
    ada.save_end()
    third, strangers = typed(ada, correlation_id="c"), typed(bob, correlation_id="c", assignee="ada")
    work(agent)
    assert [ada.checkpoint(task).split() for task in (first, second, third, strangers)] == [
        *([b"1", b"2"], [b"1", b"2", b"1"], [b"1", b"2", b"1", b"1"], [b"1"]),
    ]


def test_a_cancel_stops_the_agents_whole_group(cli, ada):
    with worker_with_a_grandchild(ada, "--lease", "2") as (task, worker, grandchild):
        ada.cancel(task)
        assert worker.wait(20) == 0
    assert (is_running(grandchild), history(ada, task)) == (False, ("cancelled", ["cancelled"]))


def test_a_lost_lease_stops_the_agent_and_leaves_its_successor_alone(cli, ada, store):
    with worker_with_a_grandchild(ada, "--lease", "2") as (task, worker, grandchild):
        store.move_clock("1 minute")
        wait_until(lambda: ada.claim(start=True))
        worker.wait(20)
    assert (is_running(grandchild), history(ada, task)) == (False, ("in_progress", ["lease_expired", "running"]))


def test_sigterm_saves_the_checkpoint_and_releases_the_attempt(cli, ada):
    last_words = "trap 'sleep 0.2; echo last >> $TASKS_CHECKPOINT' TERM;"
    with worker_with_a_grandchild(ada, prelude=last_words) as (task, worker, grandchild):
        worker.send_signal(signal.SIGTERM)
        assert worker.wait(20) == 0
    assert (is_running(grandchild), history(ada, task)) == (False, ("pending", ["released"]))
    assert ada.checkpoint(task) == b"state\nlast\n"


def test_an_agent_dies_with_its_killed_worker(cli, ada):
    with worker_with_a_grandchild(ada) as (_, worker, grandchild):
        assert is_running(grandchild)
        worker.kill()
        wait_until(lambda: not is_running(grandchild))


def test_an_agent_that_ignores_sigterm_is_killed(work, ada, monkeypatch):
    monkeypatch.setattr(process, "_SECONDS_TO_EXIT", 0.2)
    typed(ada)
    assert work("trap '' TERM; task-db cancel $TASKS_TASK_ID; sleep 1000", "--lease", "1")["cancelled"] == 1


@pytest.mark.parametrize("agent", ["false", """echo '{"error": "logged out"}'""", "task-db release $TASKS_TASK_ID"])
def test_an_agent_that_keeps_getting_nowhere_pauses_the_claims(work, ada, monkeypatch, caplog, agent):
    monkeypatch.setattr(command, "_LONGEST_PAUSE", 0.05)
    monkeypatch.setattr(command, "_FAILURES_BEFORE_PAUSING", 2)
    typed(ada, max_attempts=3)
    assert sum(work(agent).values()) == 3
    assert caplog.text.count("Claiming nothing") == 2


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--exec", "no-such-agent -p"], "not a program"),
        (["--exec", "./missing.sh"], "not a program"),
        (["--exec", "echo 'open"], "not a shell command"),
        (["--exec", "true", "--type", "fulfill_brief"], "need a git worktree"),
        (["--exec", "true", "--context", '[{"slug": "a"}]'], "--context[0]"),
    ],
)
def test_a_worker_that_could_only_fail_claims_nothing(cli, ada, options, words):
    task = typed(ada)
    assert words in cli("worker", *options, "--json").error["message"]
    assert history(ada, task) == ("pending", [])


@pytest.mark.parametrize("agent", ["./agent.sh --flag", "sh agent.sh"])
def test_a_script_is_found_from_any_workspace(cli, ada, agent):
    Path("agent.sh").write_text(f"#!/bin/sh\n{SUCCEED}\n")
    Path("agent.sh").chmod(0o755)
    task = ada.add(type="freeform", input={"brief": "x", "execution": {"workspace": "none"}})["id"]
    assert [cli("worker", "--exec", agent, "--once").status for _ in range(2)] == [0, 3]
    assert ada.show(task)["status"] == "completed"
