import json

import psycopg
import pytest

from taskdb import Admin, Client
from taskdb.backup import restore_backup, save_backup
from taskdb.errors import Forbidden, Invalid, NotFound
from tests.support.landing import CANDIDATE, Checker, land
from tests.support.orders import books, deliver, post
from tests.support.queue import typed
from tests.support.store import task_in

EVERYTHING = {"history": "30d", "transcripts": "30d", "diffs": "30d"}


def worked(client, task=None, cost=1):
    """A completed task with two attempts, a transcript of each, and a checkpoint."""
    task = task or typed(client)
    client.claim(task, start=True)
    client.add_messages(task, [{"text": "first"}, {"text": "try"}])
    client.release(task, usage={"cost_usd": cost}, counts=False)
    client.claim(task, start=True)
    client.add_messages(task, [{"text": "second"}, {"text": "try"}, {"text": "done"}])
    client.save_checkpoint(task, b"session of " + task.encode())
    client.note(task, "worth knowing")
    client.submit(task, summary="done", usage={"cost_usd": cost})
    return task


def texts(client, task):
    return [message["payload"]["text"] for message in client.messages(task)["items"]]


@pytest.fixture
def later(store, admin):
    """Sets the ages, lets that much time pass, and returns what the sweep then removes."""

    def sweep(days=31, **ages):
        admin.retention(**ages or EVERYTHING)
        store.move_clock(f"{days} days")
        return admin.sweep()["removed"]

    return sweep


def test_nothing_is_removed_until_the_owner_sets_an_age(store, admin, ada):
    worked(ada), land(ada, ada.add("landed")["id"]), task_in(ada, "cancelled")
    store.move_clock("10 years")
    before = store.snapshot()
    assert admin.sweep()["removed"] == {}
    assert admin.retention(**EVERYTHING, dry_run=True)["due"] == {"history": 2, "transcripts": 1, "diffs": 1}
    assert (admin.sweep()["removed"], store.snapshot()) == ({}, before)


def test_only_the_owner_sets_it_and_any_agents_sweep_applies_it(cli, store, owner, ada, bob):
    task = worked(bob)
    with pytest.raises(Forbidden, match="only the owner"):
        ada.call("store_retention", {"transcripts": "1d"})
    owner.call("store_retention", {"transcripts": "1d"})
    store.move_clock("2 days")
    assert cli("sweep", "--json").json["removed"] == {}
    assert bob.show(task)["removed"].keys() == {"transcripts"}


@pytest.mark.parametrize("age", ["0", "0d", "3m", "-1d", "soon", ""])
def test_an_unclear_age_sets_nothing(admin, age):
    with pytest.raises(Invalid):
        admin.retention(diffs="1d", history=age)
    assert admin.retention()["ages"] == {"history": None, "transcripts": None, "diffs": None}


def test_each_kind_has_its_own_age(later, ada):
    worked(ada), land(ada, ada.add("landed")["id"])
    ages = {"transcripts": "1 week", "diffs": "30", "history": "1y"}
    assert [later(days, **ages) for days in (6, 8, 31, 400, 800)] == [
        {},
        {"transcripts": 1},
        {"diffs": 1},
        {"history": 2},
        {},
    ]


def test_readers_say_that_a_transcript_was_removed(later, cli, admin, ada):
    task = worked(ada)
    later(transcripts="30d")
    stubs = ada.messages(task)["items"]
    assert [(stub["attempt"], stub["payload"]["removed_messages"]) for stub in stubs] == [(1, 2), (2, 3)]
    for command in (("messages", task), ("messages", task, "--attempt", "1"), ("tail", task)):
        assert "Retention removed the transcript" in cli(*command).out
    assert "transcripts (by retention" in cli("show", task).out
    with pytest.raises(NotFound, match="retention removed the transcripts and checkpoints"):
        ada.checkpoint(task)
    assert admin.sweep()["blobs_removed"] == 1


def test_a_reopened_task_counts_on_and_keeps_its_new_transcript_for_the_whole_age(later, ada):
    task = worked(ada, ada.add("plain")["id"])
    later(transcripts="30d")
    ada.update(task, status="in_progress", reason="reopen")
    assert ada.add_messages(task, [{"text": "again"}]) == 6
    ada.done(task)
    assert (later(45, transcripts="30d"), texts(ada, task)[-1]) == ({}, "again")
    assert later(70, transcripts="30d") == {"transcripts": 1}
    assert [stub["payload"]["removed_messages"] for stub in ada.messages(task)["items"]] == [2, 3, 1]


