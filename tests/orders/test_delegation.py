"""Who may do what to an order, and when."""

import itertools

import psycopg
import pytest

from taskdb import Conflict, Forbidden, Invalid, LeaseLost, NotFound, Worker
from tests.support.orders import SAYS_OK, deliver, post
from tests.support.queue import history
from tests.support.store import contents


@pytest.mark.parametrize(
    "term",
    [
        *({flag: True} for flag in ("review", "reassignable", "require_output", "public")),
        *({"criteria": ["works"]}, {"participants": ["bob"]}, {"reviewer": "cy"}, {"deadline": "1h"}, {"price": 0}),
        {"allow_redelegate": False},
    ],
)
def test_any_term_makes_an_order(ada, term):
    assert ada.add("task", assignee="bob", **term)["terms"]["depth"] == 0
    assert ada.add("task", review=False, criteria=[], allow_redelegate=True, price=None)["terms"] is None


def test_the_poster_need_not_be_in_the_pool_and_is_never_the_worker(ada, bob, cy):
    for nobody in ({}, {"assignee": "ada"}, {"participants": ["ada"]}, {"assignee": "bob", "reviewer": "bob"}):
        with pytest.raises(Invalid, match="needs a worker"):
            ada.add("order", review=True, **nobody)
    pooled, open_to_all = (
        post(ada, "pooled", participants=["ada", "bob"]),
        post(ada, "open", scope="fleet", reviewer="cy"),
    )

    assert (ada.claim(), cy.claim(), contents(ada.ready()), contents(bob.ready())) == (
        None,
        None,
        [],
        ["pooled", "open"],
    )
    for agent, order in ((ada, pooled), (ada, open_to_all), (cy, open_to_all)):
        with pytest.raises(Forbidden, match="can't be the worker"):
            agent.claim(order)
    with pytest.raises(NotFound):
        cy.order(pooled)
    assert [claim["id"] for claim in bob.claim_many()] == [pooled, open_to_all]


def test_only_the_requested_assignee_accepts_or_declines_and_only_the_active_one_reports(ada, bob, cy):
    order = post(ada, assignee="bob", participants=["bob", "cy"])
    assert cy.order(order)["participants"] == ["bob", "cy"]
    for call in (cy.claim, cy.decline):
        with pytest.raises(Forbidden, match="assigned to bob"):
            call(order)
    bob.claim(order)
    for agent, call in itertools.product((ada, cy), ("heartbeat", "submit", "fail", "release")):
        with pytest.raises(Forbidden):
            getattr(agent, call)(order)
    with pytest.raises(Invalid, match="progress"):
        bob.heartbeat(order, progress=1.5)


def test_one_decline_is_no_veto_but_the_last_fails_the_order(ada, bob, cy):
    order = post(ada, participants=["bob", "cy"])
    assert bob.decline(order, "no capacity")["status"] == "pending"
    assert (bob.decline(order)["changed"], bob.claim(), cy.ready()["total"]) == (False, None, 1)
    with pytest.raises(Forbidden, match="declined"):
        bob.claim(order)
    assert cy.decline(order)["status"] == "failed"
    assert bob.decline(post(ada))["status"] == "failed"


def test_a_worker_backs_out_only_of_a_reassignable_order(ada, bob, cy):
    fixed = post(ada, participants=["bob", "cy"])
    flexible = post(ada, assignee="bob", participants=["bob", "cy"], reassignable=True)
    bob.claim_many()
    with pytest.raises(Conflict, match="bob holds"):
        cy.claim(fixed)
    with pytest.raises(Forbidden, match="not reassignable"):
        bob.decline(fixed)
    assert bob.decline(flexible, "too hard")["assignee"] is None
    assert (cy.claim()["id"], history(ada, flexible)) == (flexible, ("in_progress", ["declined", "running"]))


