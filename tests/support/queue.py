"""Shorthands for the queue's tests."""


def typed(client, brief="work", **fields):
    return client.add(type="freeform", input={"brief": brief}, **fields)["id"]


def finish(client, task_id, output=None):
    client.claim(task_id, start=True)
    return client.submit(task_id, output, summary="done")


def history(client, task_id):
    """The task's status, and how each attempt stands."""
    attempts = client.attempts(task_id)["items"]
    return client.show(task_id)["status"], [attempt["error_code"] or attempt["status"] for attempt in attempts]
