"""A call reads neither the rows that are hidden from it, nor more of a history than it shows."""

import pytest

from taskdb import Client
from tests.support.bulk import insert_tasks
from tests.support.store import contents

FOR_EACH_OF_BOBS = (
    """INSERT INTO tasks.task_events (task_id, kind, actor, from_status, to_status, attempt, created_at)
    SELECT id, 'status_changed', 'bob', 'in_progress', 'completed', 1, now() FROM bobs""",
    """INSERT INTO tasks_internal.search_documents (task_id, note_id, document)
    SELECT id, 0, (SELECT tasks_internal.search_document('health gateway', NULL, '{}')) FROM bobs""",
    """INSERT INTO tasks.facts (id, text, author, viewers, held, created_at)
    SELECT id, 'The health check is slow', 'bob', 'bob', false, now() FROM bobs""",
    """INSERT INTO tasks.model_runs (id, task, agent, model, status, started_at)
    SELECT gen_random_uuid(), 'label', 'bob', 'm', 'completed', now() FROM bobs""",
)


@pytest.fixture
def connection(store):
    return store.connect("ada")


def work_of(connection, function, **args):
    """The rows that the call reads from indexes and from tables. The index of times reports pages, not rows."""
    counted = """
        SELECT sum(pg_stat_get_xact_tuples_returned(oid) + pg_stat_get_xact_tuples_fetched(oid)) FROM pg_class
        WHERE relnamespace IN ('tasks'::regnamespace, 'tasks_internal'::regnamespace)
            AND relname <> 'events_by_time'"""
    with connection.transaction(force_rollback=True):
        before = connection.execute(counted).fetchone()[0]
        Client(connection=connection).call(function, args)
        return connection.execute(counted).fetchone()[0] - before


def add_hidden(store, count):
    insert_tasks(store, count, created_by="'bob'", status="'completed'", finished_at="now()", tags="'{web}'")
    for statement in FOR_EACH_OF_BOBS:
        store.sql(f"WITH bobs AS (SELECT id FROM tasks.tasks ORDER BY arrival DESC LIMIT {count}) {statement}")


@pytest.mark.parametrize("statistics", ["fresh", "from before"])
def test_more_hidden_rows_cost_nothing(store, ada, connection, statistics):
    task = ada.add("Mend the health page", tags=["web"])["id"]
    ada.done(ada.start(ada.add("Done already")["id"])["id"])
    ada.remember("The health page is public")
    store.sql("ANALYZE")
    calls = [
        ("event_list", {"limit": 1}),
        ("event_list", {"since": "2020-01-01T00:00Z", "order": "oldest", "limit": 1}),
        ("event_list", {"order": "oldest", "after": "2"}),
        ("event_list", {"id": task}),
        ("task_search", {"query": "health"}),
        ("task_search", {"query": "gateway"}),
        ("task_list", {"tags": ["web"]}),
        ("run_list", {"agent": "bob"}),
        ("task_background", {"id": task}),
        *((name, {}) for name in ("task_activity", "task_digest", "task_workload", "session_brief", "fact_list")),
    ]
    work = []
    for count in (2000, 4000):
        add_hidden(store, count)
        if statistics == "fresh":
            store.sql("ANALYZE")
        work.append([work_of(connection, function, **args) for function, args in calls])
    assert [(call, few, many) for call, few, many in zip(calls, *work, strict=True) if many > few + 200] == []


def test_an_accounts_history_skips_the_transfers_of_others(store, admin, connection):
    admin.grant("ada", 5, "start")
    store.sql(
        "INSERT INTO tasks.ledger_transfers (kind, debit, credit, amount, created_at)"
        " SELECT 'grant', '@mint', 'bob', 1, now() FROM generate_series(1, 3000); ANALYZE tasks.ledger_transfers"
    )
    connection.execute("SET plan_cache_mode = force_generic_plan")
    assert work_of(connection, "ledger_history") < 100


