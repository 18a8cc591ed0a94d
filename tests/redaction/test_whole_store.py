"""After `redact` a dump holds the secret only where the report says so, and the store works as before."""

import json

import psycopg
import pytest

from taskdb.errors import Forbidden
from tests.support import showcase
from tests.support.invariants import broken_rules
from tests.support.leaks import KEY, TOKEN, dump, leak_everywhere, places_with
from tests.support.orders import books, deliver

AWKWARD = "Zq7Xv9\"a'b\\1 %s_$1.*(x[ü🙂Kw2Jm4"
# Runs of letters and digits look the same however they are escaped, and survive as lexemes.
PIECES = {TOKEN: ["Zq7Xv9Kw2Jm4"], AWKWARD: ["Zq7Xv9", "Kw2Jm4"], KEY: ["Zq7Xv9Kw2Jm4", "Yh3Nc6Lp1Bd0", "Tq3Wm8"]}
EVERY_COLUMN = """
SELECT relname || '.' || attname FROM pg_class c JOIN pg_attribute ON attrelid = c.oid
JOIN pg_type t ON t.oid = atttypid
WHERE relkind IN ('r', 'p', 'm') AND relnamespace::regnamespace::text LIKE 'tasks%' AND attnum > 0
    AND (SELECT typcategory FROM pg_type WHERE oid = coalesce(nullif(t.typelem, 0), t.oid)) NOT IN ('B', 'N', 'D', 'T')
"""


def forgotten_columns(store):
    settled = store.sql(
        "SELECT place FROM tasks_internal.redaction_columns WHERE treatment = 'prose' OR length(reason) > 4"
    )
    return {place for (place,) in set(store.sql(EVERY_COLUMN)) - set(settled)}


def places(items):
    return {item["place"]: item["tasks"] for item in items}


def test_every_column_that_can_hold_text_is_rewritten_or_has_a_reason(store):
    assert forgotten_columns(store) == set(), "Give these a rule in 85_redaction/columns.sql."
    unused_rules = store.sql(
        "SELECT table_name, column_name FROM tasks_internal.redaction_rules r WHERE NOT EXISTS (SELECT FROM"
        " tasks_internal.redaction_columns WHERE place LIKE coalesce(r.table_name, '%') || '.' || r.column_name)"
    )
    assert unused_rules == []


def test_a_later_table_is_rewritten_unasked_and_what_cant_be_is_noticed(store, owner):
    prefix = store.value("SELECT role_prefix FROM tasks_internal.store")
    store.sql(
        "CREATE TABLE tasks.later (a text, b text[], c jsonb, d json, e varchar(40), raw bytea, words tsvector);"
        f"ALTER TABLE tasks.later OWNER TO {prefix}schema"
    )
    quoted = json.dumps(TOKEN)
    store.sql(
        "INSERT INTO tasks.later VALUES (%s, %s, %s, %s, %s, %s)",
        [TOKEN, [TOKEN], quoted, quoted, TOKEN, TOKEN.encode()],
    )
    assert forgotten_columns(store) == {"later.raw", "later.words"}
    assert places(owner.redact(TOKEN)["kept"]) == {"later.raw": []}
    marker = "[redacted]"
    assert store.sql("SELECT a, b, c, d, e FROM tasks.later") == [(marker, [marker], marker, marker, marker)]


@pytest.mark.parametrize("secret", PIECES, ids=["token", "awkward", "key"])
def test_a_dump_has_the_secret_only_where_the_report_says(secret, store, admin, ada, bob, owner):
    ids = leak_everywhere(secret, admin, ada, bob, owner)
    before = places_with(PIECES[secret], dump(store))
    assert len(before) >= 45
    assert {"blobs.bytes", "search_documents.document", "outbox.alert", "task_archive.content"} <= before

    report = owner.redact(secret)

    kept = {"receipts.body": [ids["accepted"]], "task_orders.terms": sorted([ids["accepted"], ids["open_order"]])}
    assert places(report["kept"]) == kept
    assert places_with(PIECES[secret], dump(store)) == kept.keys()
    # The index and a task's lane are derived from what is reported.
    assert before - kept.keys() - {"search_documents.document", "tasks.lane"} <= places(report["replaced"]).keys()
    assert places(report["out_of_reach"])["git"] == [ids["landed"]]
    assert places(report["out_of_reach"])["hashes"] == sorted([ids["typed"], ids["waiting"], ids["landed"]])
    assert places_with(PIECES[secret], json.dumps(report)) == set()
    again = owner.redact(secret)
    assert (again["rows"], again["kept"]) == (0, report["kept"])


