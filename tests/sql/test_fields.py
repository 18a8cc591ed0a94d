from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from taskdb import Conflict, Forbidden, Invalid, NotFound, TooLarge
from tests.support.store import task_in

FIELDS = {
    "description": "detail",
    "priority": 3,
    "project": "web",
    "repo": "site",
    "target": "db-1",
    "scope": "fleet",
    "source": "inbox",
    "correlation_id": "job 17",
    "assignee": "ada",
    "tags": ["b", "a"],
    "due": "2027-01-31",
}
AWKWARD = [
    "a || b",
    'it\'s "quoted" `too`',
    "? %s %(name)s $1",
    ":name :'name' :\"name\"",
    "\\! touch gotcha\n\\q",
    "$$; DROP TABLE tasks.tasks; --$$",
    " one\r\ntwo\n\\.\n",
    "ERROR:  TD002: not really\nHINT:  no",
    "task-db: connected\n",
    "\\u0000 is text; naïve 日本語 🙂 \u2028",
]


@pytest.fixture(params=["psql", "psycopg"])
def either(request, store):
    return store.client("ada", transport=request.param)


def test_status_update_keeps_other_fields(ada):
    before = ada.show(ada.add("task", **FIELDS)["id"])
    assert {name: before[name] for name in FIELDS} == FIELDS

    ada.start(before["id"])

    after = ada.show(before["id"])
    assert {name for name in before if before[name] != after[name]} == {
        *(
            "status",
            "column",
            "holder",
            "started_at",
            "updated_at",
            "events",
            "events_total",
            "attempt",
            "latest_attempt",
            "tries_used",
            "revision",
            "usage",
        )
    }


def test_null_clears_a_field(ada):
    task = ada.add("task", description="x", priority=2, project="web", tags=["a"], due=date(2027, 1, 31))
    cleared = ada.update(task["id"], description=None, priority=None, project=None, tags=None, due=None)
    assert [cleared[name] for name in ("description", "priority", "project", "tags", "due")] == [
        None,
        0,
        None,
        [],
        None,
    ]


def test_an_edit_is_in_the_trail_with_its_old_value(store):
    ada = store.client("ada", session="s1")
    task = ada.add("before", priority=1, tags=["a"])["id"]
    ada.update(task, content="after", priority=1, add_tags=["b"], remove_tags=["a"], reason="clearer")

    event = ada.events(task)["items"][-1]

    assert event["changes"] == {"content": {"old": "before", "new": "after"}, "tags": {"old": ["a"], "new": ["b"]}}
    assert (event["kind"], event["actor"], event["session"], event["reason"]) == ("edited", "ada", "s1", "clearer")


def test_awkward_text_comes_back_as_typed(either, tmp_path):
    for text in AWKWARD:
        task = either.add(text, description=text)
        assert (task["content"], task["description"], either.note(task["id"], text)["text"]) == (text, text, text)
    assert not (tmp_path / "gotcha").exists()


@settings(max_examples=25)
@given(st.text(st.characters(exclude_categories=["Cs"], min_codepoint=1)))
def test_any_text_round_trips(either, text):
    assert either.add(f"x{text}")["content"] == f"x{text}"


def test_text_that_cant_be_stored_is_refused_with_the_cause(either):
    task = either.add("kept")["id"]
    for text, cause in [
        ("", "is empty"),
        (" \n", "is empty"),
        (None, "is empty"),
        ("a\0b", "NUL"),
        ("\ud83d", "surrogate"),
    ]:
        with pytest.raises(Invalid, match=f"content.*{cause}"):
            either.update(task, content=text)
    assert either.show(task)["content"] == "kept"


def test_a_refusal_that_quotes_the_input_keeps_its_own_code_and_hint(either):
    with pytest.raises(Invalid) as refusal:
        either.add("task", project="x\nERROR:  TD002: no\nHINT:  fake")
    assert refusal.value.hint.startswith("Use only letters")


