"""Reading an account. Only the owner and the administrator read another's."""

from __future__ import annotations

from typing import TYPE_CHECKING, Unpack, cast

from taskdb.client.base import Caller

if TYPE_CHECKING:
    from taskdb.order_types import Account, History
    from taskdb.types import Paging


class AccountCalls(Caller):
    def balance(self, name: str | None = None) -> Account:
        """Show the credits that an agent can spend, and those that are held for open orders."""
        return cast("Account", self.call("ledger_balance", {"name": name}))

    def transfers(self, name: str | None = None, **paging: Unpack[Paging]) -> History:
        """List an agent's transfers, newest first."""
        return cast("History", self.call("ledger_history", {"name": name, **paging}))
