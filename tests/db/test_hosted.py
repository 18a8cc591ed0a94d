"""Hosted services, old programs and macOS, each as far as real PostgreSQL on this machine can stand in for it."""

import json
import os
import re
import secrets
import sys
from pathlib import Path

import psycopg
import pytest

from taskdb import Admin, Client, Forbidden, Invalid, Unavailable
from taskdb.backup import restore_backup, save_backup
from taskdb.db import driver, failures
from taskdb.db.dsn import format_dsn, parse_dsn
from taskdb.db.migrate import Schema
from taskdb.db.private import server as private_server
from taskdb.db.private.layout import SUPERUSER
from tests.support.clusters import PGBOUNCER, pooler, shared_cluster
from tests.support.hosted import NEON, PROJECT, SUPABASE_POOLER
from tests.support.server import ORIGINAL_ENVIRONMENT, programs

# A keyword where a role's name belongs.
ROLE_KEYWORD = re.compile(
    r"\b(TO|FROM|ROLE|USER|GROUP|ADMIN|BY|AUTHORIZATION)\s+(CURRENT_USER|SESSION_USER|CURRENT_ROLE)\b", re.IGNORECASE
)
OLD_PSQL = ORIGINAL_ENVIRONMENT.get("TASKS_TEST_OLD_PSQL")


@pytest.fixture(scope="module")
def cluster():
    """It logs every statement, with its parameters."""
    with shared_cluster(programs()) as cluster:
        logging = ("--log_statement=all", "--log_min_error_statement=error", "--log_error_verbosity=verbose")
        cluster.installer = cluster.create("--fsync=off", *logging)
        yield cluster


def new_database(cluster, setup="SELECT"):
    name = f"hosted_{secrets.token_hex(4)}"
    cluster.as_superuser(f"CREATE DATABASE {name} OWNER installer")
    as_superuser(cluster, name, setup)
    return cluster.installer | {"dbname": name}


def as_superuser(cluster, database, statements):
    with driver.connect(cluster.layout.address(SUPERUSER, database)) as connection:
        connection.execute(statements)


def log_of(cluster):
    return Path(cluster.layout.log).read_text()


@pytest.fixture(scope="module")
def plain(cluster):
    """The administrator's and ada's parameters, for a store with no service's habits."""
    params = new_database(cluster)
    with Admin(dsn=format_dsn(params), home=f"{cluster.layout.home}/client") as admin:
        admin.apply_schema()
        return params, parse_dsn(admin.add_agent("ada")["dsn"])


@pytest.fixture
def findings(task_db, monkeypatch):
    def examine(params):
        monkeypatch.setenv("AGENT_NAME", "ada")
        monkeypatch.setenv("TASKS_DSN", format_dsn(params))
        outcome = task_db("doctor", "--json")
        assert outcome.status == 0, outcome.out
        return {check["name"]: check for check in json.loads(outcome.out)["checks"]}

    return examine


def test_no_role_is_named_by_a_keyword_in_installing_saving_or_restoring(cluster, plain, tmp_path):
    with Admin(dsn=format_dsn(plain[0])) as admin:
        save_backup(admin, backup := str(tmp_path / "backup"))
    with Admin(dsn=format_dsn(new_database(cluster))) as admin:
        restore_backup(admin, backup)
        # It compares the recorded checksums with the files.
        assert admin.apply_schema()["applied"] == []

    assert ROLE_KEYWORD.search(Schema.load().migrations[1].text)
    assert log_of(cluster).count("CREATE SCHEMA tasks AUTHORIZATION") >= 2
    assert ROLE_KEYWORD.findall(log_of(cluster)) == []


def test_an_ordinary_server_gets_only_a_passwords_hash(cluster, plain):
    with driver.connect(plain[0]) as connection:
        kept = connection.execute("SELECT verifier FROM tasks_internal.passwords").fetchall()
    assert kept == cluster.as_superuser(f"SELECT rolpassword FROM pg_authid WHERE rolname = '{plain[1]['user']}'")
    assert plain[1]["password"] not in log_of(cluster)


