"""What a second profile can do with a bare SQL connection."""

import json

import psycopg
import pytest

from taskdb import Client, Forbidden, Invalid, NotFound
from tests.support.store import contents, task_in

MISSING = "00000000-0000-4000-8000-000000000000"
TABLES = ["tasks", "task_archive", "task_events", "task_notes", "task_dependencies"]


@pytest.fixture
def secret(ada):
    """One of ada's tasks, with a row of hers in every table."""
    archived = task_in(ada, "completed", "secret archived", correlation_id="c-old")
    ada.save_end()
    task = ada.add("secret plan", kind="story", tags=["hush"], correlation_id="c-1", depends_on=[archived])["id"]
    ada.note(task, "secret note")
    return task


@pytest.fixture
def raw(store):
    return store.connect("bob")


def test_another_profile_reads_nothing(store, raw, bob, secret):
    for table in TABLES:
        count = f"SELECT count(*) FROM tasks.{table}"
        assert raw.execute(count).fetchone() == (0,), table
        assert store.connect("ada").execute(count).fetchone() == store.sql(count)[0] != (0,), table
    pages = [bob.list(), bob.list(archived=True), bob.list(tags=["hush"]), bob.ready(), bob.events()]
    pages += [bob.search("secret"), bob.search("ecret pl"), bob.brief()["ready"]]
    assert [(page["items"], page["total"]) for page in pages] == [([], 0)] * len(pages)
    assert (bob.pending(), bob.save_end()["remaining"], bob.prune("0d")["kept"]) == ([], 0, 0)


def test_no_profile_writes_a_table_directly(store, secret):
    for connection in map(store.connect, ("ada", "bob", "owner")):
        for table, column in zip([*TABLES, "schema_version"], ["id", "id", *["task_id"] * 3, "name"], strict=True):
            for statement in (
                f"INSERT INTO tasks.{table} DEFAULT VALUES",
                f"UPDATE tasks.{table} SET {column} = {column}",
                f"DELETE FROM tasks.{table}",
                f"TRUNCATE tasks.{table}",
            ):
                with pytest.raises(psycopg.errors.InsufficientPrivilege):
                    connection.execute(statement)


def test_no_profile_forges_an_event_or_reaches_the_helpers(store, raw, secret):
    prefix = store.value("SELECT role_prefix FROM tasks_internal.store")
    for statement in (
        f"SELECT tasks.task_log_event(NULL, '{secret}', 'created')",
        f"INSERT INTO tasks.task_events (task_id, kind, actor, created_at) VALUES ('{secret}', 'x', 'ada', now())",
        f"SELECT tasks_internal.caller_sees('{secret}', '{{ada}}')",
        "SELECT * FROM tasks_internal.search_documents",
        "UPDATE tasks_internal.profiles SET is_orchestrator = true",
        "CREATE FUNCTION tasks.task_list(text) RETURNS text RETURN 'mine'",
        *(f"SET ROLE {prefix}{role}" for role in ("p_ada", "p_owner", "api", "schema")),
    ):
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            raw.execute(statement)


def test_history_is_append_only_even_for_the_schemas_owner(store, secret):
    for statement in (
        "UPDATE tasks.task_events SET actor = 'bob'",
        "DELETE FROM tasks.task_events",
        "UPDATE tasks.task_notes SET text = ''",
        "TRUNCATE tasks.task_notes",
    ):
        with pytest.raises(psycopg.Error, match="append-only"):
            store.sql(statement)


def test_a_hidden_task_answers_exactly_like_a_missing_one(store, bob, secret):
    own = bob.add("his own")["id"]
    probes = [
        bob.show,
        bob.events,
        bob.start,
        bob.switch,
        lambda task: bob.note(task, "hello"),
        lambda task: bob.add("slice", parent_id=task),
        lambda task: bob.add("after", depends_on=[task]),
        lambda task: bob.list(parent_id=task),
        lambda task: bob.add_dependency(own, task),
        lambda task: bob.add_dependency(task, own),
        lambda task: bob.remove_dependency(own, task),
        lambda task: bob.call("task_upsert", {"id": task, "content": "mine now"}),
    ]
    before = store.snapshot()
    for probe in probes:
        answers = []
        for task in (secret, MISSING):
            with pytest.raises(NotFound) as refusal:
                probe(task)
            answers.append(str(refusal.value).replace(task, "ID"))
        assert answers[0] == answers[1]
    with pytest.raises(NotFound):
        bob.update_many(by_correlation="c-1", status="done")
    assert store.snapshot() == before


