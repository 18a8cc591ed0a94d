from functools import partial

import pytest

from taskdb import Invalid, TooLarge
from tests.support.bulk import insert_tasks
from tests.support.store import contents, task_in


def walk(read, **options):
    pages = [read(**options)]
    while pages[-1]["next"]:
        pages.append(read(after=pages[-1]["next"], **options))
    return pages


def test_list_puts_open_tasks_first_then_priority_then_age(ada):
    task_in(ada, "completed", "done", priority=3)
    task_in(ada, "pending", "old")
    task_in(ada, "pending", "new", scope="fleet")
    task_in(ada, "pending", "urgent", priority=3, assignee="bob")
    task_in(ada, "paused", "paused")
    task_in(ada, "in_progress", "active")
    expected = ["active", "paused", "urgent", "old", "new", "done"]
    assert contents(ada.list()) == expected
    for filters in ({}, {"source": "manual"}):
        assert [title for page in walk(ada.list, limit=1, **filters) for title in contents(page)] == expected


def test_233_tasks_give_the_true_total_and_every_page(store, ada):
    insert_tasks(store, 233, created_at="now()")
    for read in (ada.list, ada.ready, partial(ada.list, source="manual"), partial(ada.ready, source="manual")):
        pages = walk(read)
        assert [(len(page["items"]), page["total"]) for page in pages] == [(50, 233)] * 4 + [(33, 233)]
        assert [title for page in pages for title in contents(page)] == contents(read(all=True))


def test_counting_stops_at_ten_thousand(store, ada):
    insert_tasks(store, 10_003)
    for page in (ada.list(), ada.ready(), ada.list(limit=10_000)):
        assert (page["total"], page["total_capped"]) == (10_000, True)
    assert (ada.list(all=True)["total"], len(ada.pending())) == (10_003, 10_003)


def test_a_cursor_survives_the_loss_of_its_row(ada):
    ids = [ada.add(str(n))["id"] for n in range(3)]
    cursor = ada.ready(limit=1)["next"]
    ada.done(ids[0])
    assert contents(ada.ready(after=cursor)) == ["1", "2"]


def test_bad_paging_is_refused(ada):
    for options in ({"limit": 0}, {"limit": -1}, {"after": "nonsense"}, {"after": "pending.x.y.z"}):
        for read in (ada.list, ada.ready, ada.events):
            with pytest.raises(Invalid):
                read(**options)
    with pytest.raises(TooLarge):
        ada.list(limit=10**30)


def test_each_filter_narrows_the_list(store, ada):
    story = ada.add("story", kind="story")["id"]
    labels = {"project": "web", "repo": "site", "target": "db", "source": "cron", "correlation_id": "c"}
    labels |= {"assignee": "bob", "priority": "high", "tags": ["a", "b"]}
    wanted = ada.add("wanted", parent_id=story, **labels)["id"]
    ada.add("other", tags=["a"], depends_on=[wanted])
    task_in(store.client("cy"), "cancelled", "shared", scope="fleet")

    for name, value in (labels | {"parent_id": story[:8], "kind": "slice"}).items():
        assert contents(ada.list(**{name: value})) == ["wanted"], name
    for filters in ({"scope": "fleet"}, {"created_by": "CY"}, {"status": ["canceled", "failed"]}):
        assert contents(ada.list(**filters)) == ["shared"]
    assert contents(ada.list(blocked=True)) == ["other"]
    assert ada.list(status="open")["total"] == 3
    assert ada.list(tags=["a"])["total"] == 2


def test_a_common_tag_is_found_too(store, ada):
    insert_tasks(store, 600, tags="'{common}'")
    ada.add("untagged")
    assert ada.list(tags=["common"])["total"] == 600


def test_ready_is_what_the_caller_can_take_by_priority_then_age(store, ada, bob):
    first = ada.add("old")["id"]
    ada.add("new")
    ada.add("urgent fleet", priority=3, scope="fleet")
    bob.add("from bob", priority=1, assignee="ada")
    ada.add("blocked", priority=3, depends_on=[first])
    ada.add("story", kind="story")
    ada.add("for bob", assignee="bob")
    ada.add("fleet, for cy", assignee="cy", scope="fleet")
    task_in(ada, "paused")
    assert contents(ada.ready()) == ["urgent fleet", "from bob", "old", "new"]
    assert contents(bob.ready()) == ["urgent fleet", "for bob"]


def test_ready_in_a_repository_adds_only_untagged_tasks(ada):
    for repo in ("site", "api", None):
        ada.add(str(repo), repo=repo)
    assert contents(ada.ready(repo="site")) == ["site", "None"]
    assert contents(ada.ready()) == ["site", "api", "None"]


def test_board_derives_its_columns_from_the_status(ada):
    for status in ("pending", "pending", "in_progress", "paused", "completed", "cancelled", "failed"):
        task_in(ada, status)
    columns = ada.board(limit=1)["columns"]
    totals = {column["name"]: column["total"] for column in columns}
    assert totals == {"todo": 2, "doing": 1, "paused": 1, "review": 0, "done": 1, "dropped": 2}
    assert all(task["column"] == column["name"] for column in columns for task in column["items"])


def test_search_covers_titles_descriptions_notes_tags_and_the_archive(ada):
    ada.note(ada.add("in a note")["id"], "the deployment failed")
    ada.add("in a description", description="before deploying")
    ada.add("in a tag", tags=["deploy"])
    task_in(ada, "completed", "Deploy the archive")
    ada.add("unrelated")
    ada.save_end()
    found = contents(ada.search("deploy or deployment"))
    assert (found[0], len(found)) == ("Deploy the archive", 4)
    assert [
        title for page in walk(ada.search, query="deploy or deployment", limit=3) for title in contents(page)
    ] == found


def test_search_follows_edits_and_falls_back_to_parts_of_words(ada):
    ada.update(ada.add("first wording")["id"], content="Fix src/health_check.py; 修复健康检查; 100%")
    assert ada.search("wording")["total"] == 0
    for words in ("health_ch", "健康", "100%"):
        assert ada.search(words)["total"] == 1, words
    for words in ("%_", "a & | ! ( :*", "the", "'"):
        assert ada.search(words)["total"] == 0, words
