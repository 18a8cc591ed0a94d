"""The real program, over real pipes."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

import anyio
import mcp
import psycopg
import pytest

from tests.support.commands import TASK_DB, program
from tests.support.queue import assert_never_tried
from tests.support.server import not_behind_a_pooler
from tests.support.store import wait_until

TASK_MCP = str(Path(TASK_DB).with_name("task-mcp"))
HANDSHAKE = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "0"}}


def with_client(work, *arguments, **options):
    async def run():
        parameters = mcp.StdioServerParameters(command=TASK_MCP, args=list(arguments), env=dict(os.environ))
        async with mcp.Client(parameters, **options) as client:
            return await work(client)

    return anyio.run(run)


def raw_answers(*requests, arguments=()):
    """Each line that the server wrote to stdout, in answer to the handshake and these requests."""
    with subprocess.Popen([TASK_MCP, *arguments], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        lines = []
        for number, (method, params) in enumerate([("initialize", HANDSHAKE), *requests]):
            message = json.dumps({"jsonrpc": "2.0", "id": number, "method": method, "params": params}) + "\n"
            message += '{"jsonrpc": "2.0", "method": "notifications/initialized"}\n' * (number == 0)
            server.stdin.write(message.encode())
            server.stdin.flush()
            lines.append(server.stdout.readline())
        assert (server.communicate(timeout=20)[0], server.returncode) == (b"", 0)
    assert [json.loads(line)["id"] for line in lines] == list(range(len(lines)))
    return lines[1:]


@pytest.mark.parametrize(("options", "version"), [({}, "2026-07-28"), ({"mode": "legacy"}, "2025-11-25")])
def test_both_protocol_generations(cli, ada, options, version):
    async def work(client):
        added = await client.call_tool("task_add", {"content": "naïve 🙂", "priority": "2"})
        refused = await client.call_tool("task_add", {"content": "x", "colour": "red"})
        names = [tool.name for tool in (await client.list_tools()).tools]
        return client.protocol_version, added.structured_content["id"], refused.is_error, "task_search" in names

    spoken, task, refused, has_search = with_client(work, "--tools", "planning", **options)

    assert (spoken, refused, has_search) == (version, True, True)
    shown = ada.show(task)
    assert (shown["content"], shown["priority"], shown["events"][0]["session"][:4]) == ("naïve 🙂", 2, "mcp-")


def test_the_default_tools_are_few_small_and_rightly_annotated():
    listing, no_identity = raw_answers(("tools/list", {}), ("tools/call", {"name": "task_list"}))

    assert len(listing) < 10_000
    hints = {tool["name"].removeprefix("task_"): tool["annotations"] for tool in json.loads(listing)["result"]["tools"]}
    assert set(hints) == {
        "add",
        "list",
        "pending",
        "update",
        "switch",
        "save_end",
        "prune",
        "brief",
        "show",
        "note",
        "claim",
        "submit",
        "ask",
        "link",
    }
    assert {name for name in hints if hints[name].get("readOnlyHint")} == {"list", "pending", "brief", "show", "link"}
    assert {name for name in hints if hints[name].get("destructiveHint")} == {"save_end", "prune"}
    assert "task-db init" in json.loads(no_identity)["result"]["structuredContent"]["error"]["hint"]


def test_with_the_database_down_a_tool_error_names_the_fix(tmp_path, monkeypatch):
    monkeypatch.setenv("AGENT_NAME", "ada")
    monkeypatch.setenv("TASKS_DSN", f"host={tmp_path}")
    result = json.loads(raw_answers(("tools/call", {"name": "task_brief"}))[0])["result"]
    assert (result["isError"], result["structuredContent"]["error"]["code"]) == (True, "unavailable")
    assert "Check TASKS_DSN" in result["content"][0]["text"]


def test_a_cold_start_writes_only_json_rpc(home):
    (answer,) = raw_answers(("tools/call", {"name": "task_add", "arguments": {"content": "first"}}))
    assert json.loads(answer)["result"]["structuredContent"]["content"] == "first"


def test_the_server_carries_on_after_postgresql_restarts(home):
    def crash():
        os.kill(program("db", "status", "--json").json["pid"], signal.SIGKILL)
        wait_until(lambda: not program("db", "status", "--json").json["running"])

    async def work(client):
        for interruption in (lambda: program("db", "stop"), crash):
            await client.call_tool("task_add", {"content": "task"})
            interruption()
        return (await client.call_tool("task_list")).structured_content["total"]

    assert with_client(work) == 2


@not_behind_a_pooler
def test_a_claim_that_is_cancelled_or_left_while_it_waits_takes_nothing(cli, ada, store):
    def send(**message):
        server.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        server.stdin.flush()

    def connections():
        return store.value(
            "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
        )

    with subprocess.Popen([TASK_MCP], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        send(id=0, method="initialize", params=HANDSHAKE)
        server.stdout.readline()
        send(method="notifications/initialized")
        send(id=1, method="tools/call", params={"name": "task_claim", "arguments": {"wait": 50}})
        wait_until(lambda: connections() == 2)
        send(method="notifications/cancelled", params={"requestId": 1})
        wait_until(lambda: connections() == 1)
        send(id=2, method="tools/call", params={"name": "task_claim", "arguments": {"wait": 50}})
        wait_until(lambda: connections() == 2)
        server.communicate(timeout=20)
    assert ada.add("task")["id"] == ada.claim()["id"]


@pytest.mark.parametrize("leaves", [False, True])
def test_a_task_taken_as_its_claim_was_cancelled_or_left_is_given_back(cli, ada, store, leaves):
    def send(**message):
        server.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        server.stdin.flush()

    task = ada.add("task", type="freeform", input={"brief": "b"})["id"]
    with subprocess.Popen([TASK_MCP], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        send(id=0, method="initialize", params=HANDSHAKE)
        server.stdout.readline()
        send(method="notifications/initialized")
        with psycopg.connect(store.admin_dsn) as blocker:
            blocker.execute("LOCK tasks.task_attempts IN EXCLUSIVE MODE")
            send(id=1, method="tools/call", params={"name": "task_claim", "arguments": {}})
            wait_until(store.lock_waits)
            if leaves:
                server.stdin.close()
            else:
                send(method="notifications/cancelled", params={"requestId": 1})
            time.sleep(0.5)
        assert_never_tried(ada, task)


def test_an_unknown_set_of_tools_is_wrong_usage():
    assert program("--tools", "nope", command=(TASK_MCP,)).status == 2
