"""Model tasks as tools: `task-mcp --model-tasks a,b`."""

from collections.abc import Sequence
from functools import cache
from typing import Any, Self

from mcp import types

from task_mcp.session import Session
from task_mcp.tool import Result, Tool
from taskdb.base.settings import Settings
from taskdb.models import ModelTask, Runner
from taskdb.models.definition import tool_schema
from taskdb.models.registry import Registry


def tools_for(names: Sequence[str], folder: str | None) -> list[type[Tool]]:
    registry = Registry(folder or Settings().model_folder)

    @cache
    def runner(client: Session) -> Runner:
        return Runner(client, folder)

    def compiled(task: ModelTask) -> type[Tool]:
        # Made now, so that a fault is reported at the start, by name, and not by every listing of the tools.
        schema = tool_schema(task)

        class ModelTool(Tool):
            name = task.name
            arguments: dict[str, Any]

            def run(self, client: Session) -> Result:
                record = runner(client).run(task, self.arguments)
                output = record["output"]
                return output if isinstance(output, dict) else {"output": output}

            @classmethod
            def parse(cls, arguments: dict[str, Any]) -> Self:
                return cls(arguments=arguments)

            @classmethod
            def definition(cls) -> types.Tool:
                return types.Tool(name=task.name, description=task.description, input_schema=schema)

        return ModelTool

    return [compiled(registry.get(name)) for name in names]
