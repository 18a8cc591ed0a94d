"""Properties of the whole schema, so that a new table or function can't forget them."""

import re

import psycopg
import pytest

from taskdb import Admin
from taskdb.db import driver
from taskdb.db.dsn import parse_dsn
from tests.support.commands import ROOT

OURS = "IN ('tasks'::regnamespace, 'tasks_internal'::regnamespace)"
WITHOUT_ROW_SECURITY = (
    f"SELECT relname FROM pg_class WHERE relnamespace {OURS} AND relkind IN ('r', 'p') AND NOT relrowsecurity"
)
OPEN_TO_PUBLIC = (
    f"SELECT proname FROM pg_proc WHERE pronamespace {OURS} AND has_function_privilege('public', oid, 'EXECUTE')"
)
PUBLIC_FUNCTIONS = "FROM pg_proc WHERE pronamespace = 'tasks'::regnamespace AND proname <> 'task_log_event'"


def test_every_table_has_row_security_and_no_function_is_open_to_public(store):
    assert store.sql(WITHOUT_ROW_SECURITY) == store.sql(OPEN_TO_PUBLIC) == []

    store.sql("CREATE TABLE tasks.forgotten (); CREATE FUNCTION tasks_internal.forgotten() RETURNS int RETURN 1")
    assert store.sql(WITHOUT_ROW_SECURITY) == store.sql(OPEN_TO_PUBLIC) == [("forgotten",)]


def test_public_functions_share_one_shape_and_one_limited_owner(store):
    prefix = store.value("SELECT role_prefix FROM tasks_internal.store")
    shapes = store.sql(
        "SELECT DISTINCT oidvectortypes(proargtypes), prorettype::regtype::text, prosecdef, proowner::regrole::text "
        + PUBLIC_FUNCTIONS
    )
    assert shapes == [("jsonb", "jsonb", True, f"{prefix}api")]
    assert (
        store.sql(
            "SELECT rolname FROM pg_roles WHERE starts_with(rolname, %s) AND (rolsuper OR rolbypassrls)", [prefix]
        )
        == []
    )


def test_every_definer_function_pins_its_settings(store):
    assert (
        store.sql(
            f"SELECT proname FROM pg_proc WHERE pronamespace {OURS} AND prosecdef"
            """ AND (proconfig @> '{"search_path=pg_catalog, pg_temp", jit=off}') IS NOT TRUE"""
        )
        == []
    )


def test_every_public_function_refuses_an_unknown_key(store):
    owner = store.connect("owner")
    for (name,) in store.sql(f"SELECT proname {PUBLIC_FUNCTIONS}"):
        for argument in ('{"no_such_key": 1}', "[]", None):
            with pytest.raises(psycopg.Error) as refusal:
                owner.execute(f"SELECT tasks.{name}(%s::jsonb)", [argument])
            assert refusal.value.sqlstate == "TD001", name
            assert refusal.value.diag.message_hint


def test_the_docs_name_every_public_function_and_every_one_that_sees_further(store):
    for page, query in (
        ("reference/sql-api.md", f"SELECT proname {PUBLIC_FUNCTIONS}"),
        (
            "explanation/security.md",
            "SELECT proname FROM pg_proc WHERE pronamespace = 'tasks_internal'::regnamespace AND prosecdef",
        ),
    ):
        named = set(re.findall(r"`(\w+)`", (ROOT / "docs" / page).read_text()))
        assert {name for (name,) in store.sql(query)} - named == set(), page


def test_the_archive_has_the_columns_of_the_live_table(store):
    columns = "SELECT attnum, attname, atttypid, attnotnull FROM pg_attribute WHERE attrelid = %s::regclass ORDER BY 1"
    assert store.sql(columns, ["tasks.tasks"]) == store.sql(columns, ["tasks.task_archive"])


def test_one_stores_profile_cant_enter_another_store(store, empty):
    with Admin(dsn=empty.admin_dsn) as admin:
        admin.apply_schema()
        other_ada = parse_dsn(admin.add_agent("ada")["dsn"])
    with pytest.raises(Exception, match="permission denied for database"):
        driver.connect(store.params("ada") | {"dbname": other_ada["dbname"]})
    with driver.connect(other_ada) as connection, pytest.raises(psycopg.errors.InsufficientPrivilege):
        connection.execute("CREATE TEMP TABLE text ()")