def test_submit_and_fail_lead_to_review_and_only_a_verdict_resolves_it(ada, bob):
    order = post(ada)
    waiting = ada.add("next", depends_on=[order])["id"]
    with pytest.raises(Conflict, match="not in review"):
        ada.verdict(order, True)
    bob.claim(order)
    assert bob.fail(order, "down", code="api", retryable=True)["status"] == "review"
    with pytest.raises(Conflict, match="no work to accept"):
        ada.verdict(order, True)
    assert ada.verdict(order, False, "try again", retry=True)["status"] == "pending"

    submitted = deliver(bob, order)
    assert (submitted["status"], submitted["accepted_attempt"], submitted["unblocked"]) == ("review", None, [])
    assert (bob.submit(order, summary="ok")["changed"], ada.brief()["to_review"]["total"]) == (False, 1)
    with pytest.raises(Conflict, match="another result"):
        bob.submit(order, summary="better")
    with pytest.raises(Conflict, match="attempt 2"):
        ada.verdict(order, True, attempt=1)

    accepted = ada.verdict(order, True)
    assert (accepted["status"], accepted["accepted_attempt"], accepted["unblocked"]) == ("completed", 2, [waiting])
    assert ada.verdict(order, True)["changed"] is False
    with pytest.raises(Conflict):
        ada.verdict(order, False)


def test_a_rejection_fails_the_order_and_a_retry_needs_a_new_claim(ada, bob):
    order = post(ada)
    deliver(bob, order)
    ada.verdict(order, False, "no tests", retry=True)
    with pytest.raises(LeaseLost):
        bob.submit(order, summary="ok")
    assert bob.claim(order)["review"]["reason"] == "no tests"
    bob.submit(order, summary="ok")
    assert ada.verdict(order, False)["status"] == "failed"
    with pytest.raises(NotFound, match="no receipt"):
        ada.receipt(order)


def test_nobody_who_ever_held_an_attempt_gives_the_verdict(ada, bob, cy, owner):
    order = post(ada, scope="fleet")
    for former in (owner, cy):
        former.claim(order)
        former.release(order)
    deliver(bob, order)
    for agent in (bob, cy, owner):
        with pytest.raises(Forbidden, match="worked on"):
            agent.verdict(order, True)
    assert ada.verdict(order, True)["status"] == "completed"


def test_a_designated_reviewer_judges_in_the_posters_place_and_the_owner_may_too(ada, bob, cy, owner):
    first, second = post(ada, reviewer="cy"), post(ada, reviewer="cy")
    for order in (first, second):
        deliver(bob, order)
    with pytest.raises(Forbidden, match="only cy"):
        ada.verdict(first, True)
    assert (ada.brief()["to_review"]["total"], cy.brief()["to_review"]["total"]) == (0, 2)
    cy.note(first, "looks right")
    assert cy.verdict(first, True)["status"] == owner.verdict(second, True)["status"] == "completed"


def test_the_terms_may_require_an_output(ada, bob):
    order = post(ada, require_output=True)
    bob.claim(order)
    for nothing in (None, {}):
        with pytest.raises(Invalid, match="require an output"):
            bob.submit(order, nothing, summary="trust me")
    assert bob.submit(order, {"url": "x"})["status"] == "review"


def test_the_deadline_ends_waiting_and_running_orders_but_not_a_review(ada, bob, store):
    waiting, running, delivered = (post(ada, deadline="10min") for _ in range(3))
    bob.claim(running)
    deliver(bob, delivered)
    store.move_clock("9 minutes")
    bob.heartbeat(running)
    store.move_clock("11 minutes")
    with pytest.raises(LeaseLost, match="deadline_passed"):
        bob.submit(running, summary="late")
    assert (history(ada, waiting), history(ada, running)) == (("expired", []), ("expired", ["deadline_passed"]))
    assert ada.verdict(delivered, True)["status"] == "completed"
    with pytest.raises(Invalid, match="has passed"):
        post(ada, deadline="2020-01-01")


def test_suspension_refuses_work_and_banks_the_deadline_and_the_lease(ada, bob, owner, admin, store):
    waiting, running, delivered = (post(ada, deadline="30min") for _ in range(3))
    bob.claim(running, lease=600)
    deliver(bob, delivered)
    store.move_clock("5 minutes")
    for agent in (bob, owner):
        with pytest.raises(Forbidden):
            agent.suspend(running)
    assert all(ada.suspend(order)["suspended"] for order in (waiting, running, delivered))

    store.move_clock("2 days 5 minutes")
    admin.sweep()
    refused = [(bob.claim, waiting), (bob.decline, waiting), (lambda order: ada.verdict(order, True), delivered)]
    for call, order in refused + [(call, running) for call in (bob.heartbeat, bob.submit, bob.fail, bob.release)]:
        with pytest.raises(Conflict, match="suspended"):
            call(order)
    assert (bob.claim(), bob.heartbeat_many([{"id": running, "attempt": 1}])[0]["held"]) == (None, True)
    for order in (waiting, running):
        ada.resume(order)

    def at(minutes):
        store.move_clock(f"2 days {minutes} minutes")
        return [ada.show(order)["status"] for order in (waiting, running)]

    assert [at(9), at(11), at(29), at(31)] == [["pending", "in_progress"], *[["pending"] * 2] * 2, ["expired"] * 2]
    assert owner.resume(delivered)["suspended"] is False


