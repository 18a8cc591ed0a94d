import json
import os
import sys
from pathlib import Path

import pytest

from taskdb import Invalid
from taskdb.agents.choice import agent_named
from tests.support.agent_runs import Watcher, processes_in, run_agent

AGENT = f"acp:{sys.executable} {Path(__file__).with_name('scripted_acp.py')}"
ENVIRONMENT = {"PATH": os.defpath, "TASKS_DSN": "password=hunter22"}
END = {"result": {"stopReason": "end_turn"}}


def update(kind, **fields):
    return {"method": "session/update", "params": {"sessionId": "s-1", "update": {"sessionUpdate": kind, **fields}}}


def words(text):
    return update("agent_message_chunk", content={"type": "text", "text": text})


def cost(amount, currency="USD"):
    return update("usage_update", used=1, size=2, cost={"amount": amount, "currency": currency})


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "work").mkdir()
    return tmp_path / "work"


def run(folder, *script, arguments="", **options):
    (folder / "script").write_text(json.dumps(script))
    return run_agent(f"{AGENT} {arguments}", ENVIRONMENT, folder, **options)


def test_the_answer_is_what_follows_the_last_tool_call(folder, caplog):
    watch = Watcher()
    call = (
        update("tool_call", toolCallId="c", title="pytest"),
        update("tool_call_update", toolCallId="c", status="failed"),
    )
    report = run(folder, words("Let me see"), *call, update("novelty"), words('{"a":'), words(" 1}"), END, watch=watch)
    assert (report.ending, report.answer, report.output, report.usage) == ("finished", '{"a": 1}', {"a": 1}, None)
    assert watch.said == 'Let me see\n> pytest\n< failed: no output\n{"a": 1}\n'
    assert "hunter22" not in (folder / "received").read_text()
    assert caplog.records == []


def test_a_resumed_session_has_only_its_own_cost_and_words(folder):
    first = run(folder, cost(0.1), cost(0.25), END)
    second = run(folder, cost(0.75), END, resume=first.session)
    assert (first.usage, second.usage, second.answer) == ({"cost_usd": 0.25}, {"cost_usd": 0.5}, "")
    assert run(folder, cost(3, "EUR"), END).usage is None


@pytest.mark.parametrize(
    ("last", "ending"),
    [
        (END, "finished"),
        ({"result": {"stopReason": "refusal"}}, "failed"),
        ({"result": {"stopReason": 5}}, "failed"),
        ({"error": {"code": -32603, "message": "Internal error"}}, "failed"),
        ({"error": {"code": -32603, "message": "Internal error", "data": {"kind": "usage_limit_exceeded"}}}, "limited"),
        ({"error": {"code": -32003, "message": "Spent"}}, "limited"),
        ({"error": {"code": -32000, "message": "Who?"}}, "logged_out"),
    ],
)
def test_the_ending_comes_from_the_reply_and_not_from_its_words(folder, last, ending):
    assert run(folder, words("429: usage limit"), last).ending == ending


def test_a_session_that_is_gone_is_reported(folder):
    report = run(folder, END, resume={"id": "s-0"})
    assert (report.ending, report.session) == ("no_session", None)


def test_a_crash_is_reported_with_its_last_words(folder):
    report = run(folder, cost(0.5), "Out of memory")
    assert report.problem == "The agent exited with status 1 before it had answered. Out of memory"
    assert (report.ending, report.usage, report.session["id"]) == ("failed", {"cost_usd": 0.5}, "s-1")


@pytest.mark.parametrize("arguments", ["", "deaf"])
def test_a_stop_cancels_the_turn_and_then_ends_the_process(folder, arguments):
    watch = Watcher(stop_when=lambda: watch.said)
    report = run(folder, cost(0.5), words("Working"), arguments=arguments, watch=watch)
    assert (report.ending, report.usage) == ("failed", {"cost_usd": 0.5})
    assert "session/cancel" in (folder / "received").read_text()
    assert processes_in(folder) == []


def test_a_program_that_reads_nothing_is_still_stopped(folder):
    assert run_agent("acp:sleep 1000", ENVIRONMENT, folder, watch=Watcher(lambda: True)).ending == "failed"


def test_the_check_refuses_a_program_that_is_no_acp_agent():
    agent_named(AGENT, ENVIRONMENT).check(ENVIRONMENT)
    with pytest.raises(Invalid, match="opens no session"):
        agent_named("acp:echo Hello", ENVIRONMENT).check(ENVIRONMENT)
