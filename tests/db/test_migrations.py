import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from taskdb import Admin, Client, Conflict, Forbidden, Unavailable
from taskdb.base import slow_notice
from taskdb.db import driver, migrate
from taskdb.db.dsn import format_dsn
from taskdb.db.migrate import Schema, Script, apply_schema
from tests.support.commands import ROOT
from tests.support.release import COMMIT

CURRENT = Schema.load()
NEXT = CURRENT.version + 1


def with_next(sql, functions=()):
    migrations = CURRENT.migrations | {NEXT: Script(f"v{NEXT:03}__next", sql)}
    return Schema(migrations, [Script("00_next", text) for text in functions] + CURRENT.functions)


def apply(store, schema=CURRENT):
    with driver.connect(store.admin_params) as connection:
        return apply_schema(connection, schema)


def released():
    """Each released version's name, and the checksums of its migration and its functions."""
    lines = (ROOT / "schema" / "checksums.txt").read_text().splitlines()
    return [line.split() for line in lines if not line.startswith("#")]


def broken_promises(schema):
    versions = released()
    on_disk = [[script.name, script.checksum[:16]] for script in schema.migrations.values()]
    problems = [
        f"{name} is released: undo the edit" for name, checksum, _ in versions if [name, checksum] not in on_disk
    ]
    if schema.version == len(versions) and schema.functions_checksum[:16] != versions[-1][2]:
        problems.append(f"the functions (now {schema.functions_checksum[:16]}) are not the release's: add a migration")
    return problems


def test_released_migrations_are_unchanged_and_changed_functions_have_a_new_version():
    assert broken_promises(CURRENT) == []
    assert list(CURRENT.migrations) == list(range(1, NEXT))


def test_an_edit_to_a_released_migration_is_noticed():
    edited = replace(CURRENT.migrations[3], text=CURRENT.migrations[3].text + "\n")
    schema = replace(CURRENT, migrations=CURRENT.migrations | {3: edited})
    assert broken_promises(schema) == ["v003__queue is released: undo the edit"]


def test_changed_functions_without_a_new_migration_are_noticed():
    migrations = {version: CURRENT.migrations[version] for version in range(1, len(released()) + 1)}
    (problem,) = broken_promises(Schema(migrations, [*CURRENT.functions, Script("new", "SELECT 1")]))
    assert problem.endswith("add a migration")


def test_the_latest_release_has_its_lines_in_the_checksums():
    manifests = (ROOT / "tests" / "releases").glob("*/backup/manifest.json")
    assert len(released()) == max(json.loads(path.read_text())["schema_version"] for path in manifests)


def catalogue(store):
    """Every column, index, function, policy and grant, without what differs from store to store."""
    prefix = store.value("SELECT role_prefix FROM tasks_internal.store")
    rows = store.sql(
        "SELECT object, definition FROM tasks_internal.catalogue() WHERE object NOT LIKE 'function %'"
        " UNION ALL SELECT oid::regprocedure::text, pg_get_functiondef(oid) FROM pg_proc"
        " WHERE pronamespace IN ('tasks'::regnamespace, 'tasks_internal'::regnamespace)"
    )
    return {name: definition.replace(prefix, "tdb_") for name, definition in rows}


@pytest.fixture
def released_schema(tmp_path):
    archive = subprocess.run(["git", "-C", ROOT, "archive", COMMIT, "schema"], capture_output=True, check=True).stdout
    subprocess.run(["tar", "-x", "-C", tmp_path], input=archive, check=True)
    return Schema.load(str(tmp_path / "schema"))


