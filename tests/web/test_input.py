import time

import pytest

JSON = {"Content-Type": "application/json"}


def test_a_relative_time_doesnt_defeat_an_idempotency_key(http):
    caller, body = http("ada"), {"content": "once", "due": "in 2 hours", "idempotency_key": "k"}
    first = caller.post("/v1/tasks", json=body)
    time.sleep(1)
    again = caller.post("/v1/tasks", json=body)
    assert (first.status_code, again.status_code, again.json().get("id")) == (201, 200, first.json()["id"])


@pytest.mark.parametrize(
    "bulk",
    ["[0" + ",0" * 600_000 + "]", *("[" * levels + "]" * levels for levels in (70, 300, 900, 100_000))],
    ids=["long", "70", "300", "900", "100000"],
)
def test_size_and_depth_are_refused_before_validation(http, bulk):
    body = '{"type": "freeform", "input": {"no brief": BULK}}'.replace("BULK", bulk)
    response = http("ada").post("/v1/tasks", data=body, headers=JSON)
    assert (response.status_code, response.json()["error"]["code"]) == (413, "too_large")
