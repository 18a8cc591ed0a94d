"""Growth with history: events, notes and messages, the caller's own and those that are hidden from it."""

from collections.abc import Callable
from typing import Any

from growth.cases import Case, Growth, Store

# Each statement gives the copies of a task what the functions gave the task itself.
_COPY_HISTORY = (
    """INSERT INTO tasks.task_events (task_id, kind, actor, from_status, to_status, attempt, created_at)
    SELECT copy, kind, actor, from_status, to_status, attempt, now()
    FROM tasks.task_events, unnest(%s::uuid[]) copy WHERE task_id = %s ORDER BY copy, id""",
    """INSERT INTO tasks.task_attempts SELECT copied.* FROM tasks.task_attempts a, unnest(%s::uuid[]) copy,
        jsonb_populate_record(a, jsonb_build_object('task_id', copy)) copied WHERE a.task_id = %s""",
    """INSERT INTO tasks_internal.search_documents (task_id, note_id, document)
    SELECT copy, note_id, document FROM tasks_internal.search_documents, unnest(%s::uuid[]) copy WHERE task_id = %s""",
)
_HIDDEN_RUNS = """
INSERT INTO tasks.model_runs (id, task, agent, model, status, started_at)
SELECT gen_random_uuid(), 'label', 'bob', 'm', 'completed', now() FROM generate_series(1, %s::integer)"""
_HIDDEN_FACTS = """
DO $$ BEGIN IF to_regclass('tasks.facts') IS NOT NULL THEN
    INSERT INTO tasks.facts (id, repo, text, author, viewers, held, created_at)
    SELECT gen_random_uuid(), 'site-' || arrival / 1000, 'The health check is slow', 'bob', 'bob', false, now()
    FROM tasks.tasks WHERE arrival % 10 = 0;
END IF; END $$"""
_NUMBER_EVENTS = "UPDATE tasks.task_events SET position = id"

_NOTES = (
    """INSERT INTO tasks.task_notes (task_id, author, text, created_at)
    SELECT %s, 'ada', 'Tried again with seed ' || n, now() FROM generate_series(1, %s::integer) n""",
    """INSERT INTO tasks.task_events (task_id, kind, actor, created_at)
    SELECT %s, 'noted', 'ada', now() FROM generate_series(1, %s::integer)""",
)
_ATTEMPTS = (
    """INSERT INTO tasks.task_attempts
        (task_id, number, profile, status, claimed_at, started_at, ended_at, error_code, runtime, usage)
    SELECT %s, n, 'ada', 'released', now(), now(), now(), 'released', '{"agent": "claude"}', '{"cost_usd": 0.01}'
    FROM generate_series(1, %s::integer) n""",
    "UPDATE tasks.tasks SET attempt = total FROM (SELECT %s::uuid, %s) given (task, total) WHERE id = task",
)
_MESSAGES = """
INSERT INTO tasks.task_messages
SELECT %(task)s, n, 1 + (n - 1) / %(each)s, 'info', '{"text": "Running the tests"}', now()
FROM generate_series(1, 3 * %(each)s) n"""
_QUESTIONS = """
INSERT INTO tasks.task_questions (task_id, asked_by, question, options, asked_at, answer, answered_at)
SELECT %s, 'ada', 'Which table?', '{}', now(), 'users', now() FROM generate_series(1, %s::integer)"""
_ARTIFACTS = """
INSERT INTO tasks.task_artifacts SELECT copy.* FROM tasks.task_artifacts a, generate_series(2, %s::integer) n,
    jsonb_populate_record(a, jsonb_build_object('title', n, 'created_at', a.created_at + n * interval '1 ms')) copy"""


def add_with_history(store: Store, count: int, agent: str, **fields: Any) -> None:
    first, *copies = store.add(count, agent, **fields)
    for statement in _COPY_HISTORY:
        store.sql(statement, copies, first)


def ten_tasks(store: Store) -> str:
    tasks = [store.call("task_upsert", content=f"Mend the health page {n}", tags=["web"])["id"] for n in range(10)]
    for status in ("in_progress", "completed"):
        store.call("task_update", ids=tasks[:3], status=status)
    return str(tasks[-1])


