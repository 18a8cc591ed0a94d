"""Calling the store's public functions, over whichever transport suits the caller."""

from __future__ import annotations

import time
from collections.abc import Mapping
from contextlib import AbstractContextManager, closing, nullcontext
from typing import TYPE_CHECKING, Any, Literal

from taskdb.base.settings import Settings
from taskdb.db.arguments import encode
from taskdb.db.failures import ConnectFailed, ConnectTimedOut, Deadlock, StoreFull
from taskdb.errors import Invalid

if TYPE_CHECKING:
    from taskdb.db.driver import Connection, DriverTransport
    from taskdb.db.dsn import Params
    from taskdb.db.private.store import PrivateStore
    from taskdb.db.psql import PsqlTransport
    from taskdb.db.shared import SharedStore

    Store = PrivateStore | SharedStore
    Transport = PsqlTransport | DriverTransport

TransportName = Literal["psql", "psycopg"]
TRIES = 4
DEADLOCK_PAUSE_SECONDS = 0.05
# These make a new backend load and compile what the call will need. Only a claim shares enough with `ready`.
_WARM_UP = "SELECT FROM tasks.whoami();"
_WARM_UP_A_CLAIM = """BEGIN READ ONLY; SELECT FROM tasks.whoami(), tasks.task_ready('{"limit": 1}'); ROLLBACK;"""


def find_store(settings: Settings) -> Store:
    if dsn := settings.dsn:
        from taskdb.db.shared import SharedStore

        return SharedStore(dsn)
    from taskdb.db.private.store import PrivateStore

    return PrivateStore(settings)


def statement_for(
    function: str, args: Mapping[str, object], profile: str | None, chat: str | None = None
) -> tuple[str, list[str]]:
    """One statement, and so one transaction. What is in its FROM clause runs before the function itself."""
    if not (function.isascii() and function.isidentifier()):
        raise Invalid(f"{function!r} is not a function name", "See docs/reference/sql-api.md for the functions.")
    first = {"whoami": {"expect": profile}} if profile else {}
    if chat:
        first["notify_subscribe"] = {"chat": chat}
    sources = ", ".join(f"tasks.{name}(%s::jsonb)" for name in first)
    return f"SELECT tasks.{function}(%s::jsonb){sources and ' FROM '}{sources}", [*map(encode, (args, *first.values()))]


class Database:
    """A store, as one profile. With no profile, as the administrator."""

    def __init__(self, store: Store, profile: str | None, transport: TransportName) -> None:
        if transport not in ("psql", "psycopg"):
            raise Invalid(f"unknown transport {transport!r}", "Use psql or psycopg.")
        self.store = store
        self.is_private = store.is_private
        self.profile = profile
        self.may_start_server = True
        # A command asks for psql, and may use the connections that are kept for the owner even where it gets psycopg.
        self.leaves_room = store.is_private and transport == "psycopg"
        self._role_is_checked = False
        self._wants_psql = transport == "psql"
        self._transport: Transport | None = None

    def call(self, function: str, args: Mapping[str, object], chat: str | None = None) -> Any:
        """With `chat`, the caller subscribes to it first, so that this very change is queued."""
        # The role comes from the settings, so a client that has checked it once knows it for good.
        result = self.run(statement_for(function, args, None if self._role_is_checked else self.profile, chat))
        self._role_is_checked = True
        return result

    def start_ahead(self, read: tuple[str, Mapping[str, object]] | None, is_claim: bool) -> None:
        """Start psql for this process's first call, which is `read` if that is known. It never sets a store up."""
        if not (self.store.is_set_up() and (psql := self.store.psql())):
            return
        from taskdb.db.psql import PsqlTransport

        transport = PsqlTransport(psql, self.store.connection_params(self.profile))
        if read:
            transport.send_ahead(*statement_for(*read, self.profile))
        else:
            warm_up = _WARM_UP_A_CLAIM if is_claim else _WARM_UP
            # A shared server's time is other people's too, so it gets no call that nobody asked for.
            transport.connect_ahead(warm_up if self.is_private else "")

    def as_profile(self, profile: str) -> Database:
        other = Database(self.store, profile, "psql" if self._wants_psql else "psycopg")
        other.leaves_room = self.leaves_room
        return other

    def sole_connection(self) -> AbstractContextManager[Connection]:
        """For a transaction of several calls."""
        from taskdb.db.driver import connect

        return closing(connect(self.store.connection_params(self.profile)))

    def listening_params(self) -> Params | None:
        return self.store.connection_params(self.profile)

    def close(self) -> None:
        transport, self._transport = self._transport, None
        if transport:
            transport.close()

    def run(self, statement: tuple[str, list[str]], role: str | None = None) -> Any:
        for _ in range(TRIES - 1):
            try:
                return self._open().run(*statement, role)
            except Deadlock:
                # Repeated at once, the call could take its rows back before the other writer wakes.
                time.sleep(DEADLOCK_PAUSE_SECONDS)
            except (ConnectTimedOut, StoreFull):
                raise
            except ConnectFailed as failure:
                if self._psql_may_be_too_old(failure):
                    self._wants_psql = False
                elif not (self.may_start_server and self.store.recover(self.profile)):
                    raise
                self.close()
        return self._open().run(*statement, role)

    def _psql_may_be_too_old(self, failure: ConnectFailed) -> bool:
        """An old psql fails in many ways: an unknown option, no SCRAM, no SNI. psycopg brings a recent libpq.

        A wrong password is not tried twice, since a hosted service may ban the address for it.
        """
        is_wrong_password = "password authentication failed" in failure.message
        return self._wants_psql and not self.is_private and not is_wrong_password and self.store.psql() is not None

    def _open(self) -> Transport:
        transport = self._transport
        if transport is None:
            params = self.store.connection_params(self.profile)
            if self._wants_psql and (psql := self.store.psql()):
                from taskdb.db.psql import PsqlTransport

                transport = PsqlTransport(psql, params)
            else:
                from taskdb.db.driver import DriverTransport

                transport = DriverTransport(params, self.leaves_room)
            self._transport = transport
        return transport


class BorrowedDatabase(Database):
    """Another database's connections, with a profile's role for the length of each call and no longer."""

    def __init__(self, lender: Database, profile: str, role: str) -> None:
        super().__init__(lender.store, profile, "psycopg")
        self._lender = lender
        self._role = role

    def call(self, function: str, args: Mapping[str, object], chat: str | None = None) -> Any:
        if chat:
            # The chat is the lender's setting, and must not redirect the profile's own.
            self._lender.call("notify_subscribe", {"chat": chat})
        return self._lender.run(statement_for(function, args, self.profile), self._role)

    def listening_params(self) -> Params | None:
        return self._lender.listening_params()


class JoinedDatabase:
    """The caller's own connection. Its transaction is the caller's too, so nothing is retried."""

    is_private = False

    def __init__(self, connection: Connection, profile: str | None) -> None:
        self._connection = connection
        self._profile = profile

    def call(self, function: str, args: Mapping[str, object]) -> Any:
        from taskdb.db.driver import run_joined

        return run_joined(self._connection, *statement_for(function, args, self._profile))

    def sole_connection(self) -> AbstractContextManager[Connection]:
        return nullcontext(self._connection)

    def listening_params(self) -> Params | None:
        return None

    def close(self) -> None:
        pass