def test_restore_neither_reveals_nor_touches_a_hidden_task(ada, bob, secret):
    before = ada.show(secret)
    result = bob.restore([{"id": task, "content": "guess", "status": "completed"} for task in (secret, MISSING)])
    assert [entry["outcome"] for entry in result["items"]] == ["created", "created"]
    assert not {secret, MISSING} & {entry["id"] for entry in result["items"]}
    assert ada.show(secret) == before


def test_a_failing_expression_leaks_no_hidden_row(raw, secret):
    assert raw.execute("SELECT count(*) FROM tasks.tasks WHERE content::int = 1").fetchone() == (0,)


def test_a_role_that_is_no_profile_sees_and_does_nothing(store, raw, ada):
    ada.add("for everyone", scope="fleet")
    assert raw.execute("SELECT count(*) FROM tasks.tasks").fetchone() == (1,)
    raw.execute(f"SET ROLE {store.value('SELECT role_prefix FROM tasks_internal.store')}agent")
    assert raw.execute("SELECT count(*) FROM tasks.tasks").fetchone() == (0,)
    # The functions' own policies count on this refusal.
    for (function,) in store.sql(
        "SELECT proname FROM pg_proc WHERE pronamespace = 'tasks'::regnamespace AND prosecdef"
    ):
        with pytest.raises(Forbidden):
            Client(connection=raw).call(function)


def test_row_security_binds_the_public_functions_too(store, raw, secret):
    api = store.value("SELECT role_prefix || 'api' FROM tasks_internal.store")
    store.sql(
        "CREATE FUNCTION tasks.careless() RETURNS bigint SECURITY DEFINER RETURN (SELECT count(*) FROM tasks.tasks);"
        f"GRANT CREATE ON SCHEMA tasks TO {api}; ALTER FUNCTION tasks.careless OWNER TO {api}"
    )
    assert raw.execute("SELECT tasks.careless()").fetchone() == (0,)


def test_a_callers_settings_dont_bend_the_rules(store):
    raw = store.connect("ada")
    raw.execute("SET standard_conforming_strings = off; SET timezone = 'Pacific/Honolulu'; SET datestyle = 'SQL, DMY'")
    ada = Client(connection=raw)
    with pytest.raises(Invalid, match="IP address"):
        ada.add("ping 10.0.0.1", scope="fleet")
    assert ada.add("task", due="2027-01-31")["due"] == "2027-01-31"


@pytest.mark.parametrize("transport", ["psql", "psycopg"])
def test_another_profiles_dsn_is_refused(store, transport):
    with Client("ada", dsn=store.dsn("bob"), transport=transport) as client:
        with pytest.raises(Forbidden, match="belongs to the agent bob"):
            client.add("task")
    with Client("ada", dsn=store.admin_dsn, transport=transport) as client:
        with pytest.raises(Forbidden, match="not an agent"):
            client.add("task")
    assert store.value("SELECT count(*) FROM tasks.tasks") == 0


def test_the_owner_sees_and_edits_everything(store, bob, secret):
    bob.add("his")
    owner = store.client("owner")
    assert sorted(contents(owner.list())) == ["his", "secret plan"]
    assert owner.cancel(secret)["status"] == "cancelled"


def test_history_follows_a_change_of_assignee(store, ada, bob, raw):
    task = ada.add("for bob", assignee="bob")["id"]
    ada.note(task, "read this")
    assert "read this" in json.dumps(bob.show(task))
    ada.update(task, assignee=None)
    for table in TABLES:
        assert raw.execute(f"SELECT count(*) FROM tasks.{table}").fetchone() == (0,)
