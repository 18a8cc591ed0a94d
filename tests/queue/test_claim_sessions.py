"""A claim belongs to its session."""

import pytest

from taskdb import Conflict, Invalid, LeaseLost
from taskdb.brief import brief_text
from tests.support.orders import post
from tests.support.queue import history, typed

WORKER, SERVER, OTHER_SERVER = "worker-" + "a" * 16, "mcp-" + "a" * 12, "mcp-" + "b" * 12
HOLDERS_WRITES = {
    "done": lambda client, task: client.done(task),
    "failed": lambda client, task: client.update(task, status="failed"),
    "pause": lambda client, task: client.update(task, status="paused"),
    "pending": lambda client, task: client.update(task, status="pending"),
    "submit": lambda client, task: client.submit(task, summary="done"),
    "submit by number": lambda client, task: client.submit(task, summary="done", attempt=1),
    "fail": lambda client, task: client.fail(task, "no"),
    "release": lambda client, task: client.release(task),
    "heartbeat": lambda client, task: client.heartbeat(task, lease=1),
    "ask": lambda client, task: client.ask(task, "Which?"),
    "checkpoint": lambda client, task: client.save_checkpoint(task, b"state"),
    "message": lambda client, task: client.add_messages(task, [{"kind": "info", "text": "hello"}]),
}


@pytest.fixture
def one(store):
    return store.client("ada", session="one")


@pytest.fixture
def two(store):
    return store.client("ada", session="two")


def claimed(client, content="task", **fields):
    return client.claim(client.add(content, **fields)["id"])["id"]


@pytest.mark.parametrize("write", HOLDERS_WRITES.values(), ids=HOLDERS_WRITES)
def test_only_the_claiming_session_writes_as_the_holder(one, two, write):
    task = claimed(one)
    with pytest.raises(Conflict) as refusal:
        write(two, task)
    assert "ada in session one" in refusal.value.hint
    assert f"task-db claim {task[:8]} --take-over" in refusal.value.hint
    assert history(one, task) == ("in_progress", ["running"])
    write(one, task)


@pytest.mark.parametrize("result", [{}, {"summary": "done"}])
def test_batches_pass_over_another_sessions_claim(one, two, result):
    theirs, own = ({"id": claimed(client), "attempt": 1} for client in (one, two))
    assert [item["held"] for item in two.heartbeat_many([theirs, own])] == [False, True]
    refused, done = two.call("task_submit_many", {"items": [theirs | result, own | result], "session": "two"})["items"]
    assert (refused["error"]["code"], done["changed"]) == ("conflict", True)
    assert history(one, theirs["id"]) == ("in_progress", ["running"])


def test_another_session_cannot_decline_a_claimed_order(store, ada):
    order = post(ada, participants=["bob"], reassignable=True)
    store.client("bob", session="one").claim(order)
    with pytest.raises(Conflict, match="a session of yours"):
        store.client("bob", session="two").decline(order)


def test_another_session_may_note_edit_and_cancel_but_keeps_no_lease_alive(store, one, two):
    task = claimed(one)
    lease = one.attempts(task)["items"][0]["lease_ends_at"]
    two.note(task, "seen")
    assert two.update(task, priority=3)["priority"] == 3
    assert one.attempts(task)["items"][0]["lease_ends_at"] == lease
    assert two.cancel(task)["status"] == "cancelled"


def test_another_sessions_switch_restore_and_end_leave_a_claim_alone(one, two):
    task = claimed(one)
    assert two.switch(two.add("next")["id"])["paused"] is None
    two.restore([entry | {"status": "completed"} for entry in two.pending()])
    two.save_end()
    assert history(one, task) == ("in_progress", ["running"])


@pytest.mark.parametrize(
    ("claimer", "writer"), [("one", None), (None, "two"), (SERVER, "shell"), ("shell", SERVER), (WORKER, SERVER)]
)
def test_a_caller_that_may_be_the_claimer_is_not_locked_out(store, claimer, writer):
    task = claimed(store.client("ada", session=claimer))
    client = store.client("ada", session=writer)
    assert not client.start(task)["changed"]
    assert client.done(task)["status"] == "completed"


def test_two_servers_are_two_sessions(store):
    task = claimed(store.client("ada", session=SERVER))
    with pytest.raises(Conflict):
        store.client("ada", session=OTHER_SERVER).done(task)


def test_a_shell_finishes_what_it_released_and_its_server_claimed_again(store, one):
    task = claimed(one)
    one.release(task)
    store.client("ada", session=SERVER).claim(task)
    assert one.done(task)["status"] == "completed"


def test_a_started_task_is_open_to_the_next_session(one, two):
    assert two.done(one.add("task", status="in_progress")["id"])["status"] == "completed"