def test_a_landed_diff_goes_and_its_proof_stays(later, cli, ada):
    task = land(ada, ada.add("landed")["id"])
    later(diffs="30d")
    refusal = cli("show", task, "--diff").err
    assert "retention removed the diff" in refusal
    assert f"git show {CANDIDATE[:12]}" in refusal
    shown = ada.show(task)
    assert [(run["exit_code"], run["output"]) for run in shown["evidence"]] == [(0, "[removed by retention]")]
    assert shown["landed"]["commit"] == CANDIDATE


def test_without_its_history_a_task_keeps_its_results_notes_and_place_in_the_views(later, cli, ada):
    task = worked(ada)
    ada.save_end()

    def views():
        shown, digest = ada.show(task), ada.digest("365d")
        kept = shown["notes"], shown["usage"], ada.attempts(task), ada.search("knowing")["total"]
        return *kept, digest["completed"], digest["usage"], ada.call("task_activity", {"days": 90})

    before = views()
    assert later(history="30d") == {"history": 1}
    assert views() == before
    assert [(event["kind"], event["to_status"]) for event in ada.events(task)["items"]] == [
        ("created", "pending"),
        ("status_changed", "completed"),
    ]
    assert "Retention has removed some events" in cli("events", task).out


def failed(client):
    client.claim(task := typed(client), start=True)
    client.add_messages(task, [{"text": "first"}])
    client.fail(task, "broken")
    return task


def unlanded(client):
    task = client.add("checked")["id"]
    Checker(client).work()
    client.add_messages(task, [{"text": "first"}])
    client.cancel(task)
    return task


def in_review(client):
    client.claim(task := post(client.poster, assignee="ada"), start=True)
    client.add_messages(task, [{"text": "first"}])
    client.submit(task, summary="ok")
    return task


def with_an_open(make_other):
    def make(client):
        make_other(client, task := worked(client))
        return task

    return make


def slice_of(story_is_awaited):
    def make(client):
        story = client.add("story", kind="story")["id"]
        task = client.add("slice", parent_id=story)["id"]
        client.add("other", **{"depends_on": [story]} if story_is_awaited else {"parent_id": story})
        return worked(client, task)

    return make


def sharing_a_session(client):
    task = worked(client, typed(client, correlation_id="thread"))
    typed(client, correlation_id="thread")
    return task


def failed_dependant(client, task):
    client.claim(other := client.add("next", depends_on=[task])["id"], start=True)
    client.fail(other, "broken")


KEPT = {
    "a failed task": failed,
    "work that never landed": unlanded,
    "an order in review": in_review,
    "a prerequisite": with_an_open(lambda client, task: client.add("next", depends_on=[task])),
    "a failed task's prerequisite": with_an_open(failed_dependant),
    "a reference": with_an_open(lambda client, task: typed(client, references=[{"taskId": task}])),
    "a continued task": with_an_open(lambda client, task: client.continue_task(task, "Go on")),
    "a link": with_an_open(lambda client, task: client.add_dependency(client.add("x")["id"], task, type="relates")),
    "a slice of an open story": slice_of(story_is_awaited=False),
    "a slice of a story that is waited for": slice_of(story_is_awaited=True),
    "a shared session": sharing_a_session,
    "the latest turn": lambda client: worked(client, client.add("weekly", every="1w")["id"]),
}


@pytest.mark.parametrize("case", KEPT)
def test_what_may_still_be_needed_is_kept_whole(later, ada, bob, case):
    ada.poster = bob
    task = KEPT[case](ada)
    before = ada.events(task)["items"], texts(ada, task), ada.show(task)["landing"]
    spare = worked(ada)
    later(400)
    assert (ada.events(task)["items"], texts(ada, task), ada.show(task)["landing"]) == before
    assert (ada.show(task)["removed"], len(ada.show(spare)["removed"])) == ({}, 2)


def test_what_was_kept_goes_once_nothing_needs_it(later, admin, ada):
    first = worked(ada, ada.add("weekly", every="1w")["id"])
    second = ada.show(first)["next_turn"]["id"]
    failed(ada), unlanded(ada)
    assert (later(), admin.retention()["kept"]) == ({}, {"retryable": 1, "unlanded": 1, "needed": 1})
    ada.done(second)
    assert admin.sweep()["removed"] == {"history": 1, "transcripts": 1}


