"""A plan's file, as people write it."""

import json

import pytest

from taskdb.cli.plan_file import read_plan
from tests.support.commands import program

PLAN = """\
story: Password reset  # a comment
tasks:
  - key: 010
    content: no
    description: 12:30
    priority: 2
    due: 2031-01-31
    tags: [1.10, on]
    review: false
    assignee:
  - key: 10
    content: Größe
    depends_on: 010
"""


@pytest.mark.parametrize(
    "saved", [PLAN.encode(), PLAN.replace("\n", "\r\n").encode("utf-8-sig"), PLAN.encode("utf-16")]
)
def test_yaml_values_stay_as_they_were_written(cli, ada, tmp_path, saved):
    (path := tmp_path / "plan.yml").write_bytes(saved)
    printed = cli("plan", str(path)).json
    first = ada.show(printed["ids"]["010"])
    assert (set(printed), first["parent"]["content"]) == ({"story", "ids"}, "Password reset")
    shown = [first[key] for key in ("content", "description", "priority", "due", "tags", "terms")]
    assert shown == ["no", "12:30", 2, "2031-01-31", ["1.10", "on"], None]
    assert [each["id"] for each in first["blocks"]] == [printed["ids"]["10"]]


def test_an_input_has_the_numbers_and_booleans_that_json_has(tmp_path):
    (path := tmp_path / "plan.yaml").write_text("- input: {a: [5, 0.5, true, ~, '5', no, 010, 1_000, 2031-01-31]}")
    assert read_plan(str(path))["tasks"][0]["input"]["a"] == [
        5,
        0.5,
        True,
        None,
        "5",
        "no",
        "010",
        "1_000",
        "2031-01-31",
    ]


def test_a_file_that_could_be_misread_is_refused_with_its_cause(cli, ada, tmp_path):
    for text, words in [
        ("- key: a\n  content: x\n  key: b", "line 3: 'key' is given twice"),
        ('[{"key": "a", "content": "x", "content": "y"}]', "twice in one object: 'content'"),
        ("- &a [x, x]\n- &b [*a, *a]\n- [*b, *b]", "line 1: YAML anchors"),
        ("- key: a\n  content: !urgent fix", "line 2: YAML anchors, aliases and tags"),
        ("- key: a\n  content: Größe 🙂 bug #12", "line 2: YAML would drop the text from #"),
        ("- key: a\n  content: Fix: this", "line 2: not valid YAML"),
        ("- key: a\n  content: x\n  review: no", "review"),
        ("- key: a\n---\n- key: b", "several YAML documents"),
        ("tasks: " + "[" * 99 + "]" * 99, "nests deeper"),
        ("- content: \x07", "control character"),
        ('{"tasks": [],}', "line 1, column"),
        ("task:\n- key: a", "unknown field 'task'"),
        ("story: Alone", 'needs "tasks"'),
        ("// a plan\n{}", "line 1, column 1: not valid JSON"),
        ("```yaml\n- key: a\n```", "Remove the lines with ```"),
        ("tasks:\n\t- key: a", "not tabs"),
        ("story:\xa0x\ntasks: []", "no-break spaces"),
        ("# nothing", "is empty"),
        ("Some words", "is not a plan"),
    ]:
        (path := tmp_path / "plan").write_text(text)
        assert words in " ".join(cli("plan", str(path), "--json").error.values())
    assert ada.list()["total"] == 0


def test_a_plan_from_standard_input_is_tried_added_and_repeated(cli, ada):
    plan = json.dumps({"idempotency_key": "k", "tasks": [{"key": "table", "content": "Token table"}]}).encode()
    tried, added, again = (program("plan", "-", *more, stdin=plan) for more in (["--dry-run"], [], []))
    assert "1      table  ready   Token table" in tried.out
    assert added.json == again.json == {"story": None, "ids": {"table": ada.list()["items"][0]["id"]}}
    assert (added.err, "already added" in again.err) == ("", True)
