"""Fetching receipts, and the keys that check them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import TYPE_CHECKING, cast

from taskdb.client.base import AgentCaller, Caller
from taskdb.db.database import Database
from taskdb.errors import Forbidden, NotFound

if TYPE_CHECKING:
    from taskdb.client.signing import Signer
    from taskdb.order_types import Receipt, ReceiptKey


class KeyCalls(Caller):
    def receipt_keys(self) -> Sequence[ReceiptKey]:
        """List every public key that the store has signed with, the current one first."""
        keys: list[ReceiptKey] = self.call("receipt_key_list")["items"]
        if keys:
            return keys
        with suppress(Forbidden), self._signer() as signer:
            return [signer.add_key()]
        raise NotFound("the store has no receipt key yet", "The owner makes one with `task-db receipt-key`.")

    @contextmanager
    def _signer(self) -> Iterator[Signer]:
        """On the private cluster any profile may act as the owner. Elsewhere its calls are forbidden."""
        from taskdb.client.signing import Signer

        database = self._database
        if isinstance(database, Database) and database.is_private and database.profile != "owner":
            with closing(database.as_profile("owner")) as owner:
                yield Signer(owner.call, self.settings.home)
        else:
            yield Signer(self.call, self.settings.home)


class ReceiptCalls(KeyCalls, AgentCaller):
    def receipt(self, task_id: str, *, chain: bool = False) -> Receipt:
        """Fetch an accepted order's receipt, or with `chain` those of its delegated parts too.

        On a shared server a `signature` is None until the owner's sweep has run.
        """
        document = self.call("receipt_show", {"id": task_id, "chain": chain})
        if self._database.is_private and not is_signed(document):
            self._sign_waiting()
            document = self.call("receipt_show", {"id": task_id, "chain": chain})
        return cast("Receipt", document)

    def _sign_waiting(self) -> None:
        with self._signer() as signer:
            signer.sign_waiting()


def is_signed(document: Receipt) -> bool:
    return all(receipt["signature"] for receipt in document.get("receipts", [document]))
