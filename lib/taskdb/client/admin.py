"""Running a store: its schema, its agents, its client projects, its credits and its upkeep."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, cast

from taskdb.client.base import settings_for
from taskdb.client.ledger import AccountCalls
from taskdb.client.receipts import KeyCalls
from taskdb.client.retention import RetentionCalls
from taskdb.client.tokens import TokenCalls
from taskdb.db.database import Database, TransportName, find_store
from taskdb.errors import NotFound, Unavailable

if TYPE_CHECKING:
    from taskdb.order_types import Account, LedgerReport, ReceiptKey
    from taskdb.queue_types import Team
    from taskdb.types import Agent, Page, Project, SchemaUpdate, Swept


class Admin(AccountCalls, KeyCalls, RetentionCalls, TokenCalls):
    """The private cluster as its owner, or a shared server as whichever role the DSN has."""

    def __init__(
        self,
        *,
        dsn: str | None = None,
        home: str | os.PathLike[str] | None = None,
        transport: TransportName = "psycopg",
        start_server: bool = True,
    ) -> None:
        self.settings = settings_for(dsn, home)
        self.store = find_store(self.settings)
        database = Database(self.store, "owner" if self.store.is_private else None, transport)
        database.may_start_server = start_server
        # The room is kept for this: the console, the notifier and the doctor.
        database.leaves_room = False
        self._database = self.database = database

    def apply_schema(self) -> SchemaUpdate:
        """Create or upgrade the schema, and put its functions, policies and grants back as they should be."""
        from taskdb.db import driver, migrate

        self.store.recover(None)
        with driver.connect(self.store.connection_params(None)) as connection:
            return migrate.apply_schema(connection)

    def agents(self) -> Page[Agent]:
        """List the agents."""
        return cast("Page[Agent]", self.call("agent_list"))

    def agent(self, name: str) -> Agent:
        """Find one agent by name."""
        for agent in self.agents()["items"]:
            if agent["name"] == name.lower():
                return agent
        raise NotFound(f"no agent is called {name[:40]}", "`task-db agent list` shows who is.")

    def add_agent(self, name: str, *, orchestrator: bool = False) -> Agent:
        """Add an agent. The result's `dsn` holds its password, which the store can't give again."""
        args = {"name": name, "orchestrator": orchestrator, "first_leads": self.store.is_private}
        return self._with_new_login("agent_add", args)

    def update_agent(self, name: str, *, orchestrator: bool | None = None, new_password: bool = False) -> Agent:
        """Change an agent's rights. With `new_password`, the result has its new `dsn`."""
        args = {"name": name, "orchestrator": orchestrator}
        return self._with_new_login("agent_update", args) if new_password else self.call("agent_update", args)

    def remove_agent(self, name: str, *, reassign: str | None = None) -> Agent:
        """Remove an agent's login, and release what it holds. The `tasks` that it leaves go to `reassign`, if given."""
        return cast("Agent", self.call("agent_remove", {"name": name} | ({"reassign": reassign} if reassign else {})))

    def teams(self) -> Page[Team]:
        """List the teams, with their members."""
        return cast("Page[Team]", self.call("team_list"))

    def add_team(self, name: str, members: Sequence[str] = ()) -> Team:
        """Create a team if there is none of that name, and add members to it."""
        return cast("Team", self.call("team_add", {"name": name, "members": members}))

    def remove_team(self, name: str, members: Sequence[str] = ()) -> Team:
        """Remove these members and release what they hold. With none named, remove a team that has no tasks."""
        return cast("Team", self.call("team_remove", {"name": name, "members": members}))

    def mark_client(self, project: str, *, client: bool = True) -> Project:
        """Keep a project's name out of fleet tasks, or allow it again."""
        return cast("Project", self.call("project_mark_client", {"name": project, "client": client}))

    def client_projects(self) -> Page[Project]:
        """List the projects that are marked as a client's."""
        return cast("Page[Project]", self.call("project_list"))

    def grant(
        self, name: str, amount: int | str, reason: str | None = None, *, idempotency_key: str | None = None
    ) -> Account:
        """Issue new credits to an agent."""
        args = {"name": name, "amount": amount, "reason": reason, "idempotency_key": idempotency_key}
        return cast("Account", self.call("ledger_grant", args))

    def ledger_report(self) -> LedgerReport:
        """Sum up every account, and say whether the books are `balanced`."""
        return cast("LedgerReport", self.call("ledger_report"))

    def rotate_receipt_key(self) -> ReceiptKey:
        """Make a new key on this host. Earlier receipts keep their signatures, and the store their public keys."""
        with self._signer() as signer:
            return signer.add_key(rotate=True)

    def sweep(self, *, start_notifier: bool = True) -> Swept:
        """Apply timeouts, auto-decisions and retention, sign receipts, remove unbound bytes, and see to stale tasks."""
        call = self._announce if start_notifier else self.call
        swept: Swept = call("store_sweep", {"stale_hours": self.settings.get("TASKS_STALE_HOURS")})
        if swept["unsigned_receipts"]:
            with self._signer() as signer:
                swept["unsigned_receipts"] = max(swept["unsigned_receipts"] - signer.sign_waiting(), 0)
        swept["removed"] = self._apply_retention() if swept.get("has_retention") else {}
        return swept

    def _with_new_login(self, function: str, args: Mapping[str, object]) -> Agent:
        from taskdb.db.passwords import Login, new_login, refuses_hashes

        address = self.store.address(None)
        # The private cluster has no passwords: its socket is closed to other OS accounts.
        login = Login(address) if self.store.is_private else new_login(address, self.store.connection_params(None))
        try:
            agent: Agent = self.call(function, {**args, "password_verifier": login.verifier})
        except Unavailable as error:
            if not refuses_hashes(error):
                raise
            made = self.call(function, {**args, "generate_password": True})
            login.password, agent = made.pop("password"), made
        agent["dsn"] = login.dsn(agent["role"])
        return agent