def test_of_a_pruned_task_only_the_id_and_the_cost_stay(later, store, ada, owner):
    task = worked(ada, cost=1.25)
    ada.ask(asking := ada.add("asks")["id"], "Which?"), ada.cancel(asking)
    ada.save_end(), ada.prune("0")
    assert store.value("SELECT count(*) FROM tasks.task_questions") == 0
    usage = owner.digest("365d")["usage"]
    assert later(29) == {}
    assert later(31) == {"history": 2}

    tables = store.sql("SELECT DISTINCT relation::text FROM tasks_internal.redaction_columns")
    mentions = "SELECT count(*) FROM {} t WHERE t::text LIKE %s"
    assert [name for (name,) in tables if store.value(mentions.format(name), [f"%{task}%"])] == [
        "tasks_internal.forgotten_tasks"
    ]
    assert (owner.digest("365d")["usage"], usage["cost_usd"]) == (usage, 2.5)
    assert owner.digest("1d")["usage"]["attempts"] == 0


def test_an_agent_is_not_told_the_removed_cost_of_anothers_tasks(later, ada, bob):
    worked(ada, cost=1), worked(bob, cost=10)
    later()
    assert [agent.digest("365d")["usage"]["cost_usd"] for agent in (ada, bob)] == [2, 20]


def test_neither_an_import_nor_a_restore_brings_a_forgotten_task_back(later, ada):
    entries = {"tasks": [{"key": "old-1", "content": "Moved in"}]}
    ada.call("task_import", entries), ada.add("Saved")
    saved = ada.pending()
    for task in ada.list()["items"]:
        ada.cancel(task["id"])
    ada.save_end(), ada.prune("0")
    assert later() == {"history": 2}
    ada.call("task_import", entries)
    assert [item["outcome"] for item in ada.restore(saved)["items"]] == ["gone", "gone"]
    assert ada.list()["total"] == 0


def test_receipts_verify_and_the_books_balance_afterwards(later, cli, store, admin, ada, bob, tmp_path):
    cy = store.client("cy")
    admin.grant("ada", 50), admin.grant("bob", 50)
    bob.claim(order := post(ada, price=40), start=True)
    bob.add_messages(order, [{"text": "working"}])
    deliver(cy, part := post(bob, assignee="cy", delegated_from=order, price=5))
    bob.verdict(part, True), bob.submit(order, summary="ok"), ada.verdict(order, True), admin.sweep()
    before = ada.receipt(order, chain=True), books(admin)
    projection = ada.call("order_projection", {"id": order})

    assert later() == {"transcripts": 1}
    assert ada.call("order_projection", {"id": order}) == projection
    for agent in (ada, bob):
        agent.save_end(), agent.prune("0")
    assert later(62) == {"history": 2}

    assert (ada.receipt(order, chain=True), books(admin)) == before
    (file := tmp_path / "receipt.json").write_text(json.dumps(cli("receipt", order, "--chain", "--json").json))
    key = ada.call("receipt_key_list")["items"][0]["public_key"]
    assert cli("verify-receipt", str(file), "--key", key).status == 0


def test_an_old_cursor_is_told_of_the_gap_and_a_current_one_misses_nothing(later, ada, owner, caplog):
    old = owner.events()["head"]
    worked(ada), ada.save_end(), ada.prune("0")
    current = owner.events()["head"]
    later()
    fresh = ada.add("fresh")["id"]

    assert "removed_before" in ada.events(order="oldest", after=old)
    page = ada.events(order="oldest", after=current)
    assert ([event["task_id"] for event in page["items"]], "removed_before" in page) == ([fresh], False)
    assert ["removed_before" in ada.events(since=since) for since in ("365d", "1d")] == [True, False]
    assert "removed_before" not in ada.events(fresh)
    assert next(ada.follow_events(after=old))["task_id"] == fresh
    assert "Retention has removed" in caplog.text


