"""The tool list that `setup` registers."""

import json

from tests.mcp_server.test_stdio import raw_answers, with_client


def listed(*arguments):
    (listing,) = raw_answers(("tools/list", {}), arguments=arguments)
    return len(listing), {tool["name"]: tool for tool in json.loads(listing)["result"]["tools"]}


def test_it_is_under_6000_bytes_and_can_neither_archive_nor_prune():
    size, tools = listed("--tools", "lean")
    assert size < 6000
    assert {"task_plan", "task_search", "task_remember"} <= tools.keys()
    assert not {"task_prune", "task_save_end"} & tools.keys()


def test_a_further_set_brings_its_tools_in_full():
    _, tools = listed("--tools", "lean,planning")
    assert ("dry_run" in tools["task_plan"]["inputSchema"]["properties"], "task_prune" in tools) == (True, False)


def test_a_day_needs_no_other_tool_or_argument(cli, owner):
    async def work(client):
        shown = {tool.name: tool.input_schema["properties"].keys() for tool in (await client.list_tools()).tools}

        async def call(name, **arguments):
            assert arguments.keys() <= shown[name]
            result = await client.call_tool(name, arguments)
            assert not result.is_error, result
            return result.structured_content

        tasks = [{"key": "a", "content": "Table"}, {"key": "b", "content": "Mail", "depends_on": ["a"]}]
        ids = (await call("task_plan", story="Reset", tasks=tasks))["ids"]
        assert (await call("task_claim"))["id"] == ids["a"]
        await call("task_note", task_id=ids["a"], text="Indexed")
        await call("task_remember", text="Run make db first")
        await call("task_submit", task_id=ids["a"], summary="Hashed tokens")
        assert [task["id"] for task in (await call("task_list", ready=True))["items"]] == [ids["b"]]
        await call("task_claim", task_id=ids["b"])
        await call("task_ask", task_id=ids["b"], question="HTML?", options=["Yes", "No"])
        owner.answer(ids["b"], "No")
        await call("task_update", task_id=ids["b"], status="paused", reason="A bug came up")
        bug = await call("task_add", content="Bug", acceptance=["It is gone"], priority=3)
        assert (await call("task_show", task_id=bug["id"]))["acceptance"] == ["It is gone"]
        assert (await call("task_search", query="indexed"))["items"][0]["id"] == ids["a"]
        # An argument of the full tool still works.
        assert (await client.call_tool("task_add", {"content": "x", "project": "p"})).structured_content[
            "project"
        ] == "p"
        return (await call("task_brief"))["brief"]

    brief = with_client(work, "--tools", "lean")
    for part in ("Mail", "Hashed tokens", "has answered: No", "A bug came up", "Run make db first"):
        assert part in brief
