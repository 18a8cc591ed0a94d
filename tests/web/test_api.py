import inspect
import json
import signal
import subprocess
import threading

import requests

from taskdb import Client
from tests.support.commands import TASK_DB, program
from tests.support.orders import SAYS_OK, deliver, post


def code_of(response):
    return response.status_code, response.json()["error"]["code"]


def read_events(response, count):
    """The ids and data of the next events of a stream."""
    events, last_id = [], None
    for line in response.iter_lines(chunk_size=1, decode_unicode=True):
        name, _, value = line.partition(": ")
        last_id = value if name == "id" else last_id
        events += [(last_id, json.loads(value))] if name == "data" else []
        if len(events) == count:
            break
    return events


def test_an_order_through_the_seeds_routes(http, admin):
    ada, bob = http("ada"), http("bob")
    admin.grant("ada", 50)
    admin.grant("bob", 50)
    terms = {"participants": ["bob"], "criteria": SAYS_OK, "price": 40, "bond_nano": 10, "bids": True}
    added = ada.post("/v1/tasks", json={"content": "Build", "idempotency_key": "k", **terms})
    task = f"/v1/tasks/{added.json()['id']}"
    assert (added.status_code, bob.get(f"{task}/order").json()["bond"], bob.post("/v1/claim").status_code) == (
        201,
        10,
        204,
    )
    bid = bob.post(f"{task}/bids", json={"price": 30}).json()["id"]
    assert ada.post(f"{task}/bids/{bid}/choose?reason=cheap").json()["assignee"] == "bob"
    assert ada.post(f"{task}/bids/{bid}/choose", json={"reason": "cheaper"}).json()["chose"]["reason"] == "cheaper"

    assert bob.post(f"{task}/claim", headers={"X-Tasks-Session": "s1"}).json()["attempt"] == 1
    assert bob.post(f"{task}/heartbeat", json={"progress": 0.5}).json()["progress"] == 0.5
    bob.post(f"{task}/messages", json={"messages": [{"text": "working"}]})
    cid = bob.post(f"{task}/artifacts?title=a.html", data=b"<b>", headers={"Content-Type": "text/html"}).json()["cid"]
    bob.put(f"{task}/checkpoint", data=b"state")
    assert bob.post(f"{task}/submit", json={"summary": "ok"}).json()["status"] == "review"
    assert code_of(bob.post(f"{task}/verdict", json={"accept": True})) == (403, "forbidden")
    assert code_of(bob.post(f"{task}/heartbeat")) == (409, "lease_lost")
    ada.post(f"{task}/verdict", json={"accept": True})

    assert ada.get(f"{task}/messages").json()["items"][0]["payload"] == {"text": "working"}
    assert (ada.get(f"{task}/artifacts/{cid}").content, ada.get(f"{task}/checkpoint").content) == (b"<b>", b"state")
    assert ada.get(f"{task}/receipt").json()["work_order"]["bond"] == "returned"
    assert (
        ada.get(f"{task}/attempts").json()["items"][0]["session"],
        ada.get(f"{task}/projection").json()["phase"],
    ) == ("s1", "Committed")
    assert ada.get("/v1/tasks?status=completed,failed&status=pending&limit=1").json()["total"] == 1
    assert bob.get("/v1/ledger/balance").json()["balance"] == 80


def test_the_api_covers_the_client(http):
    described = http().get("/v1/openapi.json").json()["paths"].values()
    routed = {route["summary"].lower().replace(" ", "_") for path in described for route in path.values()}
    methods = {name for name, _ in inspect.getmembers(Client, inspect.isfunction) if not name.startswith("_")}
    # The feed and polling stand for the iterators, and the rest is about the Python object.
    assert methods - routed == {"call", "close", "listener", "follow_events", "tail"}


def test_bad_requests_get_our_errors(http):
    ada = http("ada")
    for response, expected, words in [
        (ada.post("/v1/tasks", json={"content": "x", "colour": 1}), (400, "invalid"), "colour: unknown key"),
        (ada.post("/v1/tasks", json={"content": "x", "price": True}), (400, "invalid"), "price"),
        (ada.post("/v1/tasks", json={"content": "\ud800"}), (400, "invalid"), "content"),
        (ada.post("/v1/tasks", data="content=x"), (400, "invalid"), "not a JSON object"),
        (ada.post("/v1/tasks", json={"content": "x" * 4001}), (413, "too_large"), "4,000"),
        (ada.post("/v1/tasks", data=iter([b" " * 2**20] * 4 + [b" "])), (413, "too_large"), "4,194,304"),
        (ada.get("/v1/tasks?colour=red"), (400, "invalid"), "colour"),
        (ada.get("/v1/tasks/0000"), (404, "not_found"), "0000"),
        (ada.get("/v1/nothing"), (404, "not_found"), "not found"),
        (ada.get("/v1/events/stream?after=x"), (400, "invalid"), "cursor"),
    ]:
        assert (code_of(response), words in response.json()["error"]["message"]) == (expected, True), response.text