def test_receipts_orders_typed_tasks_and_files_work_afterwards(store, admin, ada, bob, owner, owner_cli, tmp_path):
    key = admin.rotate_receipt_key()["public_key"]
    ids = leak_everywhere(TOKEN, admin, ada, bob, owner)
    receipt, money = ada.receipt(ids["accepted"]), books(admin)
    owner.redact(TOKEN)

    assert (ada.receipt(ids["accepted"]), books(admin)) == (receipt, money)
    deliver(bob, ids["open_order"]), ada.verdict(ids["open_order"], True), admin.sweep()
    for order in (ids["accepted"], ids["open_order"]):
        (tmp_path / "receipt.json").write_text(json.dumps(ada.receipt(order)))
        assert owner_cli("verify-receipt", "receipt.json", "--key", key).status == 0

    claim = ada.claim(ids["waiting"], start=True)
    assert claim["input"]["key"] == "[redacted]"
    assert ada.download_artifact(claim["id"], claim["references"][0]["artifact"]["cid"]) == b"use [redacted] here"
    assert ada.submit(claim["id"], {"done": True})["status"] == "completed"
    binary = ada.artifacts(ids["typed"], attempt=2)["items"][0]
    assert ada.download_artifact(ids["typed"], binary["cid"]) == b"\xff\0" + b"*" * len(TOKEN) + b"\0"

    assert ada.search(TOKEN)["items"] == []
    assert ada.search("redacted")["items"]
    assert showcase.read_back(owner)
    assert broken_rules(store.sql) == {}
    for command in ("export", "events", "digest", "brief"):
        assert owner_cli(command).status == 0


def test_history_is_guarded_again_afterwards(store, ada, owner):
    order = ada.add(TOKEN, review=True, assignee="bob")["id"]
    triggers = "SELECT oid, tgenabled FROM pg_trigger ORDER BY oid"
    before = store.sql(triggers)
    owner.redact(TOKEN)
    assert store.sql(triggers) == before
    with pytest.raises(psycopg.Error, match="append-only"):
        store.sql("UPDATE tasks.task_events SET reason = 'x'")
    with pytest.raises(Forbidden, match="frozen"):
        ada.update(order, content="other")


def test_it_leaves_an_event_on_each_task_and_one_that_only_the_owner_sees(ada, bob, owner):
    task, untouched = ada.add(TOKEN)["id"], ada.add("other")["id"]
    ada.note(task, TOKEN), ada.note(task, f"{TOKEN} twice {TOKEN}")
    report = owner.redact(TOKEN)
    assert report["replaced"] == [
        {"place": "task_notes.text", "rows": 2, "tasks": [task]},
        {"place": "tasks.content", "rows": 1, "tasks": [task]},
    ]

    def seen_by(client):
        return {each["kind"]: each for each in client.events()["items"] if "redacted" in each["kind"]}

    assert seen_by(owner)["store_redacted"]["detail"] == {"places": ["task_notes.text", "tasks.content"], "rows": 3}
    assert [(each["task_id"], each["actor"]) for each in seen_by(ada).values()] == [(task, "owner")]
    assert seen_by(bob) == {}
    assert len(ada.events(untouched)["items"]) == 1


def test_a_dry_run_reports_the_same_and_changes_nothing(store, ada, owner):
    task = ada.add(TOKEN, status="in_progress")["id"]
    ada.add_messages(task, [{"text": TOKEN}]), ada.note(task, TOKEN)
    before = store.snapshot()
    trial = owner.redact(TOKEN, dry_run=True)
    assert store.snapshot() == before
    assert trial["rows"] == 3
    assert trial == owner.redact(TOKEN) | {"dry_run": True}


def test_the_planners_statistics_forget_it_too(store, ada, owner):
    ada.add(TOKEN), ada.add(TOKEN), store.sql("ANALYZE tasks.tasks, tasks_internal.search_documents")
    sampled = "SELECT count(*) FROM pg_stats s WHERE schemaname LIKE 'tasks%' AND s::text ILIKE '%Zq7Xv9%'"
    assert store.value(sampled) == 2
    owner.redact(TOKEN)
    assert store.value(sampled) == 0
