import json
from pathlib import Path

import pytest

from taskdb import Admin
from taskdb.db import driver
from taskdb.db.private.layout import SUPERUSER
from taskdb.notify import notifier
from tests.support.orders import deliver, post
from tests.support.store import task_in
from tests.support.telegram import error


@pytest.fixture
def problems(cli):
    """The doctor's findings that are not ok, on a store that is healthy until the test breaks it."""
    cli("sweep")

    def examine():
        outcome = cli("doctor", "--json")
        checks = json.loads(outcome.out)["checks"]
        assert outcome.status == any(check["level"] == "fail" for check in checks)
        return {check["name"]: (check["level"], check["message"]) for check in checks if check["level"] != "ok"}

    return examine


def levels(problems):
    return {name: level for name, (level, _) in problems.items()}


def test_a_healthy_store_passes_and_the_probe_leaves_nothing(problems, cli, telegram, store, ada):
    task_in(ada, "completed")
    cli("notify", "--once")
    before = store.snapshot(), store.sql("SELECT * FROM tasks_internal.search_documents"), len(telegram.texts)

    assert problems() == {}

    assert cli("notify", "--once", "--json").json["sent"] == 0
    assert (store.snapshot(), store.sql("SELECT * FROM tasks_internal.search_documents"), len(telegram.texts)) == before


def test_a_tampered_balance_fails_and_an_unsigned_receipt_warns(problems, store, admin, ada, bob):
    admin.grant("ada", 5)
    deliver(bob, order := post(ada))
    ada.verdict(order, True)
    store.sql("UPDATE tasks.ledger_accounts SET balance = 6")
    store.move_clock("11 minutes")
    assert levels(problems()) == {"ledger": "fail", "receipts": "warn"}


