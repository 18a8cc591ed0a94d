import json
import os

import pytest

from taskdb.agents.final_json import report_in
from tests.support.agent_runs import run_agent

RESULT = {"summary": "use {} here", "commits": [{"sha": "a"}, {"sha": "b"}]}


@pytest.mark.parametrize(
    "stdout",
    [
        json.dumps(RESULT),
        '{"earlier": 1}\nchatter {\n' + json.dumps(RESULT) + "\r\n",
        f"Here it is:\n```json\n{json.dumps(RESULT, indent=2)}\n```\nAnything else?",
        f"Result: `{json.dumps(RESULT)}`",
        json.dumps({"type": "result", "is_error": False, "result": f"Done.\n{json.dumps(RESULT)}"}),
        json.dumps({"type": "result", "is_error": False, "result": "", "structured_output": RESULT}),
    ],
)
def test_the_last_object_is_the_output(stdout):
    report = report_in(stdout)
    assert (report.output, report.ending) == (RESULT, "finished")


@pytest.mark.parametrize("stdout", ["done", json.dumps(RESULT, indent=2)[:-2], "{\n" * 5000, '{"a":' * 5000, "[{}]"])
def test_a_part_of_a_value_is_no_output(stdout):
    assert report_in(stdout).output is None


def test_a_run_record_gives_its_usage_and_its_error():
    report = report_in('{"type": "result", "is_error": true, "result": "No credit", "usage": {"tokens": 1}}')
    assert (report.answer, report.usage, report.ending) == ("No credit", {"tokens": 1}, "failed")


OWN_USAGE = {"input_tokens": 1, "cache_creation_input_tokens": 2, "cache_read_input_tokens": 4, "output_tokens": 8}
CLAUDES = [
    {"type": "system", "subtype": "init", "session_id": "s", "uuid": "u"},
    {
        "type": "result",
        "is_error": False,
        "result": json.dumps(RESULT),
        "usage": OWN_USAGE,
        "total_cost_usd": 0.25,
        "permission_denials": [{"tool_name": "Write", "tool_input": {"file_path": "app.py", "content": "x"}}],
    },
]
CODEXS = [
    {"type": "thread.started", "thread_id": "t"},
    {"type": "item.completed", "item": {"type": "agent_message", "text": "Looking"}},
    {"type": "item.completed", "item": {"type": "agent_message", "text": json.dumps(RESULT)}},
    {"type": "turn.completed", "usage": {"input_tokens": 140, "cached_input_tokens": 40, "output_tokens": 10}},
]


def stream(*records):
    return "".join(f"{json.dumps(record)}\n" for record in records)


@pytest.mark.parametrize(
    "stdout",
    [
        stream(*CLAUDES),
        stream(*CLAUDES, CLAUDES[0]),
        json.dumps(CLAUDES),
        json.dumps(CLAUDES, indent=2),
        "A warning\n" + json.dumps(CLAUDES[1], indent=2),
    ],
)
def test_each_of_claudes_formats_gives_the_answer_the_cost_and_the_denials(stdout):
    report = report_in(stdout)
    assert (report.ending, report.output, report.denials) == ("finished", RESULT, ["Write: app.py"])
    assert report.usage == OWN_USAGE | {"cached_tokens": 4, "cost_usd": 0.25}


def test_codexs_records_give_its_last_message_and_its_usage():
    report = report_in(stream(*CODEXS))
    assert (report.ending, report.output) == ("finished", RESULT)
    assert report.usage == {"input_tokens": 100, "cached_tokens": 40, "output_tokens": 10}


def test_a_scripts_own_result_after_an_agents_records_is_the_output():
    assert report_in(stream(*CODEXS, {"type": "mine"})).output == {"type": "mine"}


@pytest.mark.parametrize(
    ("record", "ending"),
    [
        ({"type": "result", "is_error": True, "api_error_status": 429, "result": "Slow down"}, "limited"),
        ({"type": "result", "is_error": True, "api_error": "no_credential", "result": "Log in"}, "logged_out"),
        ({"type": "turn.failed", "error": {"message": "You've hit your usage limit."}}, "limited"),
        ({"type": "result", "is_error": False, "result": "You've hit your usage limit."}, "finished"),
    ],
)
def test_a_commands_limit_is_known_from_its_records(tmp_path, record, ending):
    (tmp_path / "record").write_text(stream(record))
    command = f"exec:cat record; exit {int(ending != 'finished')}"
    assert run_agent(command, {"PATH": os.defpath}, tmp_path).ending == ending
