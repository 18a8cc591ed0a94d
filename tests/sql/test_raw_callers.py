"""A program that calls the SQL functions itself gets the rules that the CLI, the client and the console get."""

import json

import psycopg
import pytest

from tests.support.orders import deliver, post
from tests.support.store import contents


@pytest.fixture
def call(store):
    def as_profile(profile, function, **args):
        query = f"SELECT tasks.{function}(%s::jsonb)"
        return store.connect(profile).execute(query, [json.dumps(args)]).fetchone()[0]

    return as_profile


def running(client, type="freeform"):
    task = client.add(type=type, input={"brief": "Write it"})["id"]
    client.claim(task, start=True)
    return task


def output_of(client, task):
    return client.attempts(task)["items"][0]["output"]


@pytest.mark.parametrize(
    ("given", "stored"),
    [
        (None, {"summary": "Done"}),
        ({"pages": 2}, {"summary": "Done", "pages": 2}),
        ({"summary": "Its own"}, {"summary": "Its own"}),
    ],
)
def test_a_summary_fills_the_outputs_as_it_does_through_the_client(call, ada, given, stored):
    raw, batched, by_client = running(ada), running(ada), running(ada)
    result = {"summary": "Done", "output": given}
    cid = call("ada", "task_submit", id=raw, **result)["output_cid"]
    call("ada", "task_submit_many", items=[{"id": batched, "attempt": 1, **result}])
    assert ada.submit(by_client, **result)["output_cid"] == cid
    assert [output_of(ada, task) for task in (raw, batched, by_client)] == [stored] * 3
    assert not call("ada", "task_submit", id=by_client, **result)["changed"]


def test_a_summary_stays_out_of_an_output_that_has_no_place_for_it(call, ada):
    call("ada", "type_add", name="count", input_schema={"type": "object"}, output_schema={"type": "object"})
    typed, plain = running(ada, "count"), ada.add("Plain")["id"]
    ada.claim(plain)
    for task in (typed, plain):
        call("ada", "task_submit", id=task, summary="Done", output={"pages": 2})
        assert output_of(ada, task) == {"pages": 2}


def test_a_summary_doesnt_turn_a_list_into_an_output(call, ada):
    with pytest.raises(psycopg.Error, match="output must be a JSON object"):
        call("ada", "task_submit", id=running(ada), summary="Done", output=[1])


def test_empty_criteria_make_an_order_only_along_with_review(call, cli):
    task = {"content": "Check it", "assignee": "bob", "criteria": []}
    assert call("ada", "task_upsert", **task)["terms"] is None
    terms = call("ada", "task_upsert", **task, review=True)["terms"]
    assert terms["criteria"] == []
    # On the command line, typing --criteria at all stands for --review.
    assert cli("add", "Check it", "--assignee", "bob", "--criteria", "[]", "--json").json["terms"] == terms


def test_the_orders_to_review_are_those_that_the_caller_may_judge(call, ada, bob, owner):
    post(ada, "not delivered")
    orders = [post(ada, "ada's"), post(ada, "cy's", reviewer="cy", priority="high")]
    for order in orders:
        deliver(bob, order)
    orders.append(post(ada, "the owner's work", assignee="owner"))
    deliver(owner, orders[-1])

    listed = {name: call(name, "order_review_list") for name in ("ada", "bob", "cy", "owner")}
    assert {name: contents(page) for name, page in listed.items()} == {
        "ada": ["ada's", "the owner's work"],
        "bob": [],
        "cy": ["cy's"],
        "owner": ["cy's", "ada's"],
    }
    assert [owner.order(order)["may_judge"] for order in orders] == [True, True, False]

    first = call("owner", "order_review_list", limit=1)
    second = call("owner", "order_review_list", limit=1, after=first["next"])
    assert (first["total"], contents(first), contents(second), second["next"]) == (2, ["cy's"], ["ada's"], None)
