"""Model tasks in files, from the CLI and over MCP."""

import os
import re
from pathlib import Path

import anyio
import mcp
import pytest

from tests.support.commands import ROOT, TASK_DB, program

TASK_MCP = str(Path(TASK_DB).with_name("task-mcp"))
PLACES = {"entities": [{"name": "Oslo", "kind": "city"}]}


@pytest.fixture
def folder(tmp_path):
    """With the manual's example."""
    (tmp_path / "tasks").mkdir()
    example = re.search(r"```python\n(.*?)```", (ROOT / "docs/guides/model-tasks.md").read_text(), re.DOTALL)[1]
    (tmp_path / "tasks" / "extract_entities.py").write_text(example)
    return tmp_path / "tasks"


def test_code_is_loaded_only_from_a_folder_that_the_user_names(cli, providers, folder, monkeypatch):
    command = ["run", "extract_entities", "--input", '{"text": "Oslo"}']
    assert "TASK_NOT_FOUND" in cli(*command).err
    monkeypatch.setenv("TASKS_MODEL_DIR", "tasks")
    assert "absolute" in cli(*command).err
    monkeypatch.setenv("TASKS_MODEL_DIR", str(folder))
    (folder / "broken.py").write_text("\n1 / 0")
    (folder / "_hooks.py").write_text("hooks = {'after_run': lambda c: {'output': c.output.entities[0].name}}")
    providers.script = [PLACES]

    assert cli(*command).json == "Oslo"

    assert "broken.py, line 2: ZeroDivisionError" in cli("run", "broken").err
    (run,) = cli("runs", "--task", "extract_entities", "--json").json["items"]
    assert (cli("runs", run["id"]).json, "extract_entities" in cli("runs").out) == (run, True)


def test_a_model_task_is_an_mcp_tool(cli, providers, folder):
    async def work():
        arguments = ["--model-tasks", "extract_entities,review_order", "--tasks-dir", "tasks"]
        async with mcp.Client(
            mcp.StdioServerParameters(command=TASK_MCP, args=arguments, env=dict(os.environ))
        ) as client:
            tools = {tool.name: tool for tool in (await client.list_tools()).tools}
            return tools, *[await client.call_tool("extract_entities", given) for given in ({"text": "Oslo"}, {})]

    providers.script = [PLACES]
    tools, result, refused = anyio.run(work)
    assert (tools["extract_entities"].input_schema["required"], "review_order" in tools) == (["text"], True)
    assert (result.structured_content, refused.structured_content["error"]["code"]) == (PLACES, "invalid")
    unknown = program("--model-tasks", "nope", command=(TASK_MCP,))
    assert (unknown.status, "TASK_NOT_FOUND" in unknown.err) == (1, True)
