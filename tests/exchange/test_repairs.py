"""What long-lived files hold, and what an import leaves in the store."""

import random

import pytest

from taskdb.errors import Conflict, Invalid
from taskdb.exchange import staging


def issue(name, parent=None, after=(), **fields):
    links = [{"depends_on_id": other, "type": "blocks"} for other in after]
    links += [{"depends_on_id": parent, "type": "parent-child"}] if parent else []
    return {"id": name, "title": name, "dependencies": links, **fields}


def test_each_repair_is_made_and_reported(bring, stored):
    result = bring(
        [
            issue("dangling", after=["nowhere"], priority=0),
            issue("hen", after=["egg"]),
            issue("egg", after=["hen"]),
            issue("dead", status="tombstone"),
            issue("mourner", after=["dead"]),
            issue("odd", status="simmering"),
            issue("closed", status="closed", closed_at="2026-01-01T00:00:00Z"),
            issue("child", "closed"),
            issue("grandchild", "child"),
            issue("long", title="x" * 4001),
            issue("tagged", labels=["good first issue"]),
            issue("binary", description="a\0b"),
        ]
    )
    repaired = ["dangling", "egg", "dead", "mourner", "odd", "closed", "grandchild", "long", "tagged", "binary"]
    assert list(dict.fromkeys(repair["id"] for repair in result["repairs"])) == repaired
    tasks = stored()
    assert (tasks["dangling"]["priority"], tasks["dangling"]["metadata"]["dropped_dependencies"]) == (3, ["nowhere"])
    assert [tasks[name]["status"] for name in ("dead", "odd", "closed")] == ["cancelled", "paused", "in_progress"]
    assert tasks["grandchild"]["parent_id"] == tasks["closed"]["id"]
    assert tasks["x" * 3999 + "…"]["description"] == "x" * 4001
    assert tasks["tagged"]["tags"] == ["good-first-issue"]


def test_any_tangle_becomes_a_store_that_keeps_the_rules(bring, store, monkeypatch):
    monkeypatch.setattr(staging, "BATCH_TASKS", 17)
    dice, issues = random.Random(1), []
    for group in range(25):
        names = [f"{group}-{number}" for number in range(8)]
        for name in names:
            parent, after = dice.choice([*names, *[None] * 8]), dice.sample(names, dice.randrange(3))
            issues.append(issue(name, parent, after, status=dice.choice(["open", "closed", "in_progress"])))
    assert bring(issues)["created"] == 200
    store.sql("SELECT tasks_internal.check_no_cycle(id) FROM tasks.tasks")
    broken = """SELECT content FROM tasks.tasks t
        WHERE blocked <> (finished_at IS NULL AND tasks_internal.must_wait(id, parent_id))
            OR status <> (SELECT to_status FROM tasks.task_events WHERE task_id = t.id AND kind = 'created')
            OR (status = 'in_progress' AND kind IS DISTINCT FROM 'story')
                <> EXISTS (SELECT FROM tasks.task_attempts WHERE task_id = t.id AND status = 'running')"""
    assert store.sql(broken) == []


def test_imported_tasks_are_quiet_searchable_and_workable(bring, stored, ada, bob, store):
    ada.call("notify_subscribe", {"chat": "1"})
    bring(
        [issue("Sand", status="in_progress", notes="use the coarse paper", assignee="bob"), issue("P", after=["Sand"])]
    )
    sand, paint = stored()["Sand"], stored()["P"]
    assert (sand["source"], sand["scope"], stored(bob)) == ("import", "personal", {})
    assert store.value("SELECT count(*) FROM tasks_internal.outbox") == 0
    assert [task["id"] for task in ada.search("coarse")["items"]] == [sand["id"]]
    assert ada.call("task_upsert", {"id": sand["id"], "status": "completed"})["unblocked"] == [paint["id"]]


def test_a_dry_run_or_a_late_failure_changes_nothing(bring, store, monkeypatch):
    monkeypatch.setattr(staging, "BATCH_TASKS", 1)
    before = store.snapshot()
    assert bring([issue("a"), issue("b")], dry_run=True)["created"] == 2
    with pytest.raises(Invalid, match="line 2: assignee"):
        bring([{"content": "a"}, {"content": "b", "assignee": "not a name"}])
    assert store.snapshot() == before


def test_a_later_run_adds_only_what_is_new_and_revives_nothing(bring, stored, ada, store):
    old = [issue("done", status="closed"), issue("story"), issue("first", "story")]
    bring(old)
    ada.save_end()
    ada.prune("0")
    result = bring([*old, issue("second", "story", after=["first"])])
    assert (result["created"], result["existing"], result["skipped"]) == (1, 2, 1)
    assert stored()["second"]["parent_id"] == stored()["story"]["id"]
    assert store.value("SELECT count(*) FROM tasks.task_metadata") == 3


def test_projects_whose_ids_collide_stay_apart(bring, stored):
    bring([issue("bd-1", title="Shop", created_at="2026-01-01T00:00:00Z")])
    assert bring([issue("bd-1", title="Shop", created_at="2026-01-01T01:00:00.000+01:00")])["existing"] == 1
    bring([issue("bd-1", title="Blog", created_at="2026-02-02T00:00:00Z"), issue("deploy", after=["bd-1"])])
    assert stored()["deploy"]["depends_on"] == [stored()["Blog"]["id"]]
    assert [bring(f"id,title,project\n1,README,{name}\n")["created"] for name in "aba"] == [1, 1, 0]
    assert bring("id,title\n1,README\n", project="b")["created"] == 0


def test_news_for_a_stored_task_and_links_that_the_store_drops_are_reported(bring, stored, ada):
    bring([issue("closed"), issue("renamed"), issue("started")])
    ada.start(stored()["started"]["id"])
    changed = [issue("closed", status="closed"), issue("renamed", title="new"), issue("started"), issue("x", "started")]
    result = bring(changed)
    assert (result["existing"], [repair["id"] for repair in result["repairs"]]) == (3, ["closed", "renamed", "x"])
    assert "started" in stored()["x"]["metadata"]["parent"]


def test_a_namesake_is_added_below_but_not_mistaken_above(bring, ada):
    header, old, new = "title,status,due\n", "Report,done,2027-01-01\n", "Report,open,2027-01-08\n"
    bring(header + old)
    with pytest.raises(Conflict, match="line 2 and line 3"):
        bring(header + new + old)
    assert bring(header + old + new)["created"] == 1
    assert [task["due"] for task in ada.ready()["items"]] == ["2027-01-08"]
    bring(first := "- Release 1\n  - [x] Test\n<!--\n- [ ] Hidden\n-->\n")
    bring("- Release 2\n  - [ ] Test\n" + first)
    assert [task["content"] for task in ada.ready()["items"]] == ["Report", "Test"]


def test_only_what_could_start_there_is_ready_here(bring, ada):
    versions = [
        issue("merged", status="closed", updated_at="2026-02-01T00:00:00Z"),
        issue("merged", updated_at="2026-01-01T00:00:00Z"),
        *[issue("gate")] * 2,
    ]
    levels = [issue("leaf", "mid"), issue("mid", "epic", after=["gate"]), issue("epic")]
    assert bring([*versions, *levels, issue("later", defer_until="2999-01-01T00:00:00Z")])["skipped"] == 2
    assert [task["content"] for task in ada.ready()["items"]] == ["gate"]
