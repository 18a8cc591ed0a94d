"""The shapes of orders, credits and receipts."""

from typing import Any, Literal, NotRequired, TypedDict

from taskdb.types import Page, Review, Spec, Status, Task, Terms, Written

# A receipt, or {"receipts": […]} for a chain. It is a document to keep and pass on, with its own version.
Receipt = dict[str, Any]


class Bid(TypedDict):
    task_id: str
    id: int
    bidder: str
    price: int
    note: str | None
    created_at: str


class Choice(TypedDict):
    how: Literal["first_take", "bid"]
    bid: NotRequired[int]
    worker: NotRequired[str]
    bids_considered: NotRequired[int]
    lowest_bid: NotRequired[int]
    chosen_price: NotRequired[int]
    posted_price: NotRequired[int]
    reason: NotRequired[str]


class Chosen(Written):
    chose: Choice


class Part(TypedDict):
    task_id: str
    status: Status | None


class Order(Task, Spec, Terms):
    """The keys of `terms` are repeated at the top."""

    frozen: dict[str, Any]
    chose: Choice | None
    declined: list[str]
    may_judge: bool
    delegated_to: list[Part]
    offers: list[Bid]
    reviews: list[Review]


class Account(TypedDict):
    name: str
    balance: int
    held: int
    warnings: NotRequired[list[str]]


class Transfer(TypedDict):
    id: int
    kind: Literal["grant", "price_held", "paid", "refunded", "bond_held", "bond_returned", "bond_slashed"]
    debit: str
    credit: str
    amount: int
    task_id: str | None
    hold_id: int | None
    reason: str | None
    created_at: str


class History(Page[Transfer]):
    name: str


class LedgerReport(TypedDict):
    issued: int
    balances: int
    held: int
    owed: int
    platform: int
    balanced: bool
    accounts: list[Account]


class ReceiptKey(TypedDict):
    key_id: str
    public_key: str
    created_at: str
    retired_at: str | None


class Verified(TypedDict):
    task_id: str
    receipt_sha256: str
    key_id: str
    receipt: Receipt
    children: list["Verified"]
    # Children that it lists, and that the document doesn't hold.
    not_included: list[str]