def test_a_server_that_refuses_hashes_takes_a_backup_and_agents_and_logs_no_password(cluster, plain, tmp_path):
    with Client("ada", dsn=format_dsn(plain[1])) as ada, Admin(dsn=format_dsn(plain[0])) as admin:
        task = ada.add("moved")["id"]
        save_backup(admin, backup := str(tmp_path / "backup"))

    neon = format_dsn(new_database(cluster, NEON))
    with Admin(dsn=neon) as admin, Admin(dsn=neon, transport="psql") as by_psql:
        left_out, no_password = restore_backup(admin, backup)["warnings"]
        assert ("refuses hashed" in left_out, "ada, owner" in no_password) == (True, True)
        old, new = (way.update_agent("ada", new_password=True) for way in (admin, by_psql))
        bob = by_psql.add_agent("bob")
        with pytest.raises(Invalid, match="exclude each other"):
            admin.call("agent_update", {"name": "bob", "generate_password": True, "password_verifier": "x"})

    with Client("ada", dsn=new["dsn"]) as ada, Admin(dsn=bob["dsn"]) as as_bob:
        assert (ada.show(task)["content"], "password" in new) == ("moved", False)
        with pytest.raises(Forbidden):
            as_bob.call("agent_update", {"name": "ada", "generate_password": True})
    with pytest.raises(Unavailable, match="password authentication failed"):
        Client("ada", dsn=old["dsn"]).whoami()
    assert [agent for agent in (old, new, bob) if parse_dsn(agent["dsn"])["password"] in log_of(cluster)] == []


def test_a_generated_password_that_cannot_be_set_is_not_logged(cluster, plain):
    with Admin(dsn=format_dsn(plain[0])) as admin:
        cluster.as_superuser(f"DROP ROLE {admin.add_agent('gone')['role']}")
        with pytest.raises(Unavailable, match="does not exist"):
            admin.call("agent_update", {"name": "gone", "generate_password": True})
        admin.remove_agent("gone")
    assert not re.search("PASSWORD '[0-9a-f]{64}'", log_of(cluster))


@pytest.mark.skipif(not PGBOUNCER, reason="needs pgbouncer")
def test_agents_keep_the_suffix_that_a_pooler_wants_and_the_doctor_sees_a_lost_name(
    cluster, plain, findings, monkeypatch
):
    with pooler(cluster, settings=SUPABASE_POOLER) as host:
        password, database = plain[0]["password"], plain[0]["dbname"]
        dsn = f"postgres://installer{PROJECT}:{password}@/{database}?host={host}&supa=base-pooler.x&pgbouncer=true"
        with Admin(dsn=dsn) as admin:
            for agent in (admin.add_agent("cy"), admin.update_agent("owner", new_password=True)):
                assert parse_dsn(agent["dsn"])["user"] == agent["role"] + PROJECT
                with psycopg.connect(agent["dsn"]) as connection:
                    assert Client(agent["name"], connection=connection).whoami()["profile"] == agent["name"]
                assert Client(agent["name"], dsn=agent["dsn"], transport="psql").add("task")["changed"]
            assert Client.through(admin, admin.agent("cy")).whoami()["profile"] == "cy"
        with pytest.raises(Unavailable):
            Client("ada", dsn=format_dsn(plain[1] | {"host": host})).whoami()

        pooled = plain[1] | {"host": host, "user": plain[1]["user"] + PROJECT}
        assert "TASKS_CALL_TIMEOUT" in findings(pooled)["pooler"]["message"]
        assert "pooler" not in findings(plain[1])
        monkeypatch.setenv("TASKS_CALL_TIMEOUT", "120")
        assert "pooler" not in findings(pooled)