def test_an_upgrade_indexes_the_newest_texts_and_the_others_are_found_all_the_same(empty, released_schema):
    apply(empty, released_schema)
    with driver.connect(empty.admin_params) as connection:
        prefix = connection.execute("SELECT role_prefix FROM tasks_internal.store").fetchone()[0]
        connection.execute(f"SET ROLE {prefix}p_owner")
        owner = Client(connection=connection)
        old = {"key": "old", "content": "a title/path", "tags": ["ancient"], "created_at": "2020-01-01T00:00:00Z"}
        fillers = [{"key": str(number), "content": "x"} for number in range(5000)]
        owner.call("task_import", {"tasks": [old | {"notes": [{"text": "Tracing src/app.py"}]}, *fillers]})
        apply(empty)
        assert empty.sql("SELECT count(*), count(unread) FROM tasks_internal.search_documents") == [(5002, 2)]
        for words in ("app.py", "le/pa", "ancient", "trace"):
            assert [task["content"] for task in owner.search(words)["items"]] == ["a title/path"], words


def test_a_released_store_upgrades_to_exactly_the_catalogue_of_a_new_one(store, empty, released_schema):
    release = released_schema
    assert release.functions_checksum[:16] == released()[release.version - 1][2]

    apply(empty, release)
    assert catalogue(empty) != catalogue(store)
    assert apply(empty)["previous_version"] == release.version
    assert catalogue(empty) == catalogue(store)


def test_a_first_install_that_fails_halfway_leaves_nothing(empty):
    memberships = "SELECT count(*) FROM pg_auth_members WHERE member = current_user::regrole"
    before = empty.value(memberships)
    with pytest.raises(Unavailable, match="__next failed: division by zero"):
        apply(empty, with_next("CREATE TABLE tasks.half (); SELECT 1 / 0"))
    assert empty.sql("SELECT nspname FROM pg_namespace WHERE nspname LIKE 'tasks%'") == []
    assert empty.value(memberships) == before
    assert apply(empty)["previous_version"] == 0


def test_an_upgrade_that_fails_halfway_leaves_the_store_as_it_was(store, ada):
    task = ada.add("kept")["id"]
    change = "CREATE TABLE tasks.half (); UPDATE tasks.tasks SET content = 'lost'"
    with pytest.raises(Unavailable, match="00_next failed"):
        apply(store, with_next(change, functions=["CREATE FUNCTION broken("]))
    assert store.value("SELECT to_regclass('tasks.half')") is None
    assert store.value("SELECT max(version) FROM tasks.schema_version") == CURRENT.version
    assert ada.show(task)["content"] == "kept"


def test_racing_runners_apply_each_version_once(empty):
    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(lambda _: apply(empty), range(6)))
    assert sorted(len(result["applied"]) for result in results) == [0] * 5 + [CURRENT.version]
    assert empty.value("SELECT count(*) FROM tasks.schema_version") == CURRENT.version


def test_an_upgrade_under_load_fails_no_call(store, ada):
    with ThreadPoolExecutor(3) as pool:
        added = [pool.submit(lambda: ada.done(ada.add("task")["id"])) for _ in range(150)]
        added[10].result()
        assert apply(store, with_next("CREATE TABLE tasks.extra ()"))["version"] == NEXT
    assert {future.result()["status"] for future in added} == {"completed"}


def test_the_runner_gives_way_to_an_open_transaction(store, monkeypatch):
    monkeypatch.setattr(migrate, "PATIENCE_SECONDS", 0)
    connection = store.connect("ada")
    with connection.transaction():
        Client(connection=connection).add("task")
        with pytest.raises(Unavailable, match="open transaction"):
            apply(store)


def test_an_upgrade_does_no_work_until_it_has_every_lock(store, monkeypatch):
    monkeypatch.setattr(migrate, "PATIENCE_SECONDS", 0)
    connection = store.connect("ada")
    with connection.transaction():
        connection.execute("SELECT FROM tasks.task_notes")
        with pytest.raises(Unavailable, match="open transaction"):
            apply(store, with_next("SELECT 1 / 0"))


