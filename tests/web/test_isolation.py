"""Two tokens that take turns on the server's one connection."""

import json

import anyio
import httpx2
import mcp
from mcp.client.streamable_http import streamable_http_client

from tests.support.orders import post
from tests.web.test_api import read_events

SECRET = "xyzzy"


def secret_task(ada):
    """With something of every kind hanging on it."""
    task = ada.add(SECRET, type="freeform", input={"brief": SECRET}, tags=[SECRET])["id"]
    ada.claim(task, start=True)
    ada.note(task, SECRET)
    ada.add_messages(task, [{"text": SECRET}])
    ada.save_checkpoint(task, SECRET.encode())
    ada.ask(task, SECRET)
    ada.call("run_start", {"task": SECRET, "model": SECRET})
    return task, ada.upload_artifact(task, SECRET.encode(), title=SECRET)["cid"]


def test_no_route_shows_or_changes_anothers_personal_task(http, ada, store):
    (task, cid), order = secret_task(ada), post(ada, SECRET, assignee="cy")
    owner_of_it, other = http("ada"), http("bob")
    schema = other.get("/v1/openapi.json").json()
    words = {"on": task, "text": "x", "question": "x", "accept": True, "verdict": "pass", "price": 1, "messages": []}
    before, leaks = store.snapshot(), 0

    for path, routes in schema["paths"].items():
        for verb, route in routes.items():
            if "stream" in path or (verb != "get" and "{id}" not in path):
                continue
            name = json.dumps(route.get("requestBody", "")).partition("schemas/")[2].partition('"')[0]
            body = {key: words[key] for key in schema["components"]["schemas"].get(name, {}).get("required", ())}
            for target in (task, order):
                address = path.format(id=target, cid=cid, on=task, bid=1, name="freeform")
                address += f"?query={SECRET}" * path.endswith("search")
                leaks += verb == "get" and SECRET in owner_of_it.get(address).text
                answer = other.request(verb, address, json=body if verb != "get" else None)
                assert SECRET not in answer.text, address
                assert answer.status_code == (404 if "{id}" in path else 200), (verb, address, answer.text)

    # The same requests do show it to its own token.
    assert (leaks > 20, store.snapshot()) == (True, before)
    assert (other.post("/v1/claim").status_code, other.post("/v1/claims").json()) == (204, [])
    assert (
        store.value(
            "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND usename LIKE '%p_owner'"
        )
        == 1
    )


def test_the_feed_and_the_console_show_only_ones_own(http, ada, bob):
    task, cid = secret_task(ada)
    own = bob.add("own")["id"]
    other = http("bob")
    with other.get("/v1/events/stream?after=0", stream=True) as feed:
        assert read_events(feed, 1)[0][1]["task_id"] == own
    assert own in other.post("/login", data={"token": other.token, "next": "/board"}).text
    for path in (
        "/",
        "/agents",
        "/tasks",
        "/tasks?q=xyz",
        "/runs",
        "/health",
        f"/tasks/{task}",
        f"/tasks/{task}/artifacts/{cid}",
    ):
        assert SECRET not in other.get(path).text


def test_mcp_over_http_acts_as_its_token_in_both_protocol_generations(http, site, ada):
    task, _ = secret_task(ada)

    async def seen_by(token, **options):
        async with (
            httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, trust_env=False) as transport,
            mcp.Client(streamable_http_client(f"{site.url}/mcp", http_client=transport), **options) as client,
        ):
            calls = [("task_list", {}), ("task_show", {"task_id": task}), ("task_search", {"query": SECRET})]
            answers = [SECRET in (await client.call_tool(*call)).content[0].text for call in calls]
            return answers, (await client.call_tool("task_link", {"task_id": task})).structured_content.get("url")

    for options in ({}, {"mode": "legacy"}):
        assert anyio.run(lambda options=options: seen_by(http("ada").token, **options)) == (
            [True] * 3,
            f"{site.url}/tasks/{task}",
        )
        assert anyio.run(lambda options=options: seen_by(http("bob").token, **options)) == ([False] * 3, None)
