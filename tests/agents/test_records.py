"""The headless adapters, on programs that print prepared records."""

import json
import os
import shlex
import sys
import time
from datetime import UTC, datetime, timedelta

import pytest

from taskdb import Invalid
from taskdb.agents.choice import agent_named
from taskdb.agents.records import LONGEST_LINE
from tests.support.agent_runs import Watcher, run_agent

ENVIRONMENT = {"PATH": os.defpath, "HOME": "/nonexistent"}
THREAD = {"type": "thread.started", "thread_id": "t-1"}
TOKENS = {"input_tokens": 140, "cached_input_tokens": 40, "output_tokens": 10}


def result(**fields):
    return {"type": "result", "subtype": "success", "is_error": False, "result": "Done", "session_id": "s-1"} | fields


def assistant(block, key="m-1"):
    message = {"id": key, "content": [block], "usage": {"input_tokens": 7, "output_tokens": 1}}
    return {"type": "assistant", "message": message, "session_id": "s-1"}


def tool_result(content):
    return {"type": "user", "message": {"content": [{"type": "tool_result", "content": content}]}}


def retry(attempt, status=429, wait=500):
    return {
        "type": "system",
        "subtype": "api_retry",
        "attempt": attempt,
        "retry_delay_ms": wait,
        "error_status": status,
    }


def message(text):
    return {"type": "item.completed", "item": {"type": "agent_message", "text": text}}


@pytest.fixture
def run(tmp_path):
    def run(name, *records, then="", environment=ENVIRONMENT, **options):
        lines = (record if isinstance(record, str) else json.dumps(record) for record in records)
        (tmp_path / "records").write_text("\n".join(lines) + "\n")
        (program := tmp_path / name).write_text(f'#!/bin/sh\necho "$@" >words; cat >prompt; cat records\n{then}\n')
        program.chmod(0o755)
        return run_agent(shlex.quote(str(program)), environment, tmp_path, **options)

    return run


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_neither_the_task_nor_a_secret_is_on_the_command_line(run, tmp_path, name):
    run(name, prompt="--evil $(task text)", environment=ENVIRONMENT | {"TASKS_WORKER_DSN": "password=hunter22"})
    words = (tmp_path / "words").read_text()
    assert (tmp_path / "prompt").read_text() == "--evil $(task text)"
    assert [word for word in ("evil", "hunter22", "dangerously", "bypass") if word in words] == []


def test_the_transcript_has_words_and_calls_but_no_records(run):
    watch = Watcher()
    records = [
        {"type": "system", "subtype": "init", "mcp_servers": []},
        assistant({"type": "text", "text": "Looking.\0\ud800"}),
        assistant({"type": "tool_use", "name": "Bash", "input": {"command": "pytest"}}),
        tool_result([{"type": "text", "text": "1 passed"}]),
        {"type": "from_next_year"},
        {"type": "assistant", "message": {"content": 5}},
        '{"type": "cut of',
        "A warning",
    ]
    assert run("claude", *records, result(), watch=watch).ending == "finished"
    assert watch.said == "Looking.\ufffd\ufffd\n> Bash: pytest\n< 1 passed\nA warning\n"


def test_a_huge_line_is_left_out_and_the_run_goes_on(run):
    watch = Watcher()
    assert run("claude", tool_result("x" * LONGEST_LINE), result(), watch=watch).answer == "Done"
    assert watch.said == "[A record of over 8 MiB was left out.]\n"


@pytest.mark.parametrize("secret", ["sk-" + "a" * 60, "four words make it" + " long" * 10])
def test_shortening_never_leaves_a_part_of_a_secret(run, secret):
    watch = Watcher()
    run("claude", tool_result("ab " * 190 + secret), watch=watch, environment=ENVIRONMENT | {"A_TOKEN": secret})
    assert watch.said.split()[-2:] == ["ab", "[…]"]


@pytest.mark.parametrize(
    ("records", "ending"),
    [
        ([result(result="429: You've hit your usage limit. Not logged in.")], "finished"),
        ([result(is_error=True, result="I saw a 429 rate limit")], "failed"),
        ([result(is_error=True, api_error_status=500)], "failed"),
        ([result(is_error=True, api_error_status=429)], "limited"),
        ([result(is_error=True, api_error_status=529)], "limited"),
        ([{"type": "assistant", "error": "billing_error"}, result(is_error=True, api_error_status=400)], "limited"),
        ([result(is_error=True, api_error="no_credential")], "logged_out"),
        ([retry(1), retry(2), result()], "finished"),
        (
            [{"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", "resetsAt": 1}}, result()],
            "finished",
        ),
        ([assistant({"type": "text", "text": "Done"})], "failed"),
    ],
)
def test_claudes_ending_comes_from_its_error_records(run, records, ending):
    report = run("claude", *records)
    assert (report.ending, bool(report.problem), report.resets_at) == (ending, ending != "finished", None)


