"""Orders, accounts and receipt chains, for people."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from taskdb.base.terminal_text import clip, one_line
from taskdb.brief import local_time
from taskdb.cli.detail_views import heading, order_terms, task_text
from taskdb.cli.output import count, paint
from taskdb.cli.table import table
from taskdb.cli.task_views import STATUS_STYLES, page_footer
from taskdb.wording.terms_text import review_line, unchecked_criteria

if TYPE_CHECKING:
    from taskdb.order_types import Account, History, LedgerReport, Order, Verified


def order(task: Order) -> Iterator[str]:
    status = paint(task["status"], STATUS_STYLES.get(task["status"]))
    yield f"{paint(task['id'], 'bold')}  {status}{', suspended' * task['suspended']}"
    yield from task_text(task)
    yield from order_terms(task)
    chose = task["chose"]
    facts = (
        ("Poster", task["created_by"]),
        ("Open to", task["assignee"] or ", ".join(task["allowed_profiles"]) or task["team"] or "the fleet"),
        ("Declined", ", ".join(task["declined"])),
        (
            "Chosen",
            chose and (f"bid {chose['bid']}. {chose.get('reason', '')}" if "bid" in chose else "the first to take it"),
        ),
        ("Parts", ", ".join(f"{part['task_id'][:8]} ({part['status']})" for part in task["delegated_to"])),
        ("Terms", task["terms_sha256"]),
        ("Criteria", task["criteria_sha256"] if task["criteria"] else None),
    )
    yield ""
    yield from table((), [[(label, "dim"), value] for label, value in facts if isinstance(value, str) and value])
    if task["offers"]:
        rows = [[str(bid["id"]), bid["bidder"], f"{bid['price']:,}", bid["note"] or ""] for bid in task["offers"]]
        yield ""
        yield from table(("BID", "BY", "PRICE", "NOTE"), rows)
    if earlier := task["reviews"][:-1]:
        yield from heading("Earlier reviews")
        yield from (one_line(review_line(review)) for review in earlier)


def account(item: Account) -> Iterator[str]:
    held = f", and {item['held']:,} more in open holds" if item["held"] else ""
    yield f"{item['name']} has {count(item['balance'], 'credit')}{held}."


def history(page: History) -> Iterator[str]:
    rows = [
        [
            local_time(item["created_at"]),
            f"{item['amount'] if item['credit'] == page['name'] else -item['amount']:+,}",
            item["kind"].replace("_", " "),
            (item["task_id"] or "")[:8],
            item["reason"] or "",
        ]
        for item in page["items"]
    ]
    yield from table(("WHEN", "CREDITS", "WHAT", "ORDER", "REASON"), rows) if rows else ["No transfers."]
    yield from page_footer(page, "transfer")


def report(books: LedgerReport) -> Iterator[str]:
    if rows := [[item["name"], f"{item['balance']:,}", f"{item['held']:,}"] for item in books["accounts"]]:
        yield from table(("AGENT", "BALANCE", "HELD"), rows)
        yield ""
    yield f"Issued {books['issued']:,}. Owed to agents: {books['owed']:,}, of which {books['held']:,} is in open holds."
    yield f"The platform has {books['platform']:,} from slashed bonds."
    yield "The balances match the transfers." if books["balanced"] else paint("The books don't balance.", "red")


def chain(node: Verified, branch: str = "", indent: str = "") -> Iterator[str]:
    receipt = node["receipt"]
    checks = receipt["work_order"]["checks"]
    failed = sum(not check["ok"] for check in checks)
    prose = len(unchecked_criteria(receipt["terms"]["criteria"]))
    facts = (
        f"{receipt['poster']} → {receipt['worker']}",
        f"accepted by {receipt['accepted_by']}",
        receipt["price"] and count(receipt["price"], "credit"),
        f"{failed} of {count(len(checks), 'check')} FAILED"
        if failed
        else checks and f"{count(len(checks), 'check')} passed",
        (f"{prose} unchecked" if checks else "unchecked") if prose else None,
    )
    title = clip(one_line(receipt["terms"]["content"]), 60)
    yield f"{branch}{paint(node['task_id'][:8], 'bold')}  {one_line(', '.join(filter(None, facts)))}: {title}"
    below: list[Verified | str] = [*node["children"], *node["not_included"]]
    for child in below:
        fork, rail = ("└─ ", "   ") if child is below[-1] else ("├─ ", "│  ")
        if isinstance(child, str):
            yield f"{indent}{fork}{one_line(child[:8])}  not in this file, so not checked"
        else:
            yield from chain(child, indent + fork, indent + rail)
