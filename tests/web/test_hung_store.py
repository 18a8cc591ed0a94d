"""The server, when its connections to the store hang."""

import pytest

from tests.support.relay import Relay
from tests.web.test_api import code_of, read_events
from tests.web.test_departures import LEGACY, tool_call


@pytest.fixture
def relay(store, monkeypatch):
    """Ask for it before `http`, and the server connects through it."""
    monkeypatch.setenv("TASKS_CALL_TIMEOUT", "1.5")
    with Relay(store.params("owner")) as relay:
        direct = store.dsn
        monkeypatch.setattr(
            store, "dsn", lambda name: relay.dsn(store.params(name)) if name == "owner" else direct(name)
        )
        yield relay


def test_a_request_ends_as_unavailable_and_the_next_works(relay, http):
    caller = http("ada")
    relay.stall()
    assert code_of(caller.get("/v1/tasks")) == (503, "unavailable")
    assert caller.get("/v1/tasks").json()["total"] == 0


def test_an_mcp_call_ends_as_unavailable_and_the_next_works(relay, http):
    def claim():
        return caller.post("/mcp", json=tool_call(), headers=LEGACY).json()["result"]["structuredContent"]

    caller = http("ada")
    relay.drop_reply(b"task_claim", hang=True)
    assert claim()["error"]["code"] == "unavailable"
    assert claim() == {"claimed": False}


def test_the_feed_goes_on(relay, http, ada):
    with http("ada").get("/v1/events/stream", stream=True) as feed:
        relay.stall()
        task = ada.add("task")["id"]
        assert [event["task_id"] for _, event in read_events(feed, 1)] == [task]