DAMAGE = {
    "GRANT INSERT ON tasks.task_events TO {bob}": {"event_grants", "grant_drift"},
    "GRANT UPDATE (position) ON tasks.task_events TO PUBLIC": {"event_grants", "grant_drift"},
    "GRANT EXECUTE ON FUNCTION tasks.task_log_event TO {prefix}agent": {"event_grants", "grant_drift"},
    "ALTER TABLE tasks.task_events DISABLE ROW LEVEL SECURITY": {"event_grants", "grant_drift"},
    "ALTER POLICY visible ON tasks.tasks USING (true)": {"grant_drift"},
    "ALTER FUNCTION tasks.task_list OWNER TO {prefix}schema": {"grant_drift"},
    "ALTER POLICY own_or_visible ON tasks.tasks USING (false)": {"grant_drift", "write_probe"},
    "REVOKE EXECUTE ON FUNCTION tasks.task_upsert FROM {prefix}agent": {"grant_drift", "write_probe"},
    "ALTER FUNCTION tasks.task_list RESET search_path": {"schema_drift"},
    "ALTER TABLE tasks.task_notes DISABLE TRIGGER append_only": {"schema_drift"},
    "DROP FUNCTION tasks.store_health": {"schema_drift"},
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_drift_fails_and_the_fix_that_it_names_mends_it(problems, store, damage):
    prefix = store.value("SELECT role_prefix FROM tasks_internal.store")
    store.sql(damage.format(prefix=prefix, bob=store.params("bob")["user"]))
    found = problems()
    assert levels(found) == dict.fromkeys(DAMAGE[damage], "fail")
    assert all("--apply-schema" in message for _, message in found.values())

    with Admin(dsn=store.admin_dsn) as administrator:
        administrator.apply_schema()
    assert problems() == {}


def test_a_repair_doesnt_bless_what_it_cant_mend(problems, store):
    store.sql("CREATE INDEX mine ON tasks.tasks (due)")
    assert levels(problems()) == {"schema_drift": "warn"}
    store.sql("DROP INDEX tasks.tasks_by_lane")
    with Admin(dsn=store.admin_dsn) as administrator:
        administrator.apply_schema()
    level, message = problems()["schema_drift"]
    assert (level, "tasks_by_lane (missing)" in message) == ("fail", True)


def test_a_loosened_constraint_fails(problems, store):
    store.sql(
        "ALTER TABLE tasks.tasks DROP CONSTRAINT tasks_priority_check, ADD CONSTRAINT tasks_priority_check CHECK (true)"
    )
    assert "tasks_priority_check on tasks.tasks (changed)" in problems()["schema_drift"][1]


def test_the_doctor_drops_no_waiting_message(problems, telegram, store, ada, monkeypatch):
    ada.add("task")
    monkeypatch.setenv("TASKS_NOTIFY_MUTE", "pending in progress")
    assert (problems(), store.value("SELECT count(*) FROM tasks_internal.outbox")) == ({}, 1)


def test_a_table_that_swallows_writes_fails_the_probe(problems, store):
    store.sql(
        "CREATE FUNCTION public.swallow() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';"
        "CREATE TRIGGER swallow BEFORE INSERT ON tasks.tasks FOR EACH ROW EXECUTE FUNCTION public.swallow()"
    )
    assert "acknowledged, but is not in the list" in problems()["write_probe"][1]


def test_an_old_or_missing_schema_fails(problems, store, empty, monkeypatch):
    store.sql("DELETE FROM tasks.schema_version WHERE version > 1")
    assert levels(problems()) == {"schema_version": "fail"}
    monkeypatch.setenv("TASKS_DSN", empty.admin_dsn)
    assert "no task store" in problems()["schema_version"][1]


def test_no_server_and_no_identity_fail(problems, store, tmp_path, monkeypatch):
    monkeypatch.delenv("AGENT_NAME")
    assert levels(problems()) == {"identity": "fail"}
    monkeypatch.setenv("TASKS_DSN", store.admin_dsn)
    assert levels(problems()) == {"write_probe": "warn", "sweep": "warn"}
    monkeypatch.setenv("TASKS_DSN", f"host={tmp_path}")
    assert levels(problems()) == {"connection": "fail"}


def test_a_readable_env_file_warns(problems):
    path = Path("~/.hermes-cortex/.env").expanduser()
    path.parent.mkdir()
    path.touch(0o600)
    assert problems() == {}
    path.chmod(0o644)
    assert problems() == {"env_permissions": ("warn", f"Settings may hold secrets. Run: chmod 600 {path}")}


def test_a_stuck_inbox_task_and_an_absent_sweep_warn(problems, cli, store, ada):
    task_in(ada, "in_progress", source="inbox")
    store.move_clock("2 hours")
    assert levels(problems()) == {"stale_inbox": "warn", "sweep": "warn"}
    cli("sweep")
    assert problems() == {}


def test_a_wrong_number_of_stale_hours_warns(problems, monkeypatch):
    monkeypatch.setenv("TASKS_STALE_HOURS", "soon")
    assert levels(problems()) == {"stale_inbox": "warn"}


def test_telegram_failures_and_a_backlog_warn(problems, cli, telegram, store, ada, monkeypatch):
    monkeypatch.setattr(notifier, "CHAT_PACE_SECONDS", 0)
    ada.add("task")
    telegram.script.append(error(403, "Forbidden: bot was blocked by the user"))
    cli("notify", "--once")
    assert "blocked by the user" in problems()["telegram"][1]
    store.move_clock("11 minutes")
    assert levels(problems()) == {"telegram": "warn", "outbox": "warn"}
    cli("notify", "--once")
    assert problems() == {}

    ada.add("task")
    telegram.script += [error(400, "Bad Request: no")] * 2
    cli("notify", "--once")
    assert "set aside: 1" in problems()["telegram"][1]
    store.move_clock("8 days")
    cli("sweep")
    assert problems() == {}


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("TELEGRAM_BOT_TOKEN", "1:wrong"),
        ("TELEGRAM_CHAT_ID", ""),
        ("TELEGRAM_CHAT_ID", "7"),
        ("TASKS_NOTIFY_MUTE", "x"),
        ("TASKS_NOTIFY_QUIET", "x"),
    ],
)
def test_a_wrong_telegram_setting_warns(problems, telegram, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    assert levels(problems()) == {"telegram": "warn"}


def test_on_the_private_cluster_a_role_past_row_security_fails(home, task_db):
    first = task_db("doctor")
    assert (first.status, "WARN  sweep" in first.out) == (0, True)
    role = task_db("agent", "list", "--json").json["items"][0]["role"]
    with driver.connect(home.connection_params(SUPERUSER, None)) as connection:
        connection.execute(f"ALTER ROLE {role} BYPASSRLS")
    second = task_db("doctor")
    assert (second.status, f"FAIL  roles            {role} can get past" in second.out) == (1, True)
