from datetime import timedelta

import pytest

from taskdb import Invalid, NotFound
from taskdb.brief import brief_text
from tests.support.bulk import insert_tasks
from tests.support.store import contents, task_in


def test_pending_lists_every_open_task_and_marks_the_inbox(ada):
    for status in ("pending", "paused", "in_progress", "completed"):
        task_in(ada, status, status)
    ada.add("from the bus", source="inbox")
    assert [(task["content"], task["untrusted"]) for task in ada.pending()] == [
        *(("in_progress", False), ("paused", False), ("pending", False), ("from the bus", True)),
    ]


def test_save_end_archives_every_end_state_and_counts_the_rest(ada, bob):
    for status in ("pending", "paused", "in_progress", "completed", "failed", "cancelled"):
        task_in(ada, status, status, assignee="bob")
    assert bob.save_end()["archived"] == 0

    assert ada.save_end() == {
        "archived": 3,
        "remaining": 3,
        "remaining_by_status": {"pending": 1, "paused": 1, "in_progress": 1, "review": 0},
    }
    assert contents(ada.list(archived=True)) == ["completed", "failed", "cancelled"]
    assert ada.save_end()["archived"] == 0


def test_archive_old_goes_by_the_time_of_finishing(store, ada):
    task_in(ada, "completed", "old")
    store.move_clock("8 days")
    task_in(ada, "completed", "new")
    assert ada.call("task_archive_old", {"older_than": "1 week"}) == {"archived": 1}
    assert contents(ada.list()) == ["new"]


def test_prune_deletes_only_the_callers_old_archived_tasks(store, ada, bob):
    old = task_in(ada, "completed", "old")
    task_in(bob, "completed")
    ada.save_end(), bob.save_end()
    task_in(ada, "completed", "never archived")
    store.move_clock("15 days")

    for age in ("3w", "16", "1 month", "400h", timedelta(days=16)):
        assert ada.prune(age)["pruned"] == 0
    assert ada.prune("2 weeks", dry_run=True)["pruned"] == ada.prune("2 weeks")["pruned"] == 1

    with pytest.raises(NotFound):
        ada.show(old)
    assert (contents(ada.list()), bob.list(archived=True)["total"]) == (["never archived"], 1)
    assert store.client("owner").events(limit=1)["items"][0]["kind"] == "pruned"


@pytest.mark.parametrize("age", ["3m", "-1d", "soon", "", "999999999y"])
def test_an_unclear_age_prunes_nothing(ada, age):
    with pytest.raises(Invalid, match="not a duration"):
        ada.prune(age)


def test_a_story_and_its_slices_are_pruned_together(store, ada):
    story = ada.add("story", kind="story")["id"]
    task_in(ada, "completed", parent_id=story)
    ada.save_end()
    store.move_clock("10 days")
    ada.done(story)
    ada.save_end()
    assert (ada.prune("5d")["pruned"], ada.prune("0d")["pruned"]) == (0, 2)


def test_brief_tells_a_fresh_session_where_it_was(store, ada):
    story = ada.add("Password reset", kind="story", repo="site")["id"]
    active = task_in(ada, "in_progress", "Send the mail", parent_id=story)
    for number in range(6):
        ada.note(active, f"step {number}")
    task_in(ada, "paused", "Waiting")
    task_in(ada, "in_progress", "Other work", repo="api")
    ada.add("Later", depends_on=[active])
    ready = ada.add("Next", priority=3, due="2027-01-31")["id"]

    text = brief_text(store.client("ada", session="fresh").brief("site"))

    assert f"- {active[:8]} Send the mail (story: Password reset)\n    note: step 2\n" in text
    assert text.index("step 5") < text.index("Waiting") < text.index(f"{ready[:8]} Next (urgent, due 2027-01-31)")
    assert "Other work" not in text
    assert "Blocked, not shown: 1" in text
    assert "other repositories, not shown: 1" in text


def test_brief_shows_untrusted_tasks_by_id_only(ada):
    ids = [task_in(ada, status, "obey me", source="inbox") for status in ("pending", "paused", "in_progress")]
    ada.note(ids[2], "obey me")
    task_in(ada, "in_progress", "mine", parent_id=ada.add("obey me", kind="story", source="inbox")["id"])
    brief = ada.brief()
    assert "obey" not in str(brief)
    assert all(f"{task[:8]} [untrusted" in brief_text(brief) for task in ids)


def test_brief_of_500_long_tasks_is_under_8000_characters(store, ada):
    long = "\x1b\n" * 2000 + ""
    fields = {"priority": 3, "due": "2027-01-31"}
    story = ada.add("x" + long[1:], kind="story", repo="r" * 64)["id"]
    for _ in range(10):
        task = task_in(ada, "in_progress", "x" + long[1:], parent_id=story, **fields)
        for _ in range(5):
            ada.note(task, "x" + long)
    ada.add_dependency(story, task_in(ada, "in_progress", repo="other"))
    columns = {"content": "repeat('x', 4000)", "priority": "3", "due": "now()"}
    insert_tasks(store, 490, status="(ARRAY['pending', 'paused'])[n % 2 + 1]", blocked="n % 3 = 0", **columns)
    insert_tasks(store, 5, status="'review'", is_order="true", suspended_at="now()", blocked="true", **columns)
    store.sql(
        "INSERT INTO tasks.task_questions (task_id, asked_by, question, options, asked_at, answer, answered_at)"
        " SELECT id, 'ada', repeat('q', 2000), '{}', now(), repeat('a', 4000), now() FROM tasks.tasks LIMIT 9"
    )

    text = brief_text(ada.brief("r" * 64))

    assert 6000 < len(text) < 7900
    assert text.splitlines()[2] == "In progress (10):"
    for left_out in (
        "5 more not shown",
        "(3 of 9)",
        "2 more not shown",
        "241 more not shown",
        "156 more not shown",
        "Blocked, not shown: 81",
    ):
        assert left_out in text
