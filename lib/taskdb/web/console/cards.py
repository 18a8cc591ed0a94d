"""Decision cards. A card shows one thing to decide, and its form names that very thing, so the store can refuse it
once it is out of date. A card's key is that name: what has another key is another card."""

from collections.abc import Container, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from starlette.requests import Request

from taskdb.client import Client
from taskdb.errors import NotFound
from taskdb.owner_types import Digest, FailedItem, WaitingItem
from taskdb.types import Question, TaskDetail
from taskdb.web.console.diffs import Change, read_change


@dataclass
class Card:
    key: str
    # approval, answer, verdict, release or failure.
    kind: str
    # None if the browser has this card already, and needs to know only that it still stands.
    task: TaskDetail | None = None
    item: WaitingItem | FailedItem | None = None
    question: Question | None = None
    change: Change | None = None
    may_decide: bool = False


def shown_cards(request: Request) -> set[str]:
    return set(request.headers.get("x-console-cards", "").split())


def digest_cards(client: Client, digest: Digest, shown: Container[str]) -> Iterator[Card]:
    """What holds up work comes first, then the failures, and then what a night only proposed."""
    waiting = [(item["needs"], item["question"], item) for item in digest["waiting"] if item["needs"] != "landing"]
    failed = [("failure", None, item) for item in digest["failed"]]
    entries: list[tuple[str, int | None, WaitingItem | FailedItem]] = [*waiting, *failed]
    for kind, question, item in sorted(entries, key=lambda entry: entry[0] == "release"):
        key = f"q{question}" if question else f"r{item['revision']}"
        if key in shown:
            yield Card(key, kind)
            continue
        with suppress(NotFound):
            task = client.show(item["id"])
            card = _card(client, task, kind, digest["profile"], item)
            # One that changed between the two reads comes with the next update.
            if card.key == key:
                yield card


def decision_parts(client: Client, task: TaskDetail, reader: str) -> dict[str, Any]:
    """For a task's own page: the `cards` that it begins with, and its `change` unless a card has that."""
    question = _open_question(task)
    kinds = ["approval" if question["kind"] == "approval" else "answer"] if question else []
    cards = [_card(client, task, kind, reader) for kind in kinds or ["verdict"] * (task["status"] == "review")]
    return {"cards": cards, "change": None if any(card.change for card in cards) else _change_of(client, task)}


def _change_of(client: Client, task: TaskDetail) -> Change | None:
    """Read after the task. So a card never has an older diff than its question, and a newer one has voided that."""
    with suppress(NotFound):
        if task["landing"] and task["landing"]["has_diff"]:
            return read_change(client.diff(task["id"]))
    return None


def _card(
    client: Client, task: TaskDetail, kind: str, reader: str, item: WaitingItem | FailedItem | None = None
) -> Card:
    question = _open_question(task) if kind in ("approval", "answer") else None
    card = Card(f"q{question['id']}" if question else f"r{task['revision']}", kind, task, item, question)
    if kind in ("approval", "verdict"):
        card.change = _change_of(client, task)
    if kind == "verdict":
        card.may_decide = client.order(task["id"])["may_judge"]
    else:
        # The digest's command names the profile that it takes, unless that is the reader's.
        is_own = item is not None and not (item["command"] or "").startswith("AGENT_NAME=")
        card.may_decide = reader == "owner" or is_own
    return card


def _open_question(task: TaskDetail) -> Question | None:
    return next((question for question in task["questions"] if question["open"]), None)