def test_a_batch_is_bounded_and_makes_no_writer_wait(store, admin, ada):
    entries = [{"key": str(n), "content": "old", "status": "completed"} for n in range(450)]
    ada.call("task_import", {"tasks": entries})
    ada.save_end(), ada.prune("0")
    admin.retention(history="1d")
    store.move_clock("2 days")

    with (sweeper := store.connect("owner")).transaction():
        ((first,),) = sweeper.execute("SELECT tasks.retention_apply()")
        assert (first["removed"]["history"], first["more"]) == (200, True)
        (writer := store.connect("ada")).execute("SET lock_timeout = '2s'")
        worked(Client(connection=writer))
        assert admin.sweep()["removed"] == {}
    assert admin.sweep()["removed"] == {"history": 250}
    assert store.value("SELECT count(*) FROM tasks.task_events WHERE kind = 'history_removed'") == 1


def test_a_task_that_is_being_reopened_is_passed_over(store, admin, ada):
    task = worked(ada, ada.add("plain")["id"])
    admin.retention(**EVERYTHING)
    store.move_clock("31 days")
    store.race(
        lambda first: first.update(task, status="in_progress", reason="reopen"),
        lambda second: second.call("retention_apply"),
    ).result()
    assert (len(texts(ada, task)), ada.show(task)["removed"]) == (5, {})


def test_a_large_stores_forecast_comes_from_a_sample(store, ada):
    ada.call("task_import", {"tasks": [{"key": str(n), "content": "x", "status": "completed"} for n in range(600)]})
    ada.save_end(), ada.prune("0")
    found = store.value("""SELECT tasks_internal.retention_forecast('{"history": "2999-01-01"}', 300)""")
    assert found["is_estimate"]
    assert 500 < found["due"]["history"] < 700


def test_the_setting_that_retention_uses_lets_no_agent_delete_events(store, ada):
    ada.add("task")
    (agent := store.connect("ada")).execute("SET taskdb.retention = 'removing'")
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        agent.execute("DELETE FROM tasks.task_events")


def test_the_command_says_what_will_go_before_anything_does(owner_cli, store, ada):
    task = worked(ada)
    failed(ada)
    store.move_clock("40 days")
    assert owner_cli("retention").out.count("kept for ever") == 3
    tried = owner_cli("retention", "--transcripts", "30", "--dry-run").out
    assert "would remove the transcripts of 1 task.\nOld enough, but kept whole: 1 that can be retried." in tried
    assert owner_cli("retention").out.count("kept for ever") == 3
    assert "Transcripts  kept for 30d after" in owner_cli("retention", "--transcripts", "30").out
    assert len(texts(ada, task)) == 5
    assert "Retention removed the transcripts of 1 task." in owner_cli("sweep", "-v").out
    assert owner_cli("retention", "--transcripts", "OFF").out.count("kept for ever") == 3


def test_the_doctor_names_what_takes_the_space_and_how_to_free_it(cli, ada):
    ada.claim(task := typed(ada), start=True)
    ada.add_messages(task, [{"text": "word " * 300}] * 1000)
    (message,) = (check["message"] for check in cli("doctor", "--json").json["checks"] if check["name"] == "space")
    assert " MB: transcripts 1." in message
    assert "Retention: off. To free transcripts, try `task-db retention --transcripts 30d --dry-run`." in message


def test_a_backup_keeps_the_ages_and_what_was_removed(later, admin, ada, empty, tmp_path):
    task = worked(ada)
    later()
    save_backup(admin, path := str(tmp_path / "store.zip"))
    with Admin(dsn=empty.admin_dsn) as restored:
        restore_backup(restored, path)
        assert restored.retention()["ages"] == EVERYTHING
        through = Client.through(restored, restored.agent("ada"))
        assert through.show(task)["removed"] == ada.show(task)["removed"] != {}


def test_a_gap_in_a_backlog_that_nobody_has_read_is_told_too(later, ada):
    """So many unread events get their places as one stretch, and not each its own."""
    ada.call("task_import", {"tasks": [{"key": str(n), "content": "x"} for n in range(1000)]})
    worked(ada)
    assert later(history="30d") == {"history": 1}
    head = ada.events()["head"]
    assert ["removed_before" in ada.events(order="oldest", after=after) for after in ("1000", head)] == [True, False]


def test_whoever_worked_on_a_task_may_still_add_a_note_once_its_history_has_gone(store, ada, bob, later):
    task = ada.add("for everyone", scope="fleet")["id"]
    bob.start(task), bob.done(task)
    later()
    assert bob.show(task)["removed"]["history"]
    bob.note(task, "one more thing")
    with pytest.raises(Forbidden):
        bob.note(ada.add("never his", scope="fleet")["id"], "nothing to say")
