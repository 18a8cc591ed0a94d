"""A claim whose client has cancelled or left."""

import json
import socket
import time
from contextlib import contextmanager
from urllib.parse import urlsplit

import anyio
import httpx2
import mcp
import psycopg
import pytest
from mcp.client.streamable_http import streamable_http_client

from tests.support.queue import assert_never_tried
from tests.support.store import in_background, wait_until

LEGACY = {"Accept": "application/json, text/event-stream", "MCP-Protocol-Version": "2025-11-25"}


def tool_call(**arguments):
    return {"jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": {"name": "task_claim", "arguments": arguments}}


@contextmanager
def request_that_is_left(caller, path, body, **headers):
    address, content = urlsplit(caller.url), json.dumps(body)
    headers |= LEGACY | {"Host": address.netloc, "Authorization": f"Bearer {caller.token}"}
    headers |= {"Content-Type": "application/json", "Content-Length": len(content)}
    lines = [f"POST {path} HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items()), "", content]
    with socket.create_connection((address.hostname, address.port)) as connection:
        connection.sendall("\r\n".join(lines).encode())
        yield
    time.sleep(0.5)


@contextmanager
def claims_held_up(store):
    with psycopg.connect(store.admin_dsn) as blocker:
        blocker.execute("LOCK tasks.task_attempts IN EXCLUSIVE MODE")
        yield


def assert_takes_nothing(ada):
    task = ada.add("late")["id"]
    time.sleep(1.5)
    assert (ada.show(task)["status"], ada.attempts(task)["items"]) == ("pending", [])


@pytest.mark.parametrize("options", [{}, {"mode": "legacy"}], ids=["2026", "2025"])
@pytest.mark.parametrize("is_under_way", [False, True])
def test_a_cancelled_mcp_claim_keeps_no_task(http, site, store, ada, options, is_under_way):
    async def cancel(then):
        async with (
            httpx2.AsyncClient(headers={"Authorization": f"Bearer {http('ada').token}"}, trust_env=False) as transport,
            mcp.Client(streamable_http_client(f"{site.url}/mcp", http_client=transport), **options) as client,
        ):
            async with anyio.create_task_group() as group:
                group.start_soon(client.call_tool, "task_claim", {"wait": 30})
                await (anyio.to_thread.run_sync(wait_until, store.lock_waits) if is_under_way else anyio.sleep(1))
                group.cancel_scope.cancel()
            await anyio.sleep(0.5)
            await anyio.to_thread.run_sync(then)

    if is_under_way:
        task = ada.add("task", type="freeform", input={"brief": "b"})["id"]
        with psycopg.connect(store.admin_dsn) as blocker:
            blocker.execute("LOCK tasks.task_attempts IN EXCLUSIVE MODE")
            anyio.run(cancel, lambda: (blocker.rollback(), assert_never_tried(ada, task)))
    else:
        anyio.run(cancel, lambda: assert_takes_nothing(ada))


@pytest.mark.parametrize(("path", "body"), [("/mcp", tool_call(wait=30)), ("/v1/claim", {"wait": 30})])
def test_a_waiting_claim_that_is_left_takes_nothing(http, ada, path, body):
    with request_that_is_left(http("ada"), path, body):
        time.sleep(1)
    assert_takes_nothing(ada)


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/mcp", tool_call()),
        ("/v1/claim", {}),
        ("/v1/tasks/{}/claim", {"start": True}),
        ("/v1/claims", {"start": True}),
    ],
)
def test_a_task_taken_as_its_caller_left_is_given_back(http, store, ada, path, body):
    task, caller = ada.add("task", type="freeform", input={"brief": "b"})["id"], http("ada")
    with claims_held_up(store), request_that_is_left(caller, path.format(task), body):
        wait_until(store.lock_waits)
    assert_never_tried(ada, task)


@pytest.mark.parametrize(("path", "body"), [("/mcp", tool_call()), ("/v1/claim", {})])
def test_a_claim_that_the_session_held_before_stays(http, store, path, body):
    ada, caller = store.client("ada", session="one"), http("ada")
    task = ada.claim(ada.add("task")["id"], start=True)["id"]
    body = tool_call(task_id=task) if path == "/mcp" else body
    with claims_held_up(store), request_that_is_left(caller, path, body, **{"X-Tasks-Session": "one"}):
        wait_until(store.lock_waits)
    time.sleep(1)
    assert ada.show(task)["status"] == "in_progress"


def test_nobody_cancels_anothers_claim(http, ada):
    waiting = in_background(http("ada").post, "/mcp", json=tool_call(wait=20), headers=LEGACY)
    time.sleep(1)
    cancellation = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 7}}
    assert http("bob").post("/mcp", json=cancellation, headers=LEGACY).status_code == 202
    ada.add("task")
    assert waiting.result(20).json()["result"]["structuredContent"]["claimed"]
