"""A decision names what was read, and the store refuses it once that has changed."""

import pytest

from taskdb.errors import Conflict, Invalid
from tests.support.landing import Checker

CHANGES = {
    "claimed": lambda ada, task: ada.claim(task),
    "tried and given back": lambda ada, task: (ada.claim(task), ada.release(task)),
    "asked about": lambda ada, task: ada.ask(task, "Why?"),
    "reworded": lambda ada, task: ada.update(task, description="Something else"),
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_a_retry_or_a_cancel_of_a_task_that_has_changed_does_nothing(ada, owner, change):
    task = ada.add("Task")["id"]
    read = owner.show(task)["revision"]
    change(ada, task)
    before = owner.show(task)
    for decide in (owner.retry, owner.cancel):
        with pytest.raises(Conflict, match="has changed since you read it"):
            decide(task, "words", revision=read)
    assert owner.show(task) == before
    assert owner.cancel(task, revision=before["revision"])["status"] == "cancelled"


def test_a_note_a_priority_or_a_heartbeat_leaves_a_revision_alone(ada, owner):
    ada.claim(task := ada.add("Task")["id"], start=True)
    read = owner.show(task)["revision"]
    ada.note(task, "so far"), ada.update(task, priority=3), ada.heartbeat(task)
    assert owner.retry(task, revision=read)["status"] == "pending"
    with pytest.raises(Invalid, match="of one task"):
        owner.call("task_retry", {"ids": [task, ada.add("Other")["id"]], "revision": read})


@pytest.mark.parametrize(
    ("option", "comment", "answer"), [(1, "no", "Land: no"), (2, "yes", "Send back: yes"), (1, " ", "Land")]
)
def test_a_comment_goes_with_an_option_which_alone_decides(ada, owner, option, comment, answer):
    task = ada.add("Task")["id"]
    checker = Checker(ada)
    checker.work(), checker.end("needs_approval")
    assert owner.answer(task, option=option, comment=comment)["answer"] == answer
    assert (owner.questions(task)["items"][0]["answer"], ada.show(task)["landing"]["approved"]) == (answer, option == 1)
