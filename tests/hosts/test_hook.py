import json
import socket
import subprocess

import pytest

from tests.support.commands import TASK_DB, program
from tests.support.store import wait_until


def test_the_brief_is_for_the_repository_that_the_host_names(cli, ada, tmp_path):
    subprocess.run(["git", "init", "--quiet", tmp_path / "site"], check=True)
    ada.add("here", repo="site")
    ada.add("elsewhere", repo="api")
    for payload in (
        {"cwd": str(tmp_path / "site"), "source": "compact"},
        {"workspace_roots": [str(tmp_path / "site")]},
    ):
        out = program("hook", "SessionStart", stdin=json.dumps(payload).encode()).out
        assert (" here" in out, "elsewhere" in out) == (True, False)


def test_the_agent_that_setup_named_wins_over_the_hosts_environment(cli):
    assert "Tasks of ada" in program("hook", "session-start", "--agent", "ada", HERMES_PROFILE="bob").out


def test_hermes_gets_the_brief_on_the_first_turn_only(cli):
    def answer(is_first_turn):
        payload = json.dumps({"extra": {"is_first_turn": is_first_turn}}).encode()
        return program("hook", "session-start", "--host", "hermes", stdin=payload).out

    assert ("Tasks of ada" in json.loads(answer(True))["context"], answer(False)) == (True, "")


def test_claude_codes_shell_learns_the_session(cli, tmp_path):
    payload = json.dumps({"session_id": "a'; touch gotcha; '"}).encode()
    program("hook", "session-start", stdin=payload, CLAUDE_ENV_FILE=str(tmp_path / "env"))
    shell = subprocess.run('. ./env; echo "$AGENT_NAME $TASKS_SESSION"', shell=True, env={}, capture_output=True)
    assert shell.stdout == b"ada a'; touch gotcha; '\n"


@pytest.mark.parametrize(
    "arguments", [[], ["Stop"], ["session-start", "--nope"], ["session-start", "--agent", "a b"], ["session-end"]]
)
def test_a_hook_exits_0_whatever_is_wrong(arguments):
    outcome = program("hook", *arguments, stdin=b"\xff not json")
    assert (outcome.status, "Traceback" in outcome.err) == (0, False)


def test_a_store_that_is_down_is_stated_with_the_fix(tmp_path):
    outcome = program("hook", "session-start", AGENT_NAME="ada", TASKS_DSN=f"host={tmp_path}")
    assert (outcome.status, "not available" in outcome.out, "Check TASKS_DSN" in outcome.out) == (0, True, True)


@pytest.mark.parametrize(("event", "said"), [("session-start", b"did not answer in time"), ("session-end", b"")])
def test_neither_a_hanging_server_nor_an_open_pipe_holds_the_host(monkeypatch, event, said):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("AGENT_NAME", "ada")
        monkeypatch.setenv("TASKS_DSN", f"host=127.0.0.1 port={silent.getsockname()[1]} connect_timeout=0")
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        with subprocess.Popen([TASK_DB, "hook", event], **pipes) as hook:
            assert said in hook.stdout.read()
            assert (hook.stderr.read(), hook.wait()) == (b"", 0)


def test_work_that_outlasts_the_hook_still_finishes(home):
    assert program("hook", "session-end").status == 0
    wait_until(lambda: home.read_state(), 60)
    assert program("list").status == 0