def test_a_long_wait_for_a_retry_ends_the_run_and_retries_are_no_sign_of_life(run):
    watch = Watcher()
    report = run("claude", retry(1, wait=55_000), then="exec sleep 1000", watch=watch)
    assert (report.ending, watch.signs_of_life) == ("limited", 0)
    assert timedelta(seconds=30) < report.resets_at - datetime.now(UTC) < timedelta(seconds=56)


def test_a_killed_claude_reports_each_message_once_and_no_cost(run):
    text = {"type": "text", "text": "Hm"}
    report = run("claude", assistant(text), assistant(text), assistant(text, "m-2"), then="kill -9 $$")
    assert report.usage == {"input_tokens": 14, "output_tokens": 2}
    assert (report.session["id"], "killed by signal 9" in report.problem) == ("s-1", True)


def test_an_earlier_runs_cost_is_not_counted_again(run):
    usage = {"input_tokens": 1, "cache_creation_input_tokens": 2, "cache_read_input_tokens": 4, "output_tokens": 8}
    first = run("claude", result(total_cost_usd=0.1))
    second = run("claude", result(total_cost_usd=0.3, usage=usage), resume=first.session)
    assert second.usage == {"cost_usd": 0.2, "input_tokens": 3, "cached_tokens": 4, "output_tokens": 8}


def test_a_run_without_figures_has_no_usage_and_keeps_the_sessions_totals(run):
    first = run("codex", THREAD, {"type": "turn.completed", "usage": TOKENS})
    second = run("codex", THREAD, resume=first.session)
    assert (second.usage, second.session) == (None, first.session)


def test_a_session_id_never_becomes_an_option(run, tmp_path):
    assert run("codex", resume={"id": "--dangerously-bypass-approvals-and-sandbox"}).ending == "no_session"
    assert not (tmp_path / "words").exists()


@pytest.mark.parametrize(
    ("error", "ending"),
    [
        ("exceeded retry limit, last status: 429 Too Many Requests", "limited"),
        ("Quota exceeded. Check your plan and billing details.", "limited"),
        ("You've hit your usage limit. Try again at Feb 31st, 2027 3:04 PM.", "limited"),
        ("unexpected status 401 Unauthorized: bad key", "logged_out"),
        ("Missing environment variable: `A_KEY`.", "logged_out"),
        ("unexpected status 400 Bad Request: line 429", "failed"),
    ],
)
def test_codexs_ending_comes_from_its_error_records(run, error, ending):
    report = run("codex", THREAD, message("usage limit"), {"type": "turn.failed", "error": {"message": error}})
    assert (report.ending, error in report.problem) == (ending, True)


def test_codexs_reset_is_in_local_time(run, monkeypatch):
    failure = {"type": "turn.failed", "error": {"message": "usage limit. Try again at Jan 1st, 2027 3:04 PM."}}
    try:
        with monkeypatch.context() as patch:
            patch.setenv("TZ", "EST5")
            time.tzset()
            assert run("codex", failure).resets_at == datetime(2027, 1, 1, 20, 5, tzinfo=UTC)
    finally:
        time.tzset()


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "there is no agent"),
        ("gemini", "there is no agent 'gemini'"),
        ("claude --model 'opus", "open quote"),
        ("claude", "claude is not a program here"),
        ("/nowhere/codex -m x", "/nowhere/codex is not a program here"),
        ("acp:", "needs a command"),
        ("acp:no-such-agent --acp", "no-such-agent is not a program here"),
    ],
)
def test_an_agent_that_cannot_run_is_refused(tmp_path, text, complaint):
    with pytest.raises(Invalid, match=complaint):
        agent_named(text, {"PATH": str(tmp_path)})


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_a_broken_installation_is_not_taken_for_a_missing_login(run, tmp_path, name):
    run(name, then="echo 'node: not found' >&2; exit 127")
    with pytest.raises(Invalid, match=r"(?s)does not start.*node: not found"):
        agent_named(f"./{name}", ENVIRONMENT).check(ENVIRONMENT)


def test_a_name_holds_no_argument():
    assert agent_named(f"acp:{sys.executable} --key secret", ENVIRONMENT).name == "acp:python"
