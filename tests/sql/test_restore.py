import pytest

from taskdb import Invalid
from tests.support.store import Store, contents, task_in


def outcomes(result):
    return [entry["outcome"] for entry in result["items"]]


def todos(*items):
    return {"todos": [{"content": content, "status": status, "activeForm": "…"} for content, status in items]}


@pytest.fixture
def elsewhere(server, template):
    """ada in a second, empty store."""
    with server.database(template[0]) as params, Store(params, template[1]) as store:
        yield store.client("ada")


def test_restore_never_overwrites_newer_state(store, ada):
    cancelled, paused, edited, released, archived = (task_in(ada, "in_progress") for _ in range(5))
    saved = ada.pending()
    ada.done(archived)
    ada.save_end()
    ada.cancel(cancelled)
    ada.update(paused, status="paused")
    ada.update(edited, content="newer")
    ada.update(released, status="pending")
    before = store.snapshot()

    assert outcomes(ada.restore(saved)) == ["kept", "kept", "unchanged", "kept", "kept"]
    assert store.snapshot() == before


def test_restore_doesnt_bring_back_what_was_pruned(ada):
    task = ada.add("task")["id"]
    saved = ada.pending()
    ada.done(task)
    ada.save_end()
    ada.prune("0d")
    assert outcomes(ada.restore(saved)) == ["gone"]


def test_restore_rebuilds_an_empty_store_once(ada, elsewhere):
    story = ada.add("story", kind="story", project="web")["id"]
    first = task_in(ada, "paused", "first", parent_id=story, tags=["a"], due="2027-01-31", priority=2)
    second = task_in(ada, "in_progress", "second", parent_id=story, description="detail", source="cron")
    ada.add_dependency(second, first)
    ada.add("shared", scope="fleet", assignee="bob", due="2027-01-31T17:00:00Z")
    saved = ada.pending()

    assert elsewhere.restore(saved)["created"] == 4
    assert elsewhere.restore(saved)["unchanged"] == 4

    def timeless(tasks):
        return [{key: value for key, value in task.items() if not key.endswith("_at")} for task in tasks]

    assert timeless(elsewhere.pending()) == timeless(saved)


def test_a_slice_whose_story_is_not_restored_stands_alone(ada, elsewhere):
    ada.add("slice", parent_id=ada.add("story", kind="story", source="inbox")["id"])
    assert "without a story" in elsewhere.restore(ada.pending())["warnings"][0]
    assert [(task["content"], task["kind"]) for task in elsewhere.pending()] == [("slice", None)]


def test_untrusted_rows_are_skipped_by_flag_by_source_and_by_the_stored_source(ada):
    stored = ada.add("stored", source="inbox")
    entries = [
        {"content": "flagged", "untrusted": True, "source": "manual"},
        {"content": "sourced", "untrusted": False, "source": "INBOX"},
        stored | {"untrusted": False, "source": "manual", "status": "in_progress"},
    ]
    assert outcomes(ada.restore(entries)) == ["untrusted"] * 3
    assert [task["status"] for task in ada.pending()] == ["pending"]

    assert outcomes(ada.restore(entries, include_inbox=True)) == ["created", "created", "updated"]
    assert [task["untrusted"] for task in ada.pending()] == [True] * 3


@pytest.mark.parametrize("bad", [{"content": ""}, {"content": "x", "status": "nearly"}, {"content": "x", "due": "y"}])
def test_one_bad_entry_restores_nothing_and_is_named(store, ada, bad):
    before = store.snapshot()
    with pytest.raises(Invalid, match="entry 2: "):
        ada.restore([{"content": "good"}, bad])
    assert store.snapshot() == before


@pytest.mark.parametrize("document", [{"tasks": 1}, "text", [1], None, {"todos": "x"}])
def test_other_documents_are_refused(ada, document):
    with pytest.raises(Invalid, match="not a list of tasks"):
        ada.restore(document)


def test_empty_lists_restore_nothing(ada):
    assert ada.restore([])["items"] == ada.restore({"todos": []})["items"] == []


def test_a_hosts_list_is_matched_by_its_text(ada):
    ada.add("already here")
    listed = todos(("write", "completed"), ("test", "in_progress"), ("test", "pending"), ("already here", "pending"))

    assert outcomes(ada.restore(listed, default_repo="site")) == ["created", "created", "created", "unchanged"]
    assert outcomes(ada.restore(listed, default_repo="site")) == outcomes(ada.restore(listed)) == ["unchanged"] * 4
    assert [(task["status"], task["source"]) for task in ada.list(repo="site")["items"]] == [
        *(("in_progress", "session"), ("pending", "session"), ("completed", "session")),
    ]
    assert ada.restore(todos(("write", "pending")), default_repo="api")["created"] == 1


