"""Tools for delegation: `task-mcp --tools orders`. A worker uses task_claim and task_submit as for any task."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, WithJsonSchema

from task_mcp import compact
from task_mcp.core import Paged, TaskFields
from task_mcp.session import Session
from task_mcp.tool import ADDS, CHANGES, READS, SETTLES, Object, Result, Tool, Words, described, parsed

Criteria = Annotated[Any, BeforeValidator(parsed), WithJsonSchema({"type": "array", "items": {"type": "object"}})]
Offset = Annotated[int, Field(ge=0, description="`next_offset`, to read on")]


class Post(TaskFields):
    """Post an order: work for another agent, on frozen terms, that only a verdict completes.

    Name a worker with assignee or participants, or open it with team or scope fleet."""

    name = "task_order_add"
    hints = ADDS
    content: str | None = described("One-line title")
    criteria: Criteria = described(
        'Up to 10 of {"text", "check"}. A check is optional: {"type": "contains", "min_length" or "max_length", '
        '"value"}, {"type": "contains_any", "values"}, {"type": "has_url", "domain"} or {"type": "json_keys", "keys"}'
    )
    participants: Words | None = None
    reviewer: str | None = described("Gives the verdict in your place")
    reassignable: bool | None = None
    require_output: bool | None = None
    deadline: str | None = described("ISO time, or a duration such as 2h")
    price: int | None = described("Credits, held now and paid on acceptance")
    bond: int | None = described("Up to half the price; the worker loses it if rejected work failed a check")
    bids: bool | None = described("You choose among bidders")
    public: bool | None = None
    delegated_from: str | None = described("The order that you hold and this is a part of")
    allow_redelegate: bool | None = None
    type: str | None = None
    input: Object | None = None
    idempotency_key: str | None = None

    def run(self, client: Session) -> Result:
        return compact.written(client.add(default_repo=client.repo, review=True, **self.given()))


class Show(Tool):
    """An order's terms, bids and latest review with the submitted result. Read it before you take or judge one."""

    name = "task_order"
    hints = READS
    task_id: str
    projection: bool | None = described("Its events as a MACP session instead")
    offset: Offset = 0

    def run(self, client: Session) -> Result:
        if self.projection:
            return compact.document("projection", vars(client.projection(self.task_id)), self.offset)
        task = client.order(self.task_id)
        terms = {key: value for key, value in (task["terms"] or {}).items() if value or key == "allow_redelegate"}
        order = {"terms": terms} | compact.present(task, "review", "offers", "chose", "declined", "delegated_to")
        if review := task.get("review"):
            (attempt,) = client.attempts(task["id"], after=str(review["attempt"] - 1), limit=1)["items"]
            order["result"] = compact.present(attempt, "summary", "output", "error_code", "reason", "retryable")
        return compact.row(task) | compact.document("order", order, self.offset)


class Decline(Tool):
    """Turn an order down, or back out of a reassignable one that you hold."""

    name = "task_decline"
    hints = CHANGES
    task_id: str
    reason: str | None = None
    attempt: int | None = None

    def run(self, client: Session) -> Result:
        task = client.decline(**self.given())
        client.let_go(task["id"], task["attempt"])
        return compact.written(task)


class Verdict(Tool):
    """Accept or reject an order in review, for good. Check the work against its criteria first."""

    name = "task_verdict"
    hints = SETTLES
    task_id: str
    accept: bool
    retry: bool | None = described("With a rejection: reopen it")
    reason: str | None = None
    attempt: int | None = described("The attempt that you judged")

    def run(self, client: Session) -> Result:
        return compact.written(client.verdict(**self.given()))


class Suspend(Tool):
    """Hold up your order and stop its clocks, or with resume let it go on."""

    name = "task_suspend"
    hints = CHANGES
    task_id: str
    resume: bool = False
    reason: str | None = None

    def run(self, client: Session) -> Result:
        return compact.written((client.resume if self.resume else client.suspend)(self.task_id, self.reason))


class Bid(Tool):
    """Offer to do an order that takes bids."""

    name = "task_bid"
    hints = CHANGES
    task_id: str
    price: int
    note: str | None = None

    def run(self, client: Session) -> Result:
        return compact.present(client.bid(**self.given()), "id", "price")


class Choose(Tool):
    """Give your order to a bidder, at its price."""

    name = "task_choose"
    hints = CHANGES
    task_id: str
    bid: int = Field(description="An id from task_order's offers")
    reason: str

    def run(self, client: Session) -> Result:
        return compact.written(client.choose(**self.given()))


class Ledger(Paged):
    """Your credits, and your transfers, newest first."""

    name = "task_ledger"
    hints = READS

    def run(self, client: Session) -> Result:
        page = client.transfers(**self.page())
        items = [compact.present(item, "kind", "amount", "task_id", "created_at") for item in page["items"]]
        return {**client.balance(), "items": items, **compact.paging(page)}


class Receipt(Tool):
    """The signed receipt of an accepted order; with chain, those of its delegated parts too."""

    name = "task_receipt"
    hints = READS
    task_id: str
    chain: bool = False
    offset: Offset = 0

    def run(self, client: Session) -> Result:
        return compact.document("receipt", client.receipt(self.task_id, chain=self.chain), self.offset)


class VerifyReceipt(Tool):
    """Check a receipt's or a chain's signatures and links. An error means that it doesn't hold."""

    name = "task_verify_receipt"
    hints = READS
    receipt: Object
    keys: Words | None = described("Public keys; by default this store's")

    def run(self, client: Session) -> Result:
        from taskdb.receipts import verify_receipt

        tree = verify_receipt(self.receipt, self.keys or [key["public_key"] for key in client.receipt_keys()])
        return {"valid": True} | compact.present(tree, "task_id", "receipt_sha256", "key_id", "not_included")


TOOLS: list[type[Tool]] = [Post, Show, Decline, Verdict, Suspend, Bid, Choose, Ledger, Receipt, VerifyReceipt]
