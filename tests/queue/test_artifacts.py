"""Messages, artifacts and checkpoints."""

from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from taskdb import Client, Conflict, Invalid, LeaseLost, NotFound, TooLarge, Unavailable
from tests.support.queue import typed

BYTES = bytes(range(256)) * 40


def attach(cid, **labels):
    return [{"taskId": None, "role": "context", "artifact": {"cid": cid, **labels}}]


def test_staged_bytes_are_bound_with_the_task_and_reach_its_claimant(ada, bob):
    cid = ada.stage_artifact(BYTES, content_type="application/pdf")["cid"]
    other = typed(ada)
    with pytest.raises(NotFound):
        ada.download_artifact(other, cid)
    with pytest.raises(NotFound, match="staged"):
        typed(ada, references=attach(cid) + attach("bafkreimissing"))
    assert ada.list()["total"] == 1

    task = typed(ada, assignee="bob", references=attach(cid, title="brief.pdf"))
    (artifact,) = bob.claim()["artifacts"]
    assert [artifact[key] for key in ("title", "kind", "content_type", "size", "attempt")] == [
        *("brief.pdf", "input", "application/pdf", len(BYTES), None)
    ]
    assert bob.download_artifact(task, cid) == BYTES


def test_knowing_a_cid_gives_no_access(store, ada, bob, crew):
    cid = ada.stage_artifact(b"secret")["cid"]
    hidden, own = typed(ada, references=attach(cid)), typed(bob)
    for reach in (
        lambda: bob.download_artifact(hidden, cid),
        lambda: bob.download_artifact(own, cid),
        lambda: typed(bob, references=attach(cid)),
        lambda: typed(bob, references=[{"taskId": own, "artifact": {"cid": cid}}]),
        lambda: typed(bob, references=[{"taskId": hidden, "artifact": {"cid": cid}}]),
    ):
        with pytest.raises(NotFound):
            reach()
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        store.connect("bob").execute("SELECT * FROM tasks_internal.blobs")

    ada.stage_artifact(b"secret", team=crew)
    assert bob.download_artifact(typed(bob, references=attach(cid)), cid) == b"secret"
    with pytest.raises(NotFound):
        typed(store.client("cy"), references=attach(cid))


def test_an_upload_belongs_to_a_running_attempt_and_can_feed_the_next_task(ada):
    task = typed(ada, max_attempts=2)
    ada.claim()
    with pytest.raises(Conflict, match="has not started"):
        ada.upload_artifact(task, BYTES)
    ada.heartbeat(task)
    (cid,) = {ada.upload_artifact(task, BYTES, title="log")["cid"] for _ in range(2)}
    ada.release(task), ada.claim(start=True), ada.upload_artifact(task, b"later")

    page = ada.artifacts(task, limit=1)
    assert (page["total"], ada.artifacts(task, after=page["next"])["items"][0]["attempt"]) == (2, 2)
    with pytest.raises(NotFound):
        ada.download_artifact(task, cid, attempt=2)
    follower = typed(ada, references=[{"taskId": task, "artifact": {"cid": cid}}])
    assert [(item["title"], item["kind"]) for item in ada.artifacts(follower)["items"]] == [("log", "input")]


def test_damaged_bytes_are_not_handed_out(store, ada):
    cid = ada.stage_artifact(BYTES)["cid"]
    task = typed(ada, references=attach(cid))
    store.sql("UPDATE tasks_internal.blobs SET bytes = set_byte(bytes, 9, 0)")
    with pytest.raises(Unavailable, match="don't match their hash"):
        ada.download_artifact(task, cid)


def test_bad_content_is_refused(ada):
    with pytest.raises(TooLarge, match="25 MiB"):
        ada.stage_artifact(bytes(25 * 2**20 + 1))
    with pytest.raises(TooLarge, match="25 MiB"):
        ada.call("artifact_stage", {"content_base64": "AAAA" * (25 * 2**20 // 3 + 1)})
    for args in ({}, {"content_base64": "%%"}, {"content_base64": "", "content_type": "text/html\r\nX: y"}):
        with pytest.raises(Invalid):
            ada.call("artifact_stage", args)


def test_the_sweep_removes_only_bytes_that_nothing_holds(store, ada, admin):
    ada.stage_artifact(b"unbound")
    cid = ada.stage_artifact(b"bound")["cid"]
    task = typed(ada, references=attach(cid))
    store.move_clock("47 hours")
    assert admin.sweep()["blobs_removed"] == 0
    store.move_clock("49 hours")
    connection = store.connect("bob")
    with connection.transaction():
        Client(connection=connection).stage_artifact(b"unbound")
        assert admin.sweep()["blobs_removed"] == 0
    store.move_clock("98 hours")
    assert admin.sweep()["blobs_removed"] == 1
    assert ada.download_artifact(task, cid) == b"bound"
    ada.cancel(task), ada.save_end(), ada.prune("0d")
    assert admin.sweep()["blobs_removed"] == 1


def test_each_attempt_keeps_its_last_checkpoint(ada):
    task = typed(ada, max_attempts=2)
    ada.claim()
    with pytest.raises(NotFound):
        ada.checkpoint(task)
    ada.save_checkpoint(task, b"early"), ada.release(task), ada.save_checkpoint(task, b"last word")
    ada.claim()
    with pytest.raises(LeaseLost):
        ada.save_checkpoint(task, b"too late", attempt=1)
    ada.save_checkpoint(task, b"second")
    assert (ada.checkpoint(task, attempt=1), ada.checkpoint(task)) == (b"last word", b"second")
    assert ada.artifacts(task)["total"] == 0


def test_tail_gives_each_message_once_in_order_and_ends_with_the_task(store, ada, bob):
    task = typed(ada, assignee="bob")
    bob.claim(start=True)
    with pytest.raises(Invalid, match="text_delta"):
        bob.add_messages(task, [{"kind": "shout", "text": "x"}])

    def write(writer):
        for n in range(10):
            bob.add_messages(task, [{"kind": "text_delta", "payload": {"writer": writer, "n": n}}] * 15)

    with ThreadPoolExecutor(5) as pool:
        followed = pool.submit(list, ada.tail(task, interval=0.01))
        list(pool.map(write, range(4)))
        bob.submit(task, summary="s")
    assert [message["seq"] for message in followed.result()] == list(range(1, 601))


def test_tail_ends_when_the_holder_has_crashed(store, ada):
    task = typed(ada)
    ada.claim(), ada.heartbeat(task, message="working")
    store.move_clock("1 hour")
    assert [message["payload"] for message in ada.tail(task)] == [{"text": "working"}]