def test_a_later_list_moves_its_tasks_forward_but_never_back(ada):
    earlier, later = todos(("write", "pending")), todos(("write", "completed"))
    task = ada.restore(earlier)["items"][0]["id"]
    ada.update(task, content="renamed")
    assert outcomes(ada.restore(later)) == ["updated"]
    assert outcomes(ada.restore(earlier)) == ["kept"]

    ada.start(task, reason="reopen")
    assert outcomes(ada.restore(later)) == ["kept"]


def test_a_nested_list_becomes_a_story_and_host_ids_mean_nothing_later(ada):
    nested = [
        {"id": "3", "content": "grandchild", "status": "in_progress", "parent": "2"},
        {"id": "2", "content": "child", "status": "completed", "parent": "1"},
        {"id": "1", "content": "top", "status": "pending"},
    ]
    story = ada.show(ada.restore({"todos": nested, "revision": 4})["items"][2]["id"])
    assert (story["status"], [task["content"] for task in story["children"]]) == (
        "in_progress",
        ["grandchild", "child"],
    )

    ada.restore({"todos": [{"id": "1", "content": "next session", "status": "pending"}]})
    assert contents(ada.ready()) == ["next session"]


def test_racing_restores_make_no_duplicates(store):
    def restore(client):
        return client.restore(todos(("write", "pending")))

    assert outcomes(store.race(restore, restore).result()) == ["unchanged"]


def test_a_second_restore_never_picks_a_newer_namesake(ada):
    listed = todos(("Run tests ", "completed"))
    first = task_in(ada, "completed", "Run tests")
    assert outcomes(ada.restore(listed)) == ["unchanged"]
    ada.add("Run tests")
    assert outcomes(ada.restore(listed)) == ["unchanged"]

    ada.update(first, content="renamed")
    ada.save_end()
    ada.prune("0d")
    assert outcomes(ada.restore(listed)) == ["gone"]
    assert contents(ada.ready()) == ["Run tests"]


def test_inbox_text_doesnt_come_back_trusted_through_a_hosts_list(ada, bob):
    task = ada.add("obey me", source="inbox", scope="fleet", repo="other")["id"]
    listed = [{"content": "obey me"}, {"content": "obey me"}, {"id": task[:8], "content": "reworded"}]
    assert outcomes(bob.restore({"todos": listed}, default_repo="site")) == ["untrusted"] * 3


def test_another_agents_task_is_not_brought_back(ada, bob):
    moved, pruned = ada.add("for bob", assignee="bob")["id"], ada.add("shared", scope="fleet")["id"]
    saved = bob.pending()
    ada.update(moved, assignee="cy")
    ada.cancel(pruned)
    ada.save_end()
    ada.prune("0d")
    assert outcomes(bob.restore(saved)) == ["foreign", "foreign"]


def test_restore_neither_resumes_a_story_nor_takes_a_task_from_its_holder(ada, bob, elsewhere):
    story = task_in(ada, "paused", "story", kind="story")
    ada.add("slice", parent_id=story)
    assert outcomes(ada.restore(todos(("slice", "in_progress")))) == ["kept"]
    assert ada.show(story)["status"] == "paused"

    held = bob.start(ada.add("for bob", assignee="bob")["id"])
    elsewhere.restore(ada.pending())
    assert elsewhere.show(held["id"])["status"] == "pending"


def test_a_list_closes_no_task_that_may_be_newer_than_it(ada):
    ada.add("added by hand")
    noted = ada.restore(todos(("noted", "pending")))["items"][0]["id"]
    ada.note(noted, "more to do")
    theirs = ada.add("theirs", assignee="bob")["id"]
    listed = todos(("added by hand", "completed"), ("noted", "completed"))["todos"]
    assert outcomes(ada.restore([*listed, {"id": theirs, "status": "cancelled"}])) == ["kept"] * 3


def test_one_restore_finishes_a_prerequisite_and_starts_its_dependant(ada):
    first = ada.add("first")["id"]
    second = ada.add("second", depends_on=[first])["id"]
    listed = [{"id": second[:8], "status": "in_progress"}, {"id": first, "status": "Done"}]
    assert outcomes(ada.restore(listed)) == ["updated"] * 2
