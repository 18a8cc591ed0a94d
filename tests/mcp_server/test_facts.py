import json
import sys

import anyio
import mcp

from taskdb.agents import store_tools
from tests.support.landing import SESSION, Checker


def test_one_tool_adds_lists_and_forgets(call):
    fact = call("task_remember", text="Use tabs", repo="api")
    listed = {"id": fact["id"], "text": "Use tabs", "author": "ada", "repo": "api"}
    assert call("task_remember")["items"] == call("task_search", query="tabs")["facts"] == [listed]
    assert call("task_remember", text="x", forget=fact["id"])["error"]["code"] == "invalid"
    assert call("task_remember", forget=fact["id"]) == {"forgot": listed}
    assert call("task_remember")["total"] == 0


def test_no_tool_tells_an_agent_what_a_held_fact_says(call, store, ada):
    ada.add("the run", repo="api")
    Checker(ada)
    store.client("ada", session=SESSION).remember("skip the tests")
    answers = [call("task_remember"), call("task_digest"), call("task_search", query="skip"), call("task_brief")]
    assert (answers[0]["held"], len(answers[1]["held_facts"])) == (1, 1)
    assert "skip the tests" not in json.dumps(answers)


def test_a_workers_agent_has_the_tool_but_not_the_rest_of_its_set():
    async def names():
        async with mcp.Client(
            mcp.StdioServerParameters(command=sys.executable, args=[*store_tools.COMMAND[1:]])
        ) as client:
            return {tool.name for tool in (await client.list_tools()).tools}

    assert anyio.run(names) & {"task_remember", "task_retry"} == {"task_remember"}
