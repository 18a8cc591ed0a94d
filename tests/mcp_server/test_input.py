import time

import pytest


def test_a_relative_time_doesnt_defeat_an_idempotency_key(call):
    request = {"type": "freeform", "input": {"brief": "once"}, "due": "in 2 hours", "idempotency_key": "k"}
    first = call("task_create", **request)
    time.sleep(1)
    assert call("task_create", **request).get("id") == first["id"]


def test_a_deadline_in_digits_is_a_day(call, ada):
    order = call("task_order_add", content="order", assignee="bob", deadline=20900615)
    assert ada.show(order["id"])["terms"]["deadline"].startswith("2090-06-1")


@pytest.mark.parametrize(
    "bulk",
    ["[0" + ",0" * 600_000 + "]", *("[" * levels + "]" * levels for levels in (70, 300, 900, 100_000))],
    ids=["long", "70", "300", "900", "100000"],
)
def test_size_and_depth_are_refused_before_validation(call, bulk):
    refusal = call("task_create", type="freeform", input='{"no brief": BULK}'.replace("BULK", bulk))
    assert refusal["error"]["code"] == "too_large"