def beside_an_import(store: Store, size: int) -> str:
    """Ada has ten tasks. Bob's come after them, and nobody has read their events yet."""
    task = ten_tasks(store)
    add_with_history(store, size, "bob", content="Fix the health check of the gateway", tags=["web"])
    return task


def beside_a_busy_agent(store: Store, size: int) -> str:
    task = beside_an_import(store, size // 2)
    add_with_history(store, size // 2, "bob", status="in_progress")
    store.sql(
        "WITH ended AS (UPDATE tasks.tasks SET status = 'completed', finished_at = now(), holder = NULL"
        "    WHERE holder = 'bob' RETURNING id)"
        "INSERT INTO tasks.task_events (task_id, kind, actor, from_status, to_status, attempt, created_at)"
        "SELECT id, 'status_changed', 'bob', 'in_progress', 'completed', 1, now() FROM ended"
    )
    store.sql(_HIDDEN_RUNS, size)
    store.sql(_HIDDEN_FACTS)
    store.sql(_NUMBER_EVENTS)
    return task


def long_histories(store: Store, size: int) -> dict[str, str]:
    """A task for each thing that can pile up on one."""
    tasks = dict(zip(("notes", "attempts", "messages", "questions", "artifacts"), store.add(5), strict=True))
    for statement in _NOTES:
        store.sql(statement, tasks["notes"], size)
    for statement in _ATTEMPTS:
        store.sql(statement, tasks["attempts"], size)
        store.sql(statement, tasks["messages"], 3)
    store.connection(None).execute(_MESSAGES, {"task": tasks["messages"], "each": size})
    store.sql(_QUESTIONS, tasks["questions"], size)
    store.call("task_claim", id=tasks["artifacts"])
    store.call("artifact_upload", id=tasks["artifacts"], title="log", content_base64="b2s=")
    store.sql(_ARTIFACTS, size)
    store.sql(_NUMBER_EVENTS)
    return tasks


def calling(function: str, agent: str = "ada", /, **args: Any) -> Callable[[Store, Any], object]:
    return lambda store, _: store.call(function, agent, **args)


def hidden(name: str, function: str, is_released: bool = True, **args: Any) -> Case:
    call = calling(function, **args)
    return Case(f"{name}, beside hidden tasks", Growth.FLAT, 2000, beside_a_busy_agent, call, is_released=is_released)


def piled(name: str, pile: str, function: str, growth: Growth = Growth.FLAT, **args: Any) -> Case:
    def call(store: Store, tasks: dict[str, str]) -> object:
        return store.call(function, id=tasks[pile], **args)

    return Case(f"{name}, with many {pile}", growth, 1000, long_histories, call)


CASES = [
    Case("first events after another's import", Growth.FLAT, 2000, beside_an_import, calling("event_list")),
    Case(
        "first events after one's own import",
        Growth.FLAT,
        2000,
        beside_an_import,
        calling("event_list", "bob", count=False),
        agent="bob",
    ),
    hidden("events", "event_list"),
    hidden("events --since", "event_list", is_released=False, since="2020-01-01T00:00Z", order="oldest"),
    hidden("events from a cursor", "event_list", order="oldest", after="5", limit=500, count=False),
    hidden("activity", "task_activity"),
    hidden("search for a common word", "task_search", query="health"),
    hidden("search for a hidden word", "task_search", query="gateway"),
    hidden("list --tag", "task_list", tags=["web"]),
    hidden("board", "task_board", recent=True),
    hidden("digest", "task_digest", is_released=False),
    hidden("workload", "task_workload", is_released=False),
    hidden("facts", "fact_list", is_released=False),
    piled("show", "notes", "task_show"),
    piled("events ID", "notes", "event_list"),
    piled("claim", "notes", "task_claim"),
    piled("note", "notes", "task_note", text="One more"),
    piled("one attempt's messages", "messages", "message_list", attempt=2),
    piled("its last messages", "messages", "message_list", attempt=1, last=True),
    piled("message", "messages", "message_add", messages=[{"text": "One more"}]),
    # It adds up what every attempt cost.
    piled("show", "attempts", "task_show", Growth.LINEAR),
    # A write that doesn't name its attempt looks for an earlier one that timed out.
    piled("message", "attempts", "message_add", Growth.LINEAR, messages=[{"text": "One more"}]),
    piled("show", "questions", "task_show"),
    piled("artifacts", "artifacts", "artifact_list"),
]
