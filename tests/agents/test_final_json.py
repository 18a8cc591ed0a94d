import json

import pytest

from taskdb.agents.final_json import report_in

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
