"""One call that moves several tasks, where moving one of them cancels another."""

import pytest

from taskdb import Admin, Client
from tests.support.orders import books, post

TERMS = {"price": 10, "bond": 5}


def history(client, task_id):
    return [event["to_status"] for event in client.events(task_id, all=True)["items"] if event["to_status"]]


@pytest.mark.parametrize("priority", ["low", "urgent"])
def test_a_batch_leaves_out_the_part_that_it_cancels(ada, bob, cy, admin, funded, priority):
    bob.claim(parent := post(ada, participants=["bob", "cy"]))
    part = post(bob, assignee="cy", delegated_from=parent, priority=priority, **TERMS)
    bob.release(parent)
    plain = cy.add("plain", priority="high")["id"]

    assert [claim["id"] for claim in cy.claim_many(10)] == [plain, parent]

    assert (history(cy, part), cy.attempts(part)["items"]) == (["pending", "cancelled"], [])
    assert books(admin) == {"ada": 100, "bob": 100, "cy": 100}


@pytest.mark.parametrize("is_held", [False, True])
def test_cancelling_a_story_cancels_a_part_once(ada, bob, cy, admin, funded, is_held):
    admin.add_team("crew", ["ada", "bob", "cy"])
    # Ids are random, so over these rounds an order's comes both before and after its part's.
    for _ in range(8):
        story = ada.add("story", kind="story", team="crew")["id"]
        bob.claim(parent := post(ada, parent_id=story))
        part = post(bob, assignee="cy", delegated_from=parent, parent_id=story, **TERMS)
        if is_held:
            cy.claim(part)
        ada.cancel(story)
        assert history(cy, part) == ["pending", *["in_progress"] * is_held, "cancelled"]
    assert books(admin) == {"ada": 100, "bob": 100, "cy": 100}


def test_the_owner_cancelling_a_story_cancels_a_part_once(ada, bob, owner, admin):
    admin.add_team("crew", ["ada", "bob", "cy"])
    story = ada.add("story", kind="story", team="crew")["id"]
    parts = []
    for _ in range(10):
        bob.claim(parent := post(ada, parent_id=story))
        parts.append(post(bob, assignee="cy", delegated_from=parent, parent_id=story))
    owner.cancel(story)
    assert [history(bob, part) for part in parts] == [["pending", "cancelled"]] * 10


@pytest.mark.parametrize("leaves", ["the store", "the team"])
def test_a_worker_that_leaves_revives_no_part(empty, leaves):
    admin = empty.enter_context(Admin(dsn=empty.admin_dsn))
    admin.apply_schema()
    ada, bob, cy = (Client.through(admin, admin.add_agent(name)) for name in ("ada", "bob", "cy"))
    admin.add_team("crew", ["ada", "bob", "cy"])
    admin.grant("cy", 100)
    parts = []
    for _ in range(8):
        bob.claim(parent := post(ada, team="crew", max_attempts=1))
        cy.claim(child := post(bob, team="crew", delegated_from=parent))
        parts.append(post(cy, team="crew", delegated_from=child, price=10))
        bob.claim(parts[-1])

    left = admin.remove_agent("bob") if leaves == "the store" else admin.remove_team("crew", ["bob"])

    assert [history(cy, part) for part in parts] == [["pending", "in_progress", "cancelled"]] * 8
    assert {cy.attempts(part)["items"][0]["status"] for part in parts} == {"cancelled"}
    assert (left["released"], books(admin)) == (8, {"cy": 100})
