"""Orders as sessions of MACP's Task Mode."""

import json

import pytest

from taskdb import Conflict, Forbidden, TaskDBError
from tests.support.commands import ROOT
from tests.support.orders import post

# The conformance transcripts of multiagentcoordinationprotocol/macp-runtime, which are not part of this repository.
TRANSCRIPTS = sorted((ROOT.parent / "shared" / "data" / "macp").glob("*.json"))
PROFILES = {"agent://planner": "ada", "agent://worker": "bob"}


@pytest.mark.parametrize("path", TRANSCRIPTS, ids=lambda path: path.stem)
def test_a_conformance_transcript_replays_as_it_states(store, path):
    session = json.loads(path.read_text())
    clients = {sender: store.client(name) for sender, name in PROFILES.items()}
    order = None

    def send(sender, kind, payload):
        client = clients[sender]
        if kind == "TaskRequest":
            # A session is its order, so only the replay knows the initiator before there is one.
            if sender != session["initiator"]:
                raise Forbidden("not the initiator", "")
            return client.add(
                payload["title"],
                description=payload["instructions"],
                assignee=PROFILES[payload["requested_assignee"]],
                participants=[PROFILES[name] for name in session["participants"]],
                deadline=session["ttl_ms"] / 1000,
                idempotency_key=path.stem,
            )
        return {
            "TaskAccept": lambda: client.claim(order),
            "TaskComplete": lambda: client.submit(order, summary=payload["summary"]),
            "TaskFail": lambda: client.fail(
                order, payload["reason"], code=payload["error_code"], retryable=payload["retryable"]
            ),
            "Commitment": lambda: client.verdict(order, payload["outcome_positive"], payload["reason"]),
        }[kind]()

    outcomes = []
    for message in session["messages"]:
        try:
            order = send(message["sender"], message["message_type"], message["payload"])["id"]
            outcomes.append("accept")
        except TaskDBError:
            outcomes.append("reject")

    assert outcomes == [message["expect"] for message in session["messages"]]
    projection = clients[session["initiator"]].projection(order)
    accepted = [message["message_type"] for message in session["messages"] if message["expect"] == "accept"]
    assert [message["message_type"] for message in projection.transcript] == accepted
    assert projection.state == session["expected_final_state"]
    for key in session.get("expected_resolution", {}).keys() & {"action", "outcome_positive"}:
        assert projection.commitment[key] == session["expected_resolution"][key]


def test_the_projection_follows_an_order_through_its_phases(ada, bob, cy):
    order = post(ada, "Build", participants=["bob", "cy"], idempotency_key="session")
    with pytest.raises(Conflict):
        post(ada, "Another", participants=["bob", "cy"], idempotency_key="session")

    def after(_call):
        seen = ada.projection(order)
        flags = [name for name in ("accepted", "complete", "failed", "retryable") if getattr(seen, f"is_{name}")(order)]
        return seen.phase, seen.get_task(order)["status"], seen.progress_of(order), len(seen.active_tasks()), flags

    assert after(cy.decline(order, "busy")) == ("Requested", "requested", 0, 1, [])
    assert after(bob.claim(order)) == ("InProgress", "accepted", 0, 1, ["accepted"])
    assert after(bob.heartbeat(order, progress=0.5)) == ("InProgress", "in_progress", 0.5, 1, ["accepted"])
    assert after(bob.fail(order, code="down", retryable=True)) == ("Failed", "failed", 0.5, 0, ["failed", "retryable"])
    assert after(ada.verdict(order, False, retry=True)) == ("Requested", "requested", 0, 1, [])
    bob.claim(order)
    assert after(bob.submit(order, {"a": 1}, summary="built")) == ("Completed", "completed", 1, 0, ["complete"])
    ada.suspend(order)
    assert (ada.projection(order).state, ada.projection(order).is_committed) == ("Suspended", False)
    ada.resume(order)
    assert after(ada.verdict(order, True, "good")) == ("Committed", "completed", 1, 0, ["complete"])

    seen = ada.projection(order)
    assert (seen.is_committed, seen.latest_progress(), seen.get_task("none")) == (True, 0.5, None)
    assert (seen.failures[0]["error_code"], seen.completions[0]["output"]) == ("down", {"a": 1})
    assert " ".join(message["message_type"].removeprefix("Task") for message in seen.transcript) == (
        "Request Reject Accept Update Fail Accept Complete Commitment"
    )


def test_an_order_that_ends_without_a_verdict_has_no_commitment(ada, bob):
    bob.decline(declined := post(ada))
    ada.cancel(cancelled := post(ada))
    ends = [(p.state, p.get_task()["status"], p.active_tasks()) for p in map(ada.projection, (declined, cancelled))]
    assert ends == [("Failed", "rejected", []), ("Cancelled", "requested", [])]
