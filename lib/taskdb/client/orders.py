"""Delegation. An order is posted with `add`, and worked on with `claim`, `submit` and `fail`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, cast

from taskdb.client.receipts import ReceiptCalls
from taskdb.errors import Unavailable

if TYPE_CHECKING:
    from taskdb.client.projection import Projection
    from taskdb.order_types import Bid, Chosen, Order
    from taskdb.types import Review, Written


class OrderCalls(ReceiptCalls):
    def order(self, task_id: str) -> Order:
        """Show an order's terms, the bids that you may see, and each review."""
        return cast("Order", self.call("order_show", {"id": task_id}))

    def decline(
        self, task_id: str, reason: str | None = None, *, attempt: int | None = None, no_notify: bool = False
    ) -> Written:
        """Turn an order down, or back out of a reassignable one that you hold."""
        args = {"id": task_id, "reason": reason, "attempt": attempt, "no_notify": no_notify}
        return cast("Written", self._write("order_decline", args, announce=True))

    def verdict(
        self,
        task_id: str,
        accept: bool,
        reason: str | None = None,
        *,
        retry: bool = False,
        attempt: int | None = None,
        no_notify: bool = False,
    ) -> Written:
        """Accept or reject submitted work. `retry` reopens a rejected order. `attempt` pins what you judged."""
        args = {"id": task_id, "accept": accept, "retry": retry, "reason": reason, "attempt": attempt}
        task: Written = self._write("order_verdict", {**args, "no_notify": no_notify}, announce=True)
        if task["status"] == "completed" and self._database.is_private:
            try:
                self._sign_waiting()
            except Unavailable as error:
                task["warnings"].append(f"The verdict stands, but its receipt is not signed yet: {error}")
        return task

    def give_opinion(
        self,
        task_id: str,
        verdict: Literal["pass", "fail"],
        reason: str | None = None,
        *,
        model: str | None = None,
        attempt: int | None = None,
    ) -> Review:
        """Record a model's view of submitted work, beside the machine checks."""
        args = {"id": task_id, "verdict": verdict, "reason": reason, "model": model, "attempt": attempt}
        return cast("Review", self._write("order_opinion", args))

    def suspend(self, task_id: str, reason: str | None = None) -> Written:
        """Hold up an order that you posted, and stop its deadline and lease."""
        return cast("Written", self._write("order_suspend", {"id": task_id, "reason": reason}))

    def resume(self, task_id: str, reason: str | None = None) -> Written:
        """Let a suspended order go on, with the time that it had left."""
        return cast("Written", self._write("order_resume", {"id": task_id, "reason": reason}))

    def bid(self, task_id: str, price: int | str, note: str | None = None) -> Bid:
        """Offer to do an order for a price. It replaces your earlier bid."""
        return cast("Bid", self._write("order_bid", {"id": task_id, "price": price, "note": note}))

    def choose(self, task_id: str, bid: int | str, reason: str) -> Chosen:
        """Give the order to a bidder, at its price."""
        return cast("Chosen", self._write("order_choose", {"id": task_id, "bid": bid, "reason": reason}))

    def projection(self, task_id: str) -> Projection:
        """Read an order's events as a session of the Multi-Agent Coordination Protocol."""
        from dataclasses import fields

        from taskdb.client.projection import Projection

        folded = self.call("order_projection", {"id": task_id})
        return Projection(**{field.name: folded[field.name] for field in fields(Projection)})
