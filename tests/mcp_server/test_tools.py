"""The tools, through the SDK's client and the server's own handlers."""

import json

from tests.support.bulk import insert_tasks
from tests.support.landing import land
from tests.support.store import task_in


def test_a_session_through_the_tools(call):
    story = call("task_add", content="Story", kind="story")["id"]
    first = call("task_add", content="First", parent=story, correlation_id="c1", no_notify=True)["id"]
    second = call("task_add", content="Second", depends_on=[first[:8]])
    assert second == {"id": second["id"], "content": "Second", "status": "pending", "blocked": True}

    assert call("task_update", by_correlation="c1", status="in_progress")["id"] == first
    call("task_note", task_id=first, text="half done")
    assert "note: half done" in call("task_brief")["brief"]
    assert call("task_show", task_id=first)["story"]["content"] == "Story"
    assert call("task_list", ready=True)["total"] == 0
    assert call("task_list", parent=story, status="in_progress")["items"][0]["id"] == first

    assert call("task_depend", task_id=second["id"], on=first, remove=True)["status"] == "pending"
    call("task_depend", task_id=second["id"], on=first, type="duplicates")
    assert [link["link"] for link in call("task_show", task_id=first)["links"]] == ["duplicated by"]
    for given in ("One, and two", '["One, and two"]'):
        call("task_update", task_id=second["id"], acceptance=given, not_before="2h")
        assert call("task_show", task_id=second["id"])["acceptance"] == ["One, and two"]
    assert "deferred until" in call("task_retry", task_id=second["id"], note="Again")["warnings"][1]
    call("task_update", task_id=second["id"], not_before="")
    assert call("task_switch", task_id=second["id"])["paused"]["id"] == first
    assert "is completed" in call("task_update", task_id=first, status="done")["story"]
    assert [task["content"] for task in call("task_pending")["items"]] == ["Second"]
    assert call("task_save_end", confirm=True)["archived"] == 2
    assert call("task_search", query="half")["items"][0]["archived"]
    assert call("task_events", task_id=first, limit=1)["items"][0]["kind"] == "archived"


def test_save_end_and_prune_need_confirmation(call, store, ada):
    task_in(ada, "completed")
    ada.save_end()
    task_in(ada, "completed")
    before = store.snapshot()
    for arguments in ({}, {"confirm": False}, {"confirm": "false"}):
        assert "confirm: true" in call("task_save_end", **arguments)["error"]["hint"]
        assert "confirm: true" in call("task_prune", older_than="0d", **arguments)["error"]["hint"]
    assert store.snapshot() == before
    assert call("task_prune", older_than="0d", confirm=True)["pruned"] == 1


def test_what_models_send_is_understood(call, ada):
    task = call("task_add", content=42, priority="2", tags='["a"]', project="web", description="detail")["id"]
    call("task_update", task_id=task, priority="urgent", description=None, project="", no_notify="true")
    stored = ada.show(task)
    assert [stored[name] for name in ("content", "priority", "tags", "description", "project")] == [
        *("42", 3, ["a"], "detail", None),
    ]
    assert call("task_list", limit="1", tags="a", status='["pending"]', after="")["total"] == 1


def test_errors_carry_our_code_and_hint(call, store, ada):
    task = task_in(ada, "completed")
    before = store.snapshot()
    for name, arguments, code, words in [
        ("task_add", {"content": "x", "colour": "red"}, "invalid", "unknown argument colour"),
        ("task_add", {"content": "x", "colour": None}, "invalid", "unknown argument colour"),
        ("task_add", {}, "invalid", "content"),
        ("task_add", {"content": "x" * 4001}, "too_large", "4,000"),
        ("task_add", {"content": "a\0b"}, "invalid", "NUL"),
        ("task_update", {"status": "done"}, "invalid", "either by id"),
        ("task_update", {"task_id": task, "status": "in_progress"}, "conflict", "completed"),
        ("task_show", {"task_id": "0000"}, "not_found", "0000"),
        ("task_list", {"limit": "many"}, "invalid", "limit"),
        ("task_nothing", {}, "invalid", "no tool"),
    ]:
        error = call(name, **arguments)["error"]
        assert (error["code"], words in error["message"], bool(error["hint"])) == (code, True, True), error
    assert store.snapshot() == before


def test_2000_long_tasks_come_in_bounded_pages(call, store):
    insert_tasks(store, 2000, content="repeat('🙂', 4000)", description="repeat('x', 20000)", source="'inbox'")
    for name in ("task_list", "task_pending"):
        first = call(name, limit=100_000)
        # A token is at least a byte.
        assert len(json.dumps(first, ensure_ascii=False).encode()) < 16_000
        assert (len(first["items"]), first["total"], first["items"][0]["untrusted"]) == (50, 2000, True)
        assert first["items"][-1] not in call(name, after=first["next"])["items"]


def test_a_long_task_is_shown_in_parts_that_add_up(call, ada):
    description = "".join(f"{n}é " for n in range(3000))
    task = ada.add("x" * 4000, description=description)["id"]
    for _ in range(8):
        ada.note(task, "🙂" * 20_000)
    parts = [call("task_show", task_id=task)]
    while "next_offset" in parts[-1]:
        parts.append(call("task_show", task_id=task, offset=parts[-1]["next_offset"]))
    assert len(json.dumps(parts[0], ensure_ascii=False).encode()) < 20_000
    assert (parts[0]["earlier_notes"], "".join(part["description"] for part in parts)) == (3, description)
    latest = parts[0]["notes"][-1]
    rest = call("task_show", task_id=task, note=latest["note"], offset=latest["next_offset"])
    assert (latest["note"], rest["text"], rest["next_offset"]) == (8, "🙂" * 1500, 1800)


def test_the_digest_and_show_tell_proof_from_somebodys_word(call, ada):
    proven, plain = land(ada, ada.add("Proven")["id"]), ada.done(ada.add("Plain")["id"])["id"]
    completed = call("task_digest", since="8h")["completed"]
    assert {item["id"]: item.get("checked", False) for item in completed} == {proven: True, plain: False}
    assert call("task_show", task_id=proven)["evidence"] == [{"attempt": 1, "command": "pytest", "exit_code": 0}]
    assert "somebody's word" in call("task_show", task_id=plain)["proof"]
    assert call("task_events", since="2999-01-01")["items"] == []


def test_the_tools_say_what_a_story_needs_and_what_a_cancel_did(call):
    story = call("task_add", content="Story", kind="story", priority=2)["id"]
    assert call("task_list", ready=True)["stories"][0]["attention"] == "empty"
    piece = call("task_add", content="Slice", parent=story)
    after = call("task_add", content="After", depends_on=[story])["id"]
    assert (piece["effective_priority"], call("task_show", task_id=story)["would_cancel_total"]) == (2, 1)
    result = call("task_update", task_id=story, status="cancelled")
    assert result["also_cancelled"] == [{"id": piece["id"], "content": "Slice"}]
    assert (result["stuck"][0]["id"], result["stuck_total"]) == (after, 1)