def test_a_dot_in_the_administrators_own_name_is_no_suffix(cluster, plain, monkeypatch):
    cluster.as_superuser("""CREATE ROLE "db.admin" LOGIN PASSWORD 'secret' IN ROLE installer""")
    monkeypatch.setenv("PGDATABASE", plain[0]["dbname"])
    with Admin(dsn=format_dsn({"host": plain[0]["host"], "user": "db.admin", "password": "secret"})) as admin:
        agent = admin.add_agent("dee")
    monkeypatch.delenv("PGDATABASE")
    with Client("dee", dsn=agent["dsn"]) as dee:
        assert dee.whoami()["profile"] == "dee"


@pytest.mark.parametrize(
    "complaint",
    [
        'invalid connection option "channel_binding"',
        "SCRAM authentication requires libpq version 10 or above",
        "ERROR:  Endpoint ID is not specified",
        pytest.param(None, marks=pytest.mark.skipif(not OLD_PSQL, reason="needs TASKS_TEST_OLD_PSQL"), id="real"),
    ],
)
def test_a_psql_that_is_too_old_to_connect_is_passed_over(plain, tmp_path, monkeypatch, complaint):
    action = f"echo 'psql: {complaint}' >&2; exit 2" if complaint else f'exec {OLD_PSQL} "$@"'
    (tmp_path / "psql").write_text(f"#!/bin/sh\necho >> {tmp_path}/calls\n{action}\n")
    (tmp_path / "psql").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    newer = {"channel_binding": "prefer", "target_session_attrs": "primary"}
    with Client("ada", dsn=format_dsn(plain[1] | newer), transport="psql") as ada:
        ada.add(title := secrets.token_hex(8))
        assert ada.search(title)["total"] == 1
    assert (tmp_path / "calls").read_text() == "\n"


def test_a_wrong_password_is_tried_once_and_a_wrong_option_is_named(cluster, plain):
    before = log_of(cluster).count("password authentication failed")
    with pytest.raises(Unavailable, match="password"):
        Client("ada", dsn=format_dsn(plain[1] | {"password": "wrong"}), transport="psql").whoami()
    assert log_of(cluster).count("password authentication failed") == before + 1
    with pytest.raises(Unavailable, match="sslaccept") as failure:
        Client("ada", dsn=format_dsn(plain[1] | {"sslaccept": "strict"}), transport="psql").whoami()
    assert "Take it out" in failure.value.hint


@pytest.mark.parametrize("report", ["Tenant or user not found", "(ENOTFOUND) tenant/user postgres.abc not found"])
def test_supabases_unknown_tenant_names_the_form_of_the_user(report):
    assert "ROLE.PROJECTREF" in failures.connect_failed(f"FATAL:  {report}").hint


@pytest.mark.skipif(sys.platform == "darwin", reason="there the server takes the setting")
def test_on_macos_an_existing_cluster_is_started_with_write_through(cluster, monkeypatch):
    """PostgreSQL has that method only on macOS, so here its refusal shows that it was given."""
    with shared_cluster(cluster.programs) as existing:
        existing.server.create(cluster.programs)
        monkeypatch.setattr(private_server, "sys", type("sys", (), {"platform": "darwin"}))
        with pytest.raises(Unavailable, match='"wal_sync_method": "fsync_writethrough"'):
            existing.server.start(cluster.programs)


def test_the_doctor_warns_of_a_macos_server_that_does_not_write_through(cluster, plain, findings):
    assert "durability" not in findings(plain[1])
    as_superuser(
        cluster,
        plain[1]["dbname"],
        "CREATE FUNCTION public.version() RETURNS text RETURN 'PostgreSQL 18.1 on aarch64-apple-darwin24.6.0'",
    )
    finding = findings(plain[1] | {"options": "-c search_path=public,pg_catalog"})["durability"]
    assert (finding["level"], "wal_sync_method = fsync_writethrough" in finding["message"]) == ("warn", True)
