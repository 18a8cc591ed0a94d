"""A plain field needs only its column and its lines in fields.sql. These tests add one, "colour", in just that way."""

from dataclasses import replace

import pytest

from taskdb import Invalid
from taskdb.db import driver
from taskdb.db.migrate import Schema, Script, apply_schema

MIGRATION = "ALTER TABLE tasks.tasks ADD colour text; ALTER TABLE tasks.task_archive ADD colour text"
# Each addition goes in front of this existing text.
ADDITIONS = {
    "content,description,priority,project,": "colour,",
    "IF args ? 'content' THEN": (
        "IF args ? 'colour' THEN task.colour := tasks_internal.text_arg(args, 'colour', 40); END IF;"
    ),
    "content = task.content,": "colour = task.colour,",
    "'content', task.content,": "'colour', task.colour,",
}


def with_colour(script):
    text = script.text
    for place, addition in ADDITIONS.items():
        assert text.count(place) == 1, place
        text = text.replace(place, addition + place)
    return replace(script, text=text)


@pytest.fixture
def colour(store):
    current = Schema.load()
    version = current.version + 1
    functions = [with_colour(script) if script.name == "fields" else script for script in current.functions]
    with driver.connect(store.admin_params) as connection:
        apply_schema(connection, Schema(current.migrations | {version: Script("v999__colour", MIGRATION)}, functions))


def add(client, **fields):
    return client.call("task_upsert", {"content": "Paint the shed", "colour": "red", **fields})


def test_a_new_field_is_added_updated_shown_listed_logged_and_archived(colour, ada):
    task = add(ada)["id"]
    assert ada.show(task)["colour"] == "red"
    ada.call("task_update", {"ids": [task], "colour": "blue"})
    assert [listed["colour"] for listed in ada.list()["items"]] == ["blue"]
    assert ada.show(task)["events"][-1]["changes"] == {"colour": {"old": "red", "new": "blue"}}

    ada.done(task)
    assert ada.call("task_archive_old", {}) == {"archived": 1}
    assert [listed["colour"] for listed in ada.list(archived=True)["items"]] == ["blue"]
    assert ada.update(task, status="in_progress", reason="reopen")["colour"] == "blue"


def test_a_new_field_is_exported_imported_and_restored(colour, ada, bob):
    (exported,) = ada.call("task_export", {"ids": [add(ada)["id"]]})["items"]
    entry = {key: exported[key] for key in ("content", "colour")}
    bob.call("task_import", {"tasks": [{"key": "1", **entry}, {"key": "2", "content": "Oil the gate"}]})
    (saved,) = ada.call("session_pending", {})
    bob.call("session_restore", {"tasks": [{"content": "Paint the fence", "colour": saved["colour"]}]})
    assert {task["content"]: task["colour"] for task in bob.list()["items"]} == {
        "Paint the shed": "red",
        "Oil the gate": None,
        "Paint the fence": "red",
    }


def test_a_continuation_inherits_a_new_field(colour, ada):
    task = add(ada, type="freeform", input={"brief": "Two coats"})["id"]
    ada.claim(task, start=True)
    ada.submit(task, summary="One coat so far")
    assert ada.continue_task(task)["colour"] == "red"


def test_the_fleet_gate_checks_a_new_field(colour, ada):
    with pytest.raises(Invalid, match="labels can't hold a file path"):
        add(ada, scope="fleet", colour="/home/ada/palette")


@pytest.mark.parametrize(
    ("function", "line"),
    [("with_fields", "task.{0} :="), ("store_fields", "{0} = task.{0}"), ("task_json", "'{0}', ")],
)
def test_every_field_has_its_line_in_each_function(store, function, line):
    source = store.value("SELECT prosrc FROM pg_proc WHERE oid = %s::regproc", [f"tasks_internal.{function}"])
    source += store.value("SELECT prosrc FROM pg_proc WHERE proname = 'with_every'") * (function == "with_fields")
    assert [key for key in store.value("SELECT tasks_internal.field_keys()") if line.format(key) not in source] == []
