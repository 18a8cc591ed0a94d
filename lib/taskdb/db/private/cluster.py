"""Bringing the private cluster from any state to one that is running, migrated and knows the profile."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from psycopg import sql

from taskdb.base.locks import locked
from taskdb.base.slow_notice import notice_if_slow
from taskdb.base.textfile import write_atomically
from taskdb.db import driver
from taskdb.db.arguments import encode
from taskdb.db.failures import ConnectFailed, StoreFull
from taskdb.db.migrate import apply_schema
from taskdb.db.private import home
from taskdb.db.private.account import Account
from taskdb.db.private.binaries import choose_programs
from taskdb.db.private.layout import ADMINISTRATOR, DATABASE, SUPERUSER, Layout
from taskdb.db.private.server import PATIENCE_SECONDS, STOCK_CONNECTIONS, Server
from taskdb.db.room import Room
from taskdb.db.schema_files import client_version
from taskdb.errors import Unavailable

# What a server says while it starts, stops or recovers from a crash.
_PASSING_STATES = ("the database system is", "closed the connection", "Connection refused", "No such file")


class Cluster:
    def __init__(self, layout: Layout, wish: str | None) -> None:
        self.layout = layout
        self.account = Account.for_cluster(layout.data)
        self.server = Server(layout, self.account)
        self._wish = wish

    def prepare(self, profile: str | None) -> dict[str, Any]:
        """Each step is skipped if it is already done, so this also finishes an interrupted set-up."""
        with self._turn():
            known = self.layout.read_state()
            is_new = self.server.major() is None
            # A container may have other programs and accounts than those of the server that is running.
            if known and not is_new and self.server.presence.is_running():
                programs, account = known["programs"], known["account"]
            else:
                programs, account = self._programs(known.get("programs")), self.account.name
            if is_new:
                self.server.create(programs)
            with self._connect(programs, account, SUPERUSER, "postgres") as connection:
                _create_database(connection)
                is_upgrade = bool(known) and known["schema_version"] < client_version()
                needs_restart = is_upgrade and Room.of(connection) == Room(in_use=1, size=STOCK_CONNECTIONS)
            # An older release started it, with fewer connections. Nobody else is connected, so a restart harms no call.
            if needs_restart and self.server.presence.pid():
                self.server.stop()
            with self._connect(programs, account, ADMINISTRATOR, DATABASE) as connection:
                version = apply_schema(connection, repair=False)["version"]
                prefix = driver.run_on(connection, "SELECT role_prefix FROM tasks_internal.store", [])
                state = {
                    "account": account,
                    "programs": programs,
                    "role_prefix": prefix,
                    "schema_version": version,
                }
                if state != known:
                    write_atomically(self.layout.state, json.dumps(state, indent=2) + "\n")
                if profile:
                    first_use = encode({"name": profile, "first_use": True, "first_leads": True})
                    driver.run_on(connection, "SELECT tasks.agent_add(%s::jsonb)", [first_use])
            return state

    def stop(self) -> bool:
        if not os.path.exists(self.layout.data):
            return False
        with self._turn():
            return self.server.stop()

    @contextmanager
    def _turn(self) -> Iterator[None]:
        with home.usable(self.layout.home), ExitStack() as turn:
            with notice_if_slow("Waiting for another command, which is starting or upgrading the task store ..."):
                turn.enter_context(locked(self.layout.lock))
            yield

    def _programs(self, last: str | None) -> str:
        if not self.account.can_enter(self.layout.home):
            raise Unavailable(
                f"PostgreSQL won't run as root, and its account {self.account.name} can't enter {self.layout.home}",
                "Set TASKS_HOME to a folder that others may pass through to, such as /var/lib/task-db.",
            )
        return choose_programs(self.account, self.layout.installs, self._wish, self.server.major(), last)

    @contextmanager
    def _connect(self, programs: str, account: str | None, role: str, database: str) -> Iterator[driver.Connection]:
        params = self.layout.connection_params(role, account, database)
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            self.server.start(programs)
            try:
                connection = driver.connect(params)
                break
            except StoreFull:
                raise
            except ConnectFailed as failure:
                if time.monotonic() > deadline or not any(state in failure.message for state in _PASSING_STATES):
                    is_from_server = "FATAL" in failure.message
                    hint = f"See {self.layout.log}." if is_from_server else home.SANDBOX_HINT
                    raise Unavailable(failure.message, hint) from None
                time.sleep(0.05)
        with driver.our_errors(connection), connection:
            yield connection


def _create_database(superuser: driver.Connection) -> None:
    """The administrator has only what it would have on a shared server, so both run the same code."""
    names = {"role": sql.Identifier(ADMINISTRATOR), "database": sql.Identifier(DATABASE)}
    if not superuser.execute("SELECT FROM pg_roles WHERE rolname = %s", [ADMINISTRATOR]).rowcount:
        superuser.execute(sql.SQL("CREATE ROLE {role} LOGIN CREATEROLE").format(**names))
    if not superuser.execute("SELECT FROM pg_database WHERE datname = %s", [DATABASE]).rowcount:
        superuser.execute(sql.SQL("CREATE DATABASE {database} OWNER {role}").format(**names))
