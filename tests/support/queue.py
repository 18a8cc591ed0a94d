"""Shorthands for the queue's tests."""

from tests.support.store import wait_until


def typed(client, brief="work", **fields):
    return client.add(type="freeform", input={"brief": brief}, **fields)["id"]


def finish(client, task_id, output=None):
    client.claim(task_id, start=True)
    return client.submit(task_id, output, summary="done")


def history(client, task_id):
    """The task's status, and how each attempt stands."""
    attempts = client.attempts(task_id)["items"]
    return client.show(task_id)["status"], [attempt["error_code"] or attempt["status"] for attempt in attempts]


def assert_never_tried(client, task_id):
    """It was taken and given back, and its only try is left."""
    wait_until(lambda: client.attempts(task_id)["items"] and client.show(task_id)["status"] != "in_progress")
    assert client.claim(task_id)["attempt"] == 2
