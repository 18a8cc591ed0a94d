"""Servers differ in what they take, and one that a task names is not trusted with the user's credentials."""

import json
import os
import sys
import time
from email.utils import formatdate

import anyio
import jsonschema
import mcp
import pytest
from pydantic import BaseModel

from taskdb.models import Model, RunFailed, Runner, define_task
from tests.support.commands import program

both = pytest.mark.parametrize("provider", ["anthropic", "openai"])
NOTE = {"text": "x"}
TASK_MCP = os.path.join(os.path.dirname(sys.executable), "task-mcp")


class Note(BaseModel):
    text: str


class Tree(BaseModel):
    name: str
    children: list["Tree"] = []


def run(client, model, **more):
    return Runner(client).run(define_task("echo", "Echo.", model, "Echo it.", Note, Note, **more), NOTE)


def limits(providers):
    return [{key: value for key, value in request.items() if "tokens" in key} for request in providers.requests]


def test_a_reasoning_model_gets_the_newer_name_of_the_limit_within_one_call(providers, ada):
    providers.script, providers.unknown_parameter = [NOTE], "max_tokens"
    record = run(ada, "openai/m", max_tokens=900)
    assert (record["output"], record["calls"]) == (NOTE, 1)
    assert limits(providers) == [{"max_tokens": 900}, {"max_completion_tokens": 900}]


def test_a_server_that_knows_only_the_older_name_gets_only_that(providers, ada):
    providers.script, providers.unknown_parameter = [NOTE], "max_completion_tokens"
    run(ada, "openai/m")
    assert limits(providers) == [{"max_tokens": 16_000}]


@both
def test_the_default_limit_shrinks_for_a_small_model_but_a_chosen_one_does_not(providers, ada, provider):
    providers.script, providers.most_tokens = [NOTE], 8192
    assert run(ada, f"{provider}/m")["output"] == NOTE
    with pytest.raises(RunFailed, match="too large"):
        run(ada, f"{provider}/m", max_tokens=9000)
    assert limits(providers) == [{"max_tokens": limit} for limit in (16_000, 4096, 9000)]


@both
def test_a_cut_answer_names_the_limit_the_thinking_and_the_fix(providers, ada, provider):
    providers.script = [("cut_off", NOTE)]
    with pytest.raises(RunFailed, match=r"cut off .*16000 tokens includes thinking; raise max_tokens") as failure:
        run(ada, f"{provider}/m")
    assert ada.show_run(failure.value.run_id)["error"] == {"code": "cut_off", "message": failure.value.message}


@both
def test_headers_from_the_environment_reach_only_the_users_own_server(providers, ada, monkeypatch, provider):
    prefix = provider.upper()
    for name in ("AUTH_TOKEN", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"{prefix}_{name}", "very-secret")
    custom = "X-Gateway: very-secret\nauthorization: Bearer very-secret\nX-Api-Key: very-secret\nCookie: very-secret"
    monkeypatch.setenv(f"{prefix}_CUSTOM_HEADERS", custom)
    monkeypatch.setenv("LOCAL_KEY", "its-own")
    address, providers.script = os.environ[f"{prefix}_BASE_URL"], [NOTE] * 4

    run(ada, Model(provider, "m", base_url=address))
    run(ada, Model(provider, "m", base_url=address, api_key_env="LOCAL_KEY"))
    run(ada, Model(provider, "m", base_url=address.replace("//", "//me:pw@")))
    assert "very-secret" not in json.dumps(providers.headers)
    assert providers.keys == ["none", "its-own", "Basic bWU6cHc="]

    run(ada, f"{provider}/m")
    assert providers.headers[-1]["x-gateway"] == "very-secret"


@both
def test_retry_after_is_read_in_each_of_its_forms(providers, ada, provider):
    in_half_a_minute = formatdate(time.time() + 30, usegmt=True)
    for headers, seconds in [
        ({"Retry-After": in_half_a_minute}, pytest.approx(25, abs=5)),
        ({"Retry-After": "1.5"}, 1.5),
        ({"Retry-After": "1", "Retry-After-Ms": "250"}, 0.25),
        ({"Retry-After": "3600"}, 60),
        ({"Retry-After": "nan"}, 0),
    ]:
        providers.script, providers.reply_headers = [429], headers
        with pytest.raises(RunFailed) as failure:
            run(ada, f"{provider}/m")
        assert failure.value.retry_after == seconds


def test_a_recursive_input_is_an_object_in_both_providers_tools(ada):
    runner = Runner(ada, tasks=[define_task("outline", "Outline.", "openai/m", "Outline.", Tree, Note)])
    schema = runner.anthropic_tools(["outline"])[0]["input_schema"]
    assert schema == runner.openai_tools(["outline"])[0]["function"]["parameters"]
    assert (schema["type"], schema["required"]) == ("object", ["name"])
    with pytest.raises(jsonschema.ValidationError, match="'name' is a required"):
        jsonschema.validate({"name": "a", "children": [{"name": "b", "children": [{}]}]}, schema)


SHAPES = """
from collections.abc import Callable
from pydantic import BaseModel, RootModel
from taskdb.models import define_task

class Tree(BaseModel):
    name: str
    children: list["Tree"] = []

class Code(BaseModel):
    run: Callable

for name, shape in {"tree": Tree, "wrapped": RootModel[Tree], "words": RootModel[list[str]], "code": Code}.items():
    define_task(name, "Outline.", "openai/m", "Outline.", shape, Tree)
"""


def test_a_recursive_input_is_listed_with_the_other_tools_and_an_impossible_one_is_named(cli, providers, tmp_path):
    (tmp_path / "shapes.py").write_text(SHAPES)
    tree = {"name": "a", "children": [{"name": "b", "children": []}]}

    async def work():
        arguments = ["--model-tasks", "tree,wrapped", "--tasks-dir", "."]
        server = mcp.StdioServerParameters(command=TASK_MCP, args=arguments, env=dict(os.environ))
        async with mcp.Client(server, mode="legacy") as client:
            return {tool.name for tool in (await client.list_tools()).tools}, await client.call_tool("tree", tree)

    providers.script = [tree]
    names, result = anyio.run(work)
    assert (names > {"tree", "wrapped"}, result.structured_content) == (True, tree)
    for name, problem in (("words", "words can't be a tool"), ("code", "input of code has no JSON schema")):
        assert problem in program("--model-tasks", name, "--tasks-dir", ".", command=(TASK_MCP,)).err
