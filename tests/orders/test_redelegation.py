import pytest

from taskdb import Forbidden, Invalid, LeaseLost
from tests.support.orders import books, deliver, post


def test_only_the_current_worker_delegates_and_only_before_it_submits(ada, bob, store):
    parent = post(ada)

    def refused(agent, error, **more):
        with pytest.raises(error):
            post(agent, assignee="cy", delegated_from=parent, **more)

    refused(bob, Forbidden)
    bob.claim(parent)
    refused(ada, Forbidden)
    store.move_clock("2 hours")
    refused(bob, LeaseLost)
    bob.claim(parent)
    child = post(bob, assignee="cy", delegated_from=parent, attempt=2)
    assert ada.order(parent)["delegated_to"] == [{"task_id": child, "status": "pending"}]
    bob.submit(parent, attempt=2)
    refused(bob, Forbidden)
    with pytest.raises(Invalid, match="not an order"):
        post(ada, delegated_from=ada.add("plain", status="in_progress")["id"])


def test_a_chain_ends_at_depth_3_or_where_the_terms_say(ada, bob):
    order = post(ada)
    for depth, (worker, other) in enumerate([(bob, "ada"), (ada, "bob"), (bob, "ada")], 1):
        worker.claim(order)
        order = post(worker, assignee=other, delegated_from=order)
        assert ada.order(order)["depth"] == depth
    ada.claim(order)
    with pytest.raises(Forbidden, match="depth 3"):
        post(ada, delegated_from=order)
    bob.claim(closed := post(ada, allow_redelegate=False))
    with pytest.raises(Forbidden, match="forbid"):
        post(bob, assignee="cy", delegated_from=closed)


def test_a_childs_deadline_is_capped_at_its_parents(ada, bob, store):
    parent = bob.claim(post(ada, deadline="50min"))
    cap = parent["terms"]["deadline"]
    children = [post(bob, assignee="cy", delegated_from=parent["id"], deadline=d) for d in (None, "2d", "45min")]
    assert [bob.order(child)["deadline"] == cap for child in children] == [True, True, False]
    bob.suspend(children[2])
    store.move_clock("20 minutes")
    assert bob.resume(children[2])["terms"]["deadline"] == cap


def test_cancelling_a_parent_strands_no_hold(ada, bob, cy, admin, funded):
    terms = {"price": 10, "bond": 5}
    bob.claim(parent := post(ada, **terms))
    waiting, running, delivered = (post(bob, assignee="cy", delegated_from=parent, **terms) for _ in range(3))
    cy.claim(running)
    ada.claim(grandchild := post(cy, assignee="ada", delegated_from=running, **terms))
    deliver(cy, delivered)

    ada.cancel(parent)

    assert [cy.show(o)["status"] for o in (waiting, running, grandchild, delivered)] == [*["cancelled"] * 3, "review"]
    bob.verdict(delivered, True)
    assert books(admin) == {"ada": 100, "bob": 90, "cy": 110}


def test_a_child_cant_slip_in_behind_its_parents_cancel(ada, bob, admin, funded, store):
    bob.claim(parent := post(ada))
    store.race(
        lambda bob: post(bob, assignee="cy", delegated_from=parent, price=10),
        lambda ada: ada.cancel(parent),
        names=("bob", "ada"),
    ).result()
    assert "held" not in books(admin)


def test_a_reviewer_cant_work_on_a_part_of_what_it_will_judge(ada, bob, cy):
    bob.claim(parent := post(ada, reviewer="cy"))
    ada.claim(part := post(bob, assignee="ada", delegated_from=parent))
    with pytest.raises(Invalid, match="needs a worker"):
        post(bob, assignee="cy", delegated_from=parent)
    with pytest.raises(Forbidden, match="you review"):
        cy.claim(post(ada, scope="fleet", delegated_from=part))


def test_an_earlier_workers_parts_end_and_are_not_the_next_workers(ada, bob, cy, owner, admin, funded):
    bob.claim(parent := post(ada, participants=["bob", "cy"]))
    accepted, waiting = (post(bob, assignee="owner", delegated_from=parent, price=10) for _ in range(2))
    deliver(owner, accepted)
    bob.verdict(accepted, True)
    bob.release(parent)
    deliver(cy, parent)
    ada.verdict(parent, True)
    (receipt,) = cy.receipt(parent, chain=True)["receipts"]
    assert (receipt["work_order"]["children"], bob.show(waiting)["status"]) == ([], "cancelled")
    assert "held" not in books(admin)


def test_a_part_isnt_reopened_under_a_cancelled_parent(ada, bob, cy, admin, funded):
    bob.claim(parent := post(ada))
    deliver(cy, part := post(bob, assignee="cy", delegated_from=parent, price=10))
    ada.cancel(parent)
    assert (bob.verdict(part, False, retry=True)["status"], "held" in books(admin)) == ("cancelled", False)