def test_a_search_finds_the_same_whichever_way_it_reads(store, ada, owner):
    """Ada has too many tasks to read them all at once, and bob's lie between them."""
    entries = [{"key": str(n), "content": f"health {n}", "project": "rare" if n < 3 else None} for n in range(350)]
    ada.call("task_import", {"tasks": entries})
    add_hidden(store, 4500)
    ada.add("health again", project="rare")
    ada.add("gateway of my own")

    assert sorted(contents(ada.search("health", all=True))) == sorted(
        [e["content"] for e in entries] + ["health again"]
    )
    assert contents(ada.search("gateway")) == ["gateway of my own"]
    assert contents(ada.search("health 349")) == ["health 349"]
    rare = ["health 0", "health 1", "health 2", "health again"]
    assert sorted(contents(owner.search("health", project="rare"))) == rare


def test_a_narrow_filter_spares_a_common_word_most_of_its_matches(store, ada):
    ada.add("health", correlation_id="c")
    work = []
    for count in (2000, 4000):
        add_hidden(store, count)
        store.sql("TRUNCATE tasks.facts; ANALYZE")
        work.append(work_of(store.connect("owner"), "task_search", query="health", correlation_id="c"))
    assert work[1] < work[0] + 200


def test_facts_are_found_by_stem_also_among_many(store, ada, bob):
    bob.remember("Deploying needs a token")
    store.sql(
        "INSERT INTO tasks.facts (id, repo, text, author, viewers, held, created_at)"
        " SELECT gen_random_uuid(), 'site', 'Fact ' || n, 'ada', 'ada', false, now() FROM generate_series(1, 300) n"
    )
    ada.remember("Deploys run at night")
    assert [fact["text"] for fact in ada.search("deploying")["facts"]] == ["Deploys run at night"]


def test_one_attempts_messages_are_found_without_reading_the_others(ada, connection):
    task = ada.add("long")["id"]
    sizes = {1: 700, 2: 0, 3: 1, 4: 900, 5: 0, 6: 0}
    for attempt in range(1, 6):
        ada.claim(task)
        if sizes[attempt]:
            ada.call("message_add", {"id": task, "messages": [{"text": "x"}] * sizes[attempt]})
        ada.release(task)
    everything = ada.messages(task, all=True)["items"]

    for attempt, size in sizes.items():
        own = [message for message in everything if message["attempt"] == attempt]
        for args, wanted in (
            ({}, own[:50]),
            ({"last": True}, own[-50:]),
            ({"after": "690"}, [message for message in own if message["seq"] > 690][:50]),
            ({"last": True, "before": 720}, [message for message in own if message["seq"] < 720][-50:]),
        ):
            page = ada.call("message_list", {"id": task, "attempt": attempt, **args})
            assert (page["items"], page["total"]) == (wanted, size)
            assert work_of(connection, "message_list", id=task, attempt=attempt, **args) < 600


def test_a_long_history_is_counted_exactly_and_only_its_end_is_read(store, ada, connection):
    task = ada.add("long")["id"]
    for statement in (
        "task_notes (task_id, author, text, created_at) SELECT %s, 'ada', n, now()",
        "task_events (task_id, kind, actor, created_at) SELECT %s, 'noted', 'ada', now()",
        "task_questions (task_id, asked_by, question, options, asked_at, answer, answered_at)"
        " SELECT %s, 'ada', n, '{}', now(), 'yes', now()",
    ):
        store.sql(f"INSERT INTO tasks.{statement} FROM generate_series(1, 1500) n", [task])

    shown = ada.show(task)
    assert (shown["notes_total"], shown["events_total"], shown["questions_total"]) == (1500, 1501, 1500)
    assert [note["text"] for note in shown["notes"]] == [str(n) for n in range(1481, 1501)]
    assert [note["text"] for note in ada.call("task_show", {"id": task, "note": 7})["notes"]] == ["7"]
    assert (len(ada.questions(task)["items"]), ada.questions(task)["total"]) == (1000, 1500)
    assert len(ada.show(task, all=True)["questions"]) == 1500

    # Row security looks up the task for each row that it lets through.
    looked_up = "SELECT pg_stat_get_xact_numscans('tasks.tasks_pkey'::regclass)"
    for function in ("task_show", "task_claim", "event_list"):
        with connection.transaction():
            before = connection.execute(looked_up).fetchone()[0]
            Client(connection=connection).call(function, {"id": task})
            assert 0 < connection.execute(looked_up).fetchone()[0] - before < 200, function
