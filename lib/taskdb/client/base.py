"""The connection and the identity. Every other group of calls builds on these."""

from __future__ import annotations

import os
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from taskdb.base.settings import Settings, profile_name
from taskdb.client import wakeup
from taskdb.db.database import BorrowedDatabase, Database, JoinedDatabase, TransportName, find_store

if TYPE_CHECKING:
    from taskdb.client.admin import Admin
    from taskdb.db.driver import Connection
    from taskdb.types import Agent, Identity

_HEARS_OF_THE_BRANCH = ("task_claim", "task_note", "task_switch", "task_update", "session_save_end")
_GOES_TO_THE_CHAT = ("content", "question", "options", "summary", "reason")


class Caller:
    settings: Settings
    _database: Database | JoinedDatabase

    def call(self, function: str, args: Mapping[str, object] | None = None, *, announce: bool = False) -> Any:
        """Call a public SQL function by name. With `announce`, its changes go to Telegram, if that is set up."""
        if announce:
            return self._announce(function, args or {})
        return self._database.call(function, args or {})

    def close(self) -> None:
        """Close the connections. Leaving a `with` block does this too."""
        self._database.close()

    def _announce(self, function: str, args: Mapping[str, object]) -> Any:
        """A call that may change a status. Where Telegram is set up, it sees that a notifier runs afterwards."""
        database = self._database
        if not isinstance(database, Database) or args.get("no_notify") or not self._has_telegram:
            return self.call(function, args)
        result = database.call(function, args, chat=self.settings.get("TELEGRAM_CHAT_ID"))
        wakeup.ensure_notifier(self.settings)
        return result

    @cached_property
    def _has_telegram(self) -> bool:
        return wakeup.is_configured(self.settings)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AgentCaller(Caller):
    # The folder that the agent works in. Where it is set, the store learns which branch has a task's code.
    folder: str | None = None

    def __init__(
        self,
        profile: str | None = None,
        *,
        dsn: str | None = None,
        home: str | os.PathLike[str] | None = None,
        session: str | None = None,
        transport: TransportName = "psycopg",
        connection: Connection | None = None,
    ) -> None:
        self.settings = settings_for(dsn, home)
        self.session = session or self.settings.session
        name = profile_name(profile) if profile else None
        if connection is None:
            self._database = Database(find_store(self.settings), name or self.settings.profile, transport)
        else:
            self._database = JoinedDatabase(connection, name)

    @classmethod
    def through(cls, admin: Admin, agent: Agent, session: str | None = None) -> Self:
        """A client that takes an agent's role for each call, on the connections of the owner or the administrator."""
        client = cls.__new__(cls)
        client.settings, client.session = admin.settings, session
        client._database = BorrowedDatabase(admin.database, agent["name"], agent["role"])
        return client

    def whoami(self) -> Identity:
        """Say which profile the store takes you for, and whether it is an orchestrator."""
        identity: Identity = self.call("whoami")
        return identity

    def _write(self, function: str, args: Mapping[str, object], announce: bool = False) -> Any:
        args = {**args, "session": self.session} if self.session and not args.get("session") else args
        if self.folder and function in _HEARS_OF_THE_BRANCH:
            # Loaded late, so that a command that only reads doesn't pay for it.
            from taskdb.git_repo import current_branch, current_repo

            if branch := current_branch(self.folder):
                args = {**args, "checkout": {"repo": current_repo(self.folder), "branch": branch}}
        if self.folder and announce:
            self._name_the_checkout(self.folder, args)
        return self._announce(function, args) if announce else self.call(function, args)

    def _name_the_checkout(self, folder: str, args: Mapping[str, object]) -> None:
        """Only if the text has a path inside it, which Telegram then gets as a relative one."""
        from taskdb.git_repo import checkout_folder

        text = " ".join(str(args[key]) for key in _GOES_TO_THE_CHAT if args.get(key))
        if "/" in text and (top := checkout_folder(folder)) and f"{top}/" in text:
            self.call("notify_checkout", {"folder": top})


def settings_for(dsn: str | None, home: str | os.PathLike[str] | None) -> Settings:
    return Settings(TASKS_DSN=dsn, TASKS_HOME=os.fspath(home) if home else None)
