import pytest

from taskdb import Conflict, Forbidden, Invalid, NotFound
from tests.support.store import task_in

STATUSES = ["pending", "in_progress", "paused", "review", "completed", "failed", "cancelled", "expired"]
MOVES = {
    "pending": {"in_progress", "paused", "completed", "cancelled"},
    "in_progress": {"pending", "paused", "completed", "failed", "cancelled"},
    "paused": {"pending", "in_progress", "completed", "cancelled"},
    "failed": {"cancelled"},
    "expired": {"cancelled"},
}
ENDED = {"completed", "failed", "cancelled", "expired"}


@pytest.mark.parametrize("reason", [None, "reopen"])
@pytest.mark.parametrize("old", STATUSES)
def test_every_pair_of_statuses(store, ada, old, reason):
    for new in STATUSES:
        if old in ("review", "expired"):
            # No call brings a plain task to these.
            task = ada.add("task")["id"]
            store.sql("UPDATE tasks.tasks SET status = %s WHERE id = %s", [old, task])
        else:
            task = task_in(ada, old)
        allowed = new in MOVES.get(old, ()) or (old in ENDED and new == "in_progress" and reason == "reopen")

        assert ada.call("transition_allowed", {"from": old, "to": new, "reason": reason}) is allowed, new
        if allowed or new == old:
            assert ada.update(task, status=new, reason=reason)["changed"] is allowed, new
        else:
            with pytest.raises(Conflict, match=f"is {old} and can't become {new}"):
                ada.update(task, status=new, reason=reason)
        assert ada.show(task)["status"] == (new if allowed else old)


def test_only_an_editor_pauses_a_task_that_has_not_started(ada, bob):
    first = ada.add("first", assignee="bob")["id"]
    blocked = ada.add("blocked", depends_on=[first])["id"]
    with pytest.raises(Forbidden):
        bob.update(first, status="paused")
    ada.update(blocked, status="paused"), ada.done(first)
    assert (ada.ready()["items"], ada.attempts(blocked)["items"]) == ([], [])
    with pytest.raises(Conflict, match="--not-before"):
        ada.update(ada.add("typed", type="freeform")["id"], status="paused")


def test_reopening_needs_that_very_reason(ada):
    task = task_in(ada, "completed")
    with pytest.raises(Conflict, match="--reason reopen"):
        ada.start(task, reason="changed my mind")
    assert ada.start(task, reason="Reopen: the bug is back")["finished_at"] is None


def test_reopen_from_the_archive_keeps_history(ada):
    task = task_in(ada, "completed", tags=["a"], priority=2)
    ada.note(task, "first round")
    ada.save_end()
    with pytest.raises(Conflict, match="archived"):
        ada.update(task, content="edited")

    ada.update(task, status="in_progress", reason="reopen", content="again")

    shown = ada.show(task)
    assert (shown["content"], shown["archived_at"], shown["tags"], shown["priority"]) == ("again", None, ["a"], 2)
    assert [note["text"] for note in shown["notes"]] == ["first round"]
    assert ada.list(archived=True)["total"] == 0


def test_same_status_again_says_so_and_keeps_the_reason(ada):
    task = task_in(ada, "in_progress")
    before = ada.show(task)["updated_at"]

    result = ada.start(task, reason="still on it")

    assert (result["changed"], result["updated_at"]) == (False, before)
    assert "Nothing changed" in result["warnings"][0]
    assert [note["text"] for note in ada.show(task)["notes"]] == ["still on it"]


def test_several_ids_change_all_or_none(store, ada):
    open_task, cancelled = task_in(ada, "pending"), task_in(ada, "cancelled")
    before = store.snapshot()
    with pytest.raises(Conflict):
        ada.update_many([open_task, cancelled], status="completed")
    with pytest.raises(NotFound):
        ada.update_many([open_task, "00000000"], status="completed")
    assert store.snapshot() == before
    assert ada.update_many([open_task, open_task[:8]], status="completed")["total"] == 1


def test_assignee_works_on_a_task_but_neither_edits_nor_cancels_it(ada, bob):
    task = ada.add("for bob", assignee="Bob")["id"]
    with pytest.raises(Forbidden):
        bob.done(task)
    assert bob.start(task)["holder"] == "bob"
    for refused in ({"status": "cancelled"}, {"content": "easier"}, {"assignee": None}):
        with pytest.raises(Forbidden):
            bob.update(task, **refused)
    bob.note(task, "on it")
    assert bob.done(task)["holder"] is None


def test_only_the_holder_completes_but_an_editor_can_take_a_task_back(ada, bob):
    task = ada.add("anyone", scope="fleet")["id"]
    bob.start(task)
    for change in ({"status": "completed"}, {"status": "in_progress"}, {"scope": "personal"}, {"assignee": "cy"}):
        with pytest.raises(Conflict, match="bob is working on"):
            ada.update(task, **change)

    assert ada.update(task, status="pending", assignee="cy")["holder"] is None
    with pytest.raises(Forbidden, match="assigned to cy"):
        bob.start(task)


def test_of_two_racing_starts_one_wins(store, ada):
    task = ada.add("anyone", scope="fleet")["id"]
    second = store.race(lambda cy: cy.start(task), lambda bob: bob.start(task), names=("cy", "bob"))
    assert isinstance(second.exception(), Conflict)
    assert ada.show(task)["holder"] == "cy"


def test_reopen_that_races_with_archiving_finds_the_task(store, ada):
    task = task_in(ada, "completed")
    second = store.race(lambda first: first.save_end(), lambda other: other.start(task, reason="reopen"))
    assert second.result()["status"] == "in_progress"


def test_switch_pauses_this_sessions_task(store):
    one, two = store.client("ada", session="one"), store.client("ada", session="two")
    mine, theirs, target = task_in(one, "in_progress"), task_in(two, "in_progress"), task_in(one, "pending")

    result = one.switch(target)

    assert (result["status"], result["paused"]["id"], result["paused"]["status"]) == ("in_progress", mine, "paused")
    assert one.show(theirs)["status"] == "in_progress"


def test_switch_otherwise_pauses_the_latest_and_never_a_story(store, ada):
    older, latest = task_in(ada, "in_progress"), task_in(ada, "in_progress")
    story = task_in(ada, "in_progress", kind="story")

    assert store.client("ada", session="new").switch(task_in(ada, "pending"))["paused"]["id"] == latest
    assert [ada.show(task)["status"] for task in (older, story)] == ["in_progress", "in_progress"]
    with pytest.raises(Invalid, match="story"):
        ada.switch(story)


def test_switch_to_the_current_task_changes_nothing(ada):
    task_in(ada, "in_progress")
    result = ada.switch(task_in(ada, "in_progress"))
    assert (result["changed"], result["paused"]) == (False, None)


def test_switch_to_an_earlier_task_pauses_the_current_one(ada):
    earlier, current = task_in(ada, "in_progress"), task_in(ada, "in_progress")
    result = ada.switch(earlier)
    assert (result["changed"], result["warnings"], result["paused"]["id"]) == (True, [], current)


def test_refused_switch_pauses_nothing(store, ada):
    task_in(ada, "in_progress")
    finished = task_in(ada, "completed")
    before = store.snapshot()
    with pytest.raises(Conflict):
        ada.switch(finished)
    assert store.snapshot() == before


def test_racing_switches_leave_one_task_in_progress(store, ada):
    task_in(ada, "in_progress")
    one, two = task_in(ada, "pending"), task_in(ada, "pending")
    store.race(lambda first: first.switch(one), lambda second: second.switch(two)).result()
    assert [task["id"] for task in ada.list(status="in_progress")["items"]] == [two]