def test_a_workers_claim_takes_its_number_from_any_session(store, two):
    task = claimed(store.client("ada", session=WORKER))
    with pytest.raises(Conflict):
        two.done(task)
    assert two.heartbeat_many([{"id": task, "attempt": 1}])[0]["held"]
    assert two.submit(task, attempt=1)["status"] == "completed"


def test_taking_over_costs_no_try_and_fences_out_the_old_session(one, two):
    task = typed(one, max_attempts=2)
    one.claim(task, start=True)
    assert two.claim(task, take_over=True)["attempt"] == 2
    assert not two.claim(task, take_over=True)["changed"]
    for attempt in (None, 1):
        with pytest.raises(LeaseLost, match="taken over by session two"):
            one.submit(task, summary="late", attempt=attempt)
    assert not one.heartbeat_many([{"id": task, "attempt": 1}])[0]["held"]
    two.fail(task, retryable=True, code="flaky")
    assert history(one, task) == ("pending", ["taken_over", "flaky"])


@pytest.mark.parametrize("heir", ["two", SERVER, None])
def test_the_old_session_stays_out_whoever_took_over(store, one, heir):
    task = claimed(one)
    new = store.client("ada", session=heir)
    new.claim(task, take_over=True)
    with pytest.raises(LeaseLost):
        one.done(task)
    new.release(task)
    with pytest.raises(LeaseLost):
        one.done(task)


def test_a_session_can_take_its_claim_back(one, two):
    task = claimed(one)
    two.claim(task, take_over=True)
    one.claim(task, take_over=True)
    assert one.done(task)["accepted_attempt"] == 3


def test_taking_over_keeps_an_open_question_and_the_running_timeout(store, one, two, owner):
    task = typed(one, running_timeout=600)
    one.claim(task, start=True, lease=60)
    one.ask(task, "Which?")
    two.claim(task, take_over=True)
    old, new = one.attempts(task)["items"]
    assert new["running_ends_at"] == old["running_ends_at"]
    store.move_clock("2 hours")
    owner.answer(task, "That")
    assert history(one, task) == ("in_progress", ["taken_over", "running"])
    store.move_clock("2 hours 2 minutes")
    assert history(one, task)[1] == ["taken_over", "lease_expired"]


def test_an_order_that_is_taken_over_keeps_its_one_bond(store, admin, ada, bob):
    admin.grant("bob", 10)
    admin.grant("ada", 20)
    order = post(ada, participants=["bob"], price=20, bond=10)
    store.client("bob", session="one").claim(order)
    before = bob.balance()
    heir = store.client("bob", session="two")
    heir.claim(order, take_over=True)
    assert bob.balance() == before
    assert heir.submit(order, summary="ok")["status"] == "review"


def test_taking_over_needs_a_task_of_your_own_agent(one, bob):
    task = claimed(one, scope="fleet")
    with pytest.raises(Conflict, match="ada holds"):
        bob.claim(task, take_over=True)
    with pytest.raises(Invalid, match="needs the id"):
        one.claim(take_over=True)


def test_the_brief_puts_this_sessions_claim_first_and_names_the_others(store, one, two):
    claimed(one, "Mine")
    for _ in range(5):
        claimed(two, "Theirs")
    claimed(store.client("ada", session=SERVER), "Unknown")
    lines = [line[11:] for line in brief_text(one.brief()).splitlines() if line.startswith("- ")]
    assert lines[:3] == [
        "Mine (claimed by this session, attempt 1)",
        f"Unknown (claimed by session {SERVER}, attempt 1)",
        "Theirs (claimed by another session, two, attempt 1)",
    ]


def test_the_command_line_names_the_holder_and_takes_over(cli, one, monkeypatch):
    task = claimed(one)
    monkeypatch.setenv("TASKS_SESSION", "two")
    refusal = cli("done", task, "--json").error
    assert all("[session one] task" in cli(view).out for view in ("list", "board"))
    assert cli(*refusal["hint"].split("`")[1].split()[1:], "--json").json["holder_session"] == "two"
    assert "holder_session" not in cli("export").out
    assert cli("done", task).status == 0


def test_a_workers_session_gives_a_nested_agent_no_hold_on_its_parents_task(store, ada):
    nested = store.client("ada", session=WORKER)
    finished = ada.add("earlier", status="completed")["id"]
    parents = claimed(nested)
    assert nested.claim() is None
    assert nested.switch(ada.add("other")["id"])["paused"] is None
    nested.save_end()
    assert (history(ada, parents), ada.show(finished)["archived_at"]) == (("in_progress", ["running"]), None)
