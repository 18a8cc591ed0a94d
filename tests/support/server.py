"""The tests' PostgreSQL server. TASKS_TEST_SERVER picks it: unset, a DSN, "pgbouncer" or "testcontainers"."""

import os
import secrets
from contextlib import ExitStack, contextmanager
from functools import cache

import pytest

from taskdb.base.locks import locked
from taskdb.db import driver
from taskdb.db.dsn import parse_dsn
from taskdb.db.private import home
from taskdb.db.private.account import Account
from taskdb.db.private.binaries import choose_programs
from tests.support.clusters import pooler, shared_cluster

# Read now, because each test runs with a clean environment.
CHOICE = os.environ.get("TASKS_TEST_SERVER")
WISH = os.environ.get("TASKS_POSTGRES")
ORIGINAL_ENVIRONMENT = dict(os.environ)
# What differs in the connection strings of the usual agents.
AGENTS_ROUTE = {}
not_behind_a_pooler = pytest.mark.skipif(CHOICE == "pgbouncer", reason="it listens, or counts server connections")
# The pooler stays connected to a database that is to be dropped, also as the superuser, for its password lookups.
END_POOLED_CONNECTIONS = """
CREATE FUNCTION end_pooled_connections(database name) RETURNS bigint LANGUAGE sql SECURITY DEFINER
RETURN (SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity WHERE datname = database)
"""


@cache
def programs(wish=WISH):
    """The bin folder under test. A download is kept for later runs."""
    folder = f"/var/tmp/task-db-tests-{os.geteuid()}"
    with home.usable(folder), locked(f"{folder}/cluster.lock"):
        return choose_programs(Account.for_cluster(f"{folder}/none"), f"{folder}/postgresql", wish, None, None)


class DatabaseServer:
    """Hands out databases, and drops them again with the roles of their stores."""

    def __init__(self, admin):
        self.admin = admin
        self._connection = driver.connect(admin)

    @contextmanager
    def database(self, template=None, options=""):
        name = f"taskdb_test_{secrets.token_hex(6)}"
        self._connection.execute(f"CREATE DATABASE {name} TEMPLATE {template or 'template0'} {options}")
        params = self.admin | {"dbname": name}
        try:
            yield params
        finally:
            roles = [] if template else self._roles_of_store(params)
            if AGENTS_ROUTE:
                self._connection.execute("SELECT end_pooled_connections(%s)", [name])
            self._connection.execute(f"DROP DATABASE {name}")
            for role in roles:
                self._connection.execute(f'DROP ROLE "{role}"')

    def close(self):
        self._connection.close()

    @staticmethod
    def _roles_of_store(params):
        with driver.connect(params) as connection:
            if not connection.execute("SELECT to_regclass('tasks_internal.store')").fetchone()[0]:
                return []
            rows = connection.execute(
                "SELECT rolname FROM pg_roles, tasks_internal.store WHERE starts_with(rolname, role_prefix)"
                " ORDER BY rolname = role_prefix || 'schema', rolname DESC"
            )
            return [name for (name,) in rows]


@contextmanager
def administrator():
    """Connection parameters of a role with CREATEROLE and CREATEDB."""
    if CHOICE == "testcontainers":
        from testcontainers.postgres import PostgresContainer

        with PostgresContainer(f"postgres:{WISH if WISH and WISH.isdecimal() else 18}", driver=None) as container:
            yield parse_dsn(container.get_connection_url())
    elif CHOICE and CHOICE != "pgbouncer":
        yield parse_dsn(CHOICE)
    else:
        with shared_cluster(programs()) as cluster, ExitStack() as stack:
            installer = cluster.create("--fsync=off", "--autovacuum=off", "--deadlock_timeout=600ms")
            if CHOICE:
                cluster.as_superuser(END_POOLED_CONNECTIONS)
                AGENTS_ROUTE["host"] = stack.enter_context(pooler(cluster))
            yield installer
