"""Each row of taskdb.fields, through every surface. A new field is tested here without a line of its own."""

import pytest

from task_mcp import core
from taskdb import types
from taskdb.fields import FIELDS
from tests.support.store import Store

BY_SHAPE = {"text": "sample-7", "prose": "sample-7", "name": "sample-7", "names": ["ada"], "time": "2097-01-31"}
BY_SHAPE["sentences"] = ['=One, with "a comma"']
# For the fields that take only certain values. Those that need a story or a team have tests of their own.
SAMPLES = {"priority": 3, "kind": "story", "scope": "personal", "assignee": "ada", "parent_id": None, "team": None}
# A story can't recur, so test_adding.py takes this one through the surfaces.
SAMPLES["every"] = None
PLAIN = {field.key: sample for field in FIELDS if (sample := SAMPLES.get(field.key, BY_SHAPE.get(field.shape)))}
# Every argument costs each agent tokens in each session, so MCP has these only where they are needed.
NOT_IN_EVERY_TOOL = {"source", "correlation_id", "allowed_profiles"}


def test_sql_python_and_mcp_name_the_same_fields(store):
    keys = {field.key for field in FIELDS}
    assert set(store.value("SELECT tasks_internal.field_keys()")) == keys | {"content"}
    assert keys - types.Fields.__annotations__.keys() == set()
    assert {field.key for field in FIELDS if field.filters} == types.Labels.__annotations__.keys()
    in_mcp = {field.serialization_alias or name for name, field in core.TaskFields.model_fields.items()}
    assert keys - in_mcp == NOT_IN_EVERY_TOOL


def options():
    flags = {field.key: field.option.split()[0] for field in FIELDS}
    return [
        word for key, value in PLAIN.items() for word in (flags[key], str(value[0] if type(value) is list else value))
    ]


def fields_of(task):
    """A time may come back as the start of the day that was given."""
    return {key: task[key][:10] if PLAIN[key] == BY_SHAPE["time"] else task[key] for key in PLAIN}


def test_every_field_is_set_and_shown_on_every_surface(call, http, cli, ada):
    added = cli("add", "task", *options(), "--json").json
    (updated,) = cli("update", ada.add("task")["id"], *options(), "--json").json["items"]
    posted = http("ada").post("/v1/tasks", json={"content": "task", **PLAIN}).json()
    for task in (added, updated, posted):
        assert fields_of(ada.show(task["id"])) == PLAIN

    labelled = [field for field in FIELDS if field.label and field.key in PLAIN]
    shown = cli("show", added["id"]).out
    assert [field.label for field in labelled if f"\n{field.label}  " not in shown] == []
    assert {field.key for field in labelled} - call("task_show", task_id=added["id"]).keys() == set()
    browser = http()
    browser.post("/login", data={"token": http("ada").token})
    page = browser.get(f"/tasks/{added['id']}").text
    assert [field.label for field in labelled if f"<dt>{field.label}</dt>" not in page] == []


@pytest.mark.parametrize("file_format", ["jsonl", "csv"])
def test_every_field_survives_export_and_import(cli, ada, server, template, tmp_path, monkeypatch, file_format):
    ada.add("task", **PLAIN)
    (path := tmp_path / f"tasks.{file_format}").write_text(cli("export", "--format", file_format).out)
    with server.database(template[0]) as params, Store(params, template[1]) as other:
        monkeypatch.setenv("TASKS_DSN", other.dsn("ada"))
        assert cli("import", str(path)).status == 0
        (task,) = other.client("ada").list()["items"]
    assert fields_of(task) == PLAIN
