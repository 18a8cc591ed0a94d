"""The MCP tools' models are written by hand. Here they are held to what the database takes and returns."""

import pytest

from task_mcp import compact
from task_mcp.server import SETS
from tests.support.landing import Checker
from tests.support.orders import SAYS_OK, deliver, post

TOOLS = [tool.definition() for tools in SETS.values() for tool in tools]
BY_TYPE = {"string": "x", "integer": 1, "number": 0.5, "boolean": True, "array": [], "object": {}}


def sample(name, schema, task_id):
    if name == "task_id":
        return task_id
    return 0 if name == "wait" else schema.get("enum", [BY_TYPE[schema["type"]]])[0]


def test_the_database_knows_every_argument_of_every_tool(call, ada):
    """A sample may be refused for its value, but never for its name. A name that Python lacks would raise."""
    task_id, unknown = ada.add("task")["id"], []
    for tool in TOOLS:
        schemas = tool.input_schema["properties"]
        for name in schemas:
            sent = {
                each: sample(each, schemas[each], task_id) for each in (*tool.input_schema.get("required", ()), name)
            }
            if call(tool.name, **sent).get("error", {}).get("hint", "").startswith("The keys are"):
                unknown.append((tool.name, name))
    assert unknown == []
    with pytest.raises(Exception, match="The keys are"):
        ada.call("task_upsert", {"content": "x", "misspelt": 1})


def test_every_key_that_a_result_picks_is_one_that_the_database_returns(call, ada, bob, monkeypatch):
    """`present` leaves out what is missing, so a key that was renamed would vanish without a word."""
    picked, returned, present = set(), set(), compact.present

    def noting(source, *keys):
        picked.update(keys)
        returned.update(source.keys() & set(keys))
        return present(source, *keys)

    monkeypatch.setattr(compact, "present", noting)
    task_id = call("task_add", content="task")["id"]
    deliver(bob, order := post(ada, criteria=SAYS_OK))
    results = [call("task_claim", task_id=task_id)]
    ada.add_messages(task_id, [{"text": "hello"}])
    results += [
        call("task_artifact_upload", task_id=task_id, text="x"),
        call("task_checkpoint_save", task_id=task_id, text="x"),
        call("task_heartbeat", task_id=task_id),
        call("task_ask", task_id=task_id, question="Why?"),
        call("task_order", task_id=order),
        call("task_list"),
    ]
    for name in ("task_show", "task_events", "task_attempts", "task_messages", "task_artifact_list"):
        results.append(call(name, task_id=task_id))
    checked = ada.add("checked", tags=["checked"])["id"]
    Checker(ada, tags=["checked"])
    results.append(call("task_update", task_id=checked, status="completed", attempt=1))
    results.append(call("task_update", task_id=task_id, status="cancelled"))
    results.append(call("task_digest"))
    assert [result for result in results if "error" in result] == []
    assert len(picked) > 50
    assert picked - returned == set()


def test_a_release_keeps_its_usage_on_every_surface(call, http, cli, ada):
    usage = {"input_tokens": 5}
    task_id = ada.add("task")["id"]
    for release in (
        lambda: ada.release(task_id, usage=usage),
        lambda: cli("release", task_id, "--usage", '{"input_tokens": 5}'),
        lambda: call("task_submit", task_id=task_id, outcome="released", usage=usage, attempt=3),
        lambda: http("ada").post(f"/v1/tasks/{task_id}/release", json={"usage": usage}),
    ):
        ada.claim(task_id)
        outcome = release()
        assert ada.show(task_id)["status"] == "pending", outcome
    assert [attempt["usage"] for attempt in ada.attempts(task_id)["items"]] == [usage] * 4


def test_a_note_with_a_key_is_stored_once_on_every_surface(call, http, cli, ada):
    task_id = ada.add("task")["id"]
    note = ada.note(task_id, "once", idempotency_key="k")
    assert cli("note", task_id, "once", "--idempotency-key", "k").status == 0
    assert call("task_note", task_id=task_id, text="once", idempotency_key="k") == {"noted": task_id}
    assert http("ada").post(f"/v1/tasks/{task_id}/notes", json={"text": "once", "idempotency_key": "k"}).json() == note
    assert ada.show(task_id)["notes"] == [note]