def test_no_route_edits_the_terms_or_skips_the_verdict(ada, bob, cy, store):
    story = ada.add("story", kind="story", scope="fleet")["id"]
    order = post(ada, scope="fleet", parent_id=story, criteria=SAYS_OK, description="the job")
    frozen = ada.order(order)["terms_sha256"]

    def nothing_works():
        before = store.snapshot()
        for agent, status in itertools.product((ada, bob, cy), ("completed", "failed", "review", "paused", "expired")):
            if status != ada.show(order)["status"]:
                with pytest.raises((Conflict, Forbidden, LeaseLost)):
                    agent.update(order, status=status)
            entries = [task | {"status": status, "content": "easier", "terms": None} for task in agent.pending()]
            agent.restore([entry for entry in entries if entry["id"] == order])
        for change in ({"content": "easier"}, {"description": None}, {"scope": "personal"}, {"price": 5}):
            with pytest.raises((Forbidden, Invalid)):
                ada.update(order, **change)
        for change in ({"priority": 3}, {"status": "cancelled"}):
            with pytest.raises((Forbidden, Conflict)):
                cy.update(order, **change)
        assert store.snapshot() == before

    nothing_works()
    with pytest.raises(Conflict, match="claim"):
        bob.start(order)
    bob.claim(order)
    nothing_works()
    bob.submit(order, summary="no")
    nothing_works()
    for task in (order, story):
        with pytest.raises(Conflict, match="verdict"):
            ada.cancel(task)

    for statement in (
        "UPDATE tasks.tasks SET status = 'completed'",
        "UPDATE tasks.task_orders SET terms = '{}'",
        "UPDATE tasks.task_reviews SET checks = '[]'",
        "INSERT INTO tasks.ledger_accounts VALUES ('ada', 1)",
        "INSERT INTO tasks.receipts SELECT * FROM tasks.receipts",
    ):
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            store.connect("ada").execute(statement)
    for statement in ("UPDATE tasks.task_orders SET terms = '{}'", "UPDATE tasks.tasks SET content = 'x'"):
        with pytest.raises(psycopg.Error, match="frozen"):
            store.sql(statement)
    assert ada.update(order, priority=3)["terms"]["terms_sha256"] == frozen


def test_restore_doesnt_bring_back_an_order_as_a_plain_task(ada, store):
    ada.cancel(order := post(ada))
    saved = ada.show(order) | {"id": order[:-1] + ("0" if order[-1] != "0" else "1"), "status": "pending"}
    assert ada.restore([saved])["items"][0]["outcome"] == "order"


def test_a_worker_submits_an_order_once_it_is_resumed(ada, bob):
    order = post(ada, type="freeform", input={"brief": "x"}, criteria=SAYS_OK)
    plain = bob.add("own task")["id"]

    def handler(job):
        if job.id == order:
            ada.suspend(order)
        else:
            ada.resume(order)
        return "ok"

    assert Worker(handler, client=bob).run(until_empty=True)["completed"] == 2
    assert (ada.show(order)["review"]["verdict"], bob.show(plain)["status"]) == ("pass", "completed")


def test_a_fleet_order_keeps_private_text_out(ada, bob):
    with pytest.raises(Invalid, match="criteria"):
        post(ada, scope="fleet", criteria=["See /etc/hosts"])
    with pytest.raises(Invalid, match="reason"):
        bob.decline(post(ada, scope="fleet"), "mail bob@example.com")


def test_a_poster_who_leaves_the_team_still_judges_and_a_retry_outlasts_claim_within(ada, bob, admin, store):
    admin.add_team("crew", ["ada", "bob"])
    deliver(bob, order := post(ada, team="crew", claim_within=60))
    admin.remove_team("crew", ["ada"])
    store.move_clock("1 hour")
    assert ada.verdict(order, False, retry=True)["status"] == "pending"