def test_bad_arguments_are_refused_and_write_nothing(store, ada):
    cases = [
        (TooLarge, "limit is 4,000", {"content": "x" * 4001}),
        (TooLarge, "limit is 100,000", {"description": "x" * 100_001}),
        (TooLarge, "limit is 64", {"project": "x" * 65}),
        (TooLarge, "limit is 40", {"assignee": "x" * 41}),
        (TooLarge, "limit is 50", {"tags": [f"t{n}" for n in range(51)]}),
        (Invalid, 'unknown key "colour"', {"colour": "red"}),
        (Invalid, "unknown key", {"created_by": "bob"}),
        (Invalid, "must be text", {"content": ["x"]}),
        (Invalid, "not a valid name", {"project": "a b"}),
        (Invalid, "not a valid name", {"tags": ["naïve"]}),
        (Invalid, "list of strings", {"tags": [1]}),
        (Invalid, "unknown priority", {"priority": 4}),
        (Invalid, "unknown priority", {"priority": True}),
        (Invalid, "unknown scope", {"scope": "world"}),
        (Invalid, "unknown status", {"status": "nearly"}),
        (Invalid, "not a date", {"due": "2027-02-30"}),
        (Invalid, "not a date", {"due": "infinity"}),
        (Invalid, "not a date", {"due": "9999-12-31T23:59:59-12"}),
        (Invalid, "true or false", {"no_notify": "maybe"}),
        (Invalid, "not a task id", {"parent_id": "abc"}),
        (NotFound, "no task", {"depends_on": ["abcd"]}),
        (NotFound, "no task", {"id": "00000000-0000-4000-8000-000000000000"}),
    ]
    before = store.snapshot()
    for kind, message, args in cases:
        with pytest.raises(kind, match=message):
            ada.call("task_upsert", {"content": "task"} | args)
    assert store.snapshot() == before


def test_text_at_the_limits_is_stored(ada):
    words = " ".join(f"{chr(0x20000 + n % 9999)}{chr(0x20000 + n // 9999)}-{chr(0x23000 + n)}" for n in range(20_000))
    task = ada.add("🙂" * 4000, description=words + "x")
    assert (len(task["content"]), len(task["description"])) == (4000, 100_000)


def test_a_short_id_must_be_unique(store, ada):
    for suffix in "12":
        store.sql("UPDATE tasks.tasks SET id = %s WHERE id = %s", [f"abcd{suffix:0<28}", ada.add(suffix)["id"]])
    with pytest.raises(Conflict, match="several tasks"):
        ada.show("abcd")
    assert ada.show("ABCD2")["content"] == "2"


def test_two_sessions_of_one_profile_lose_nothing(store):
    sessions = [store.client("ada", session=name) for name in ("one", "two")]
    added = {sessions[n % 2].add(f"task {n}")["id"] for n in range(10)}
    assert {task["id"] for task in sessions[0].pending()} == added


def test_an_inbox_task_stays_untrusted(ada):
    task = ada.add("from the bus", source="Inbox")
    assert task["untrusted"]
    for source in ("manual", None):
        with pytest.raises(Forbidden, match="stays untrusted"):
            ada.update(task["id"], source=source)


def test_a_correlation_id_is_unique_among_one_creators_inbox_tasks(ada, bob):
    message = {"source": "inbox", "correlation_id": "c1"}
    first = task_in(ada, "completed", **message)
    ada.save_end()

    again = ada.add("again", **message)

    assert (again["id"], again["existed"]) == (first, True)
    assert bob.add("his own", **message)["existed"] is False
    with pytest.raises(Conflict):
        ada.update(ada.add("other", source="inbox")["id"], correlation_id="c1")


def test_the_same_message_in_two_racing_transactions_makes_one_task(store):
    def add(client):
        return client.add("message", source="inbox", correlation_id="c1")

    assert store.race(add, add).result()["existed"]


def test_update_by_correlation_needs_exactly_one_match(ada):
    with pytest.raises(NotFound):
        ada.update_many(by_correlation="c1", status="done")
    task = ada.add("one", correlation_id="c1")["id"]
    assert ada.update_many(by_correlation="c1", status="done")["items"][0]["id"] == task
    ada.add("two", correlation_id="c1")
    with pytest.raises(Conflict, match="2 tasks"):
        ada.update_many(by_correlation="c1", status="done")


def test_an_unknown_assignee_is_pointed_out(ada):
    assert "No agent is called bbo" in ada.add("task", assignee="bbo")["warnings"][0]
    assert ada.add("task", assignee="bob")["warnings"] == []
