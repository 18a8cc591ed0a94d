import json

from tests.support.orders import SAYS_OK


def test_an_order_from_posting_to_its_verified_receipt(tools_of, admin):
    ada, bob, cy = map(tools_of, ("ada", "bob", "cy"))
    admin.grant("ada", 50)
    terms = {"criteria": json.dumps(SAYS_OK), "price": "40", "bids": True}
    order = ada("task_order_add", content="Build", participants="bob, cy", **terms)["id"]
    assert bob("task_list", ready=True)["items"][0]["order"] == "price 40, by bids, criteria: 1"
    assert cy("task_decline", task_id=order)["status"] == "pending"
    bob("task_bid", task_id=order, price=30)
    (offer,) = ada("task_order", task_id=order)["order"]["offers"]
    ada("task_choose", task_id=order, bid=offer["id"], reason="only one")
    assert ada("task_suspend", task_id=order)["suspended"]
    ada("task_suspend", task_id=order, resume=True)

    assert 'the summary contains "ok"' in bob("task_claim")["prompt"]
    assert "passed every check" in bob("task_submit", task_id=order, summary="ok")["review"]
    assert bob("task_verdict", task_id=order, accept=True)["error"]["code"] == "forbidden"
    assert ada("task_order", task_id=order)["order"]["result"] == {"summary": "ok"}
    assert ada("task_verdict", task_id=order, accept="true")["status"] == "completed"
    assert (bob("task_ledger")["balance"], bob("task_ledger")["items"][0]["kind"]) == (30, "paid")

    admin.sweep()
    receipt = bob("task_receipt", task_id=order)["receipt"]
    assert cy("task_verify_receipt", receipt=receipt)["valid"]
    assert "was changed" in cy("task_verify_receipt", receipt=receipt | {"price": 31})["error"]["message"]
    assert ada("task_order", task_id=order, projection=True)["projection"]["state"] == "Resolved"