def test_a_long_upgrade_outlasts_the_time_limits_and_says_what_is_going_on(store, monkeypatch, capsys):
    monkeypatch.setattr(slow_notice, "QUIET_SECONDS", 0.1)
    monkeypatch.setenv("TASKS_CALL_TIMEOUT", "1.5")

    def upgrade(_):
        with driver.connect(store.admin_params) as connection:
            connection.execute("SET statement_timeout = '1s'; SET lock_timeout = '1s'")
            return apply_schema(connection, with_next("SELECT pg_sleep(2)"), repair=False)["applied"]

    with ThreadPoolExecutor(2) as pool:
        assert sorted(map(len, pool.map(upgrade, range(2)))) == [0, 1]
    said = capsys.readouterr()
    assert said.out == ""
    assert f"Upgrading the task store from schema version {CURRENT.version} to {NEXT}" in said.err
    assert "Waiting for another command" in said.err


def test_an_older_client_works_on_a_newer_store_and_leaves_it_alone(store, ada):
    apply(store, with_next("SELECT 1"))
    store.move_clock("1000 days")
    assert apply(store) == {"previous_version": NEXT, "version": NEXT, "applied": []}
    assert "1000 days" in store.value("SELECT prosrc FROM pg_proc WHERE oid = 'tasks_internal.now'::regproc")
    assert ada.add("task")["changed"]


def test_a_newer_client_doesnt_migrate_a_shared_server_by_using_it(store, monkeypatch):
    monkeypatch.setattr(Schema, "load", lambda: with_next("CREATE TABLE tasks.extra ()"))
    ada = store.client("ada")
    assert (ada.list()["total"], ada.add("task")["changed"]) == (0, True)
    with pytest.raises(Unavailable, match="older than this client"):
        ada.call("function_of_the_next_version")
    assert store.value("SELECT max(version) FROM tasks.schema_version") == CURRENT.version

    with Admin(dsn=store.admin_dsn) as admin:
        assert admin.apply_schema()["version"] == NEXT


def test_edited_history_is_refused(store):
    edited = Script(CURRENT.migrations[1].name, CURRENT.migrations[1].text + "\n")
    with pytest.raises(Conflict, match="differs from the one that was applied"):
        apply(store, replace(CURRENT, migrations=CURRENT.migrations | {1: edited}))
    with pytest.raises(Conflict, match="functions differ"):
        apply(store, replace(CURRENT, functions=CURRENT.functions[1:]))


def test_applying_again_undoes_drift(store):
    bob = store.params("bob")["user"]
    store.sql(
        f"ALTER TABLE tasks.tasks DISABLE ROW LEVEL SECURITY; GRANT INSERT ON tasks.task_events TO {bob};"
        "CREATE POLICY leak ON tasks.task_notes USING (true); GRANT EXECUTE ON FUNCTION tasks.task_log_event TO PUBLIC"
    )
    apply(store)
    assert store.sql(
        "SELECT NOT relrowsecurity, has_table_privilege(%s, 'tasks.task_events', 'INSERT'),"
        " EXISTS (SELECT FROM pg_policy WHERE polname = 'leak'),"
        " has_function_privilege('public', 'tasks.task_log_event'::regproc, 'EXECUTE')"
        " FROM pg_class WHERE oid = 'tasks.tasks'::regclass",
        [bob],
    ) == [(False, False, False, False)]


def test_an_agent_cant_apply_the_schema(store):
    with Admin(dsn=store.dsn("ada")) as admin, pytest.raises(Forbidden, match="CREATEROLE"):
        admin.apply_schema()


def test_an_applications_database_keeps_its_tables_and_its_access(empty):
    empty.sql("CREATE TABLE public.orders ()")
    apply(empty)
    assert empty.value("SELECT has_database_privilege('public', current_database(), 'CONNECT')")


def test_an_unsuitable_database_is_refused(server, empty):
    empty.sql("CREATE SCHEMA tasks")
    with pytest.raises(Conflict, match="not a task store"):
        apply(empty)
    with server.database(options="ENCODING 'SQL_ASCII' LOCALE 'C'") as params, Admin(dsn=format_dsn(params)) as admin:
        with pytest.raises(Unavailable, match="SQL_ASCII"):
            admin.apply_schema()
