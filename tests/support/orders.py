"""Shorthands for the tests of orders."""

SAYS_OK = [{"text": "It says so", "check": {"type": "contains", "value": "ok"}}]


def post(poster, content="order", **terms):
    """For bob, unless the terms say who else."""
    is_open = terms.keys() & {"assignee", "participants", "scope", "team"}
    return poster.add(content, review=True, **({} if is_open else {"assignee": "bob"}), **terms)["id"]


def deliver(worker, order, summary="ok", output=None):
    worker.claim(order, start=True)
    return worker.submit(order, output, summary=summary)


def books(admin):
    """Every amount that is not zero."""
    report = admin.ledger_report()
    assert report["balanced"]
    assert report["issued"] == report["owed"] + report["platform"]
    amounts = {account["name"]: account["balance"] for account in report["accounts"]}
    amounts |= {"held": report["held"], "platform": report["platform"]}
    return {name: amount for name, amount in amounts.items() if amount}