def test_host_and_origin_are_checked(http, site):
    ada = http("ada")
    for headers in (
        {"Host": "evil.test"},
        {"Host": "127.0.0.1.evil.test"},
        {"Origin": "http://evil.test"},
        {"Origin": "null"},
    ):
        for path in ("/v1/tasks", "/mcp", "/login"):
            assert ada.post(path, json={"content": "x"}, headers=headers).status_code == 403
    assert ada.get("/v1/tasks", headers={"Host": "localhost:1", "Origin": "http://localhost:1"}).json()["total"] == 0


def test_a_token_is_stored_hashed_and_ends_when_revoked_or_expired(http, site, owner_cli, store):
    added = owner_cli("token", "add", "ada", "--expires-in", "1h", "--json").json
    ada, bob = http(), http("bob")
    ada.headers["Authorization"] = f"Bearer {added['token']}"
    assert ada.get("/v1/whoami").json()["profile"] == "ada"
    assert (
        added["token"][4:] not in str(store.sql("SELECT * FROM tasks_internal.tokens")) + owner_cli("token", "list").out
    )
    with bob.get("/v1/events/stream", stream=True) as feed:
        owner_cli("token", "revoke", "bob")
        assert read_events(feed, 1) == []
    store.move_clock("2 hours")
    for caller in (ada, bob, http()):
        assert code_of(caller.get("/v1/tasks")) == code_of(caller.post("/mcp", json={})) == (401, "forbidden")


def test_the_feed_resumes_from_its_last_id(http, ada):
    ada.add("before")
    caller = http("ada")
    with caller.get("/v1/events", headers={"Accept": "text/event-stream"}, stream=True) as feed:
        first, second = (ada.add(name)["id"] for name in ("first", "second"))
        ((last_id, event),) = read_events(feed, 1)
    third = ada.add("third")["id"]
    with caller.get("/v1/events/stream", headers={"Last-Event-ID": last_id}, stream=True) as feed:
        assert [event["task_id"], *(event["task_id"] for _, event in read_events(feed, 2))] == [first, second, third]


def test_a_claim_and_a_question_can_wait(http, site, ada, owner):
    caller = http("ada")
    threading.Timer(0.3, ada.add, ["late"]).start()
    task = caller.post("/v1/claim", json={"wait": 20}).json()["id"]
    assert caller.post(f"/v1/tasks/{task}/ask", json={"question": "Which?"}).json()["open"]
    assert code_of(caller.post(f"/v1/tasks/{task}/answer", json={"answer": "Mine"})) == (403, "forbidden")
    threading.Timer(0.3, owner.answer, [task, "That"]).start()
    assert caller.get(f"/v1/tasks/{task}/answer?wait=20").json()["answer"] == "That"
    threading.Timer(0.3, site.admin.revoke_tokens, ["ada"]).start()
    assert caller.post("/v1/claim", json={"wait": 20}).status_code == 401


def test_without_a_token_only_what_was_made_public_is_read(http, ada, bob):
    public, private = post(ada, public=True, description="terms"), post(ada)
    bob.claim(public)
    ada.claim(part := post(bob, assignee="ada", delegated_from=public))
    ada.submit(part)
    bob.verdict(part, True)
    bob.submit(public)
    deliver(bob, private)
    for order in (public, private):
        ada.verdict(order, True)

    for caller, refusal in ((http(), 401), (http("cy"), 404)):
        terms = caller.get(f"/v1/tasks/{public}/order").json()
        assert (terms["description"], terms.keys() & {"reviews", "offers", "participants"}) == ("terms", set())
        assert caller.get(f"/v1/tasks/{public}/receipt").json()["task_id"] == public
        hidden = [f"{private}/order", f"{private}/receipt", f"{public[:8]}/order", f"{public}/receipt?chain=1", public]
        assert {caller.get(f"/v1/tasks/{path}").status_code for path in hidden} == {refusal}


def test_serve_prints_a_link_that_signs_in_and_stops_cleanly(home):
    task = program("add", "First task", "--json").json["id"]
    command = [TASK_DB, "serve", "--port", "0", "--json"]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as server,
        requests.Session() as browser,
    ):
        try:
            served, browser.trust_env = json.loads(server.stdout.readline()), False
            assert served["url"].startswith("http://127.0.0.1:")
            assert "Sign out" in browser.get(served["sign_in"]).text
            assert "First task" in browser.get(program("show", task, "--json").json["url"]).text
            token = program("token", "add", "newcomer").out.strip()
            assert (
                browser.get(f"{served['url']}/v1/tasks", headers={"Authorization": f"Bearer {token}"}).json()["total"]
                == 0
            )
        finally:
            server.send_signal(signal.SIGTERM)
        assert (server.communicate(timeout=20), server.returncode) == ((b"", b""), 0)


def test_a_session_takes_over_what_it_may_not_submit(http):
    ada = http("ada")
    task = f"/v1/tasks/{ada.post('/v1/tasks', json={'content': 'task'}).json()['id']}"
    one, two = ({"X-Tasks-Session": name} for name in ("one", "two"))
    ada.post(f"{task}/claim", headers=one)
    assert code_of(ada.post(f"{task}/submit", json={}, headers=two)) == (409, "conflict")
    assert ada.post(f"{task}/claim", json={"take_over": True}, headers=two).json()["holder_session"] == "two"
    assert code_of(ada.post(f"{task}/submit", json={}, headers=one))[1] == "lease_lost"
    assert ada.post(f"{task}/submit", json={}, headers=two).json()["status"] == "completed"
