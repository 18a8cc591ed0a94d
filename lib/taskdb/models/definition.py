"""What a model task is made of."""

import re
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel, PydanticUserError

from taskdb.client import Client
from taskdb.errors import Invalid, TaskDBError

PROVIDERS = ("anthropic", "openai")
# A model's thinking counts toward the limit, and only the tokens that it uses are paid for.
DEFAULT_MAX_TOKENS = 16_000
# The tasks that the file being loaded has defined.
defined: ContextVar[list["ModelTask"]] = ContextVar("defined")


class RunFailed(TaskDBError):
    """`cause` is refusal, cut_off, invalid_output, provider_error or hook_error."""

    code = "unavailable"

    def __init__(self, cause: str, message: str, *, is_passing: bool = False, retry_after: float = 0) -> None:
        super().__init__(message, "`task-db runs --status failed` has the record.")
        self.cause = cause
        # Whether the same call may well succeed next time.
        self.is_passing = is_passing
        self.retry_after = retry_after
        self.run_id: str | None = None


@dataclass(frozen=True)
class Model:
    """The provider "openai" is any server with that API. `api_key_env` names the credential that it takes."""

    provider: str
    model: str
    base_url: str | None = None
    api_key_env: str | None = None

    def __str__(self) -> str:
        return f"{self.provider}/{self.model}"

    @classmethod
    def of(cls, given: "Model | str | Mapping[str, str]") -> "Model":
        try:
            if isinstance(given, str):
                given = cls(*re.split("[/:]", given, maxsplit=1))
            model = given if isinstance(given, Model) else cls(**given)
        except TypeError:
            model = cls("", "")
        if model.provider not in PROVIDERS or not model.model:
            raise Invalid("a model needs a provider and a name", 'Write it as "anthropic/NAME" or "openai/NAME".')
        return model


@dataclass
class Context:
    """What a hook is given. `output` is set for after_run, and `error` for on_error."""

    agent_id: str
    session_id: str | None
    run_id: str
    task_name: str
    credentials: Mapping[str, str] = field(repr=False)
    store: Client
    input: Any
    output: Any = None
    error: RunFailed | None = None
    attempt: int = 0


# It returns None to leave things as they are. It may be a coroutine function.
Hook = Callable[[Context], Any]


@dataclass(frozen=True)
class Hooks:
    """What each may return:

    before_run: {"action": "continue", "input": …}, or {"action": "short_circuit", "output": …}
    after_run:  {"output": …}
    on_error:   {"action": "recover", "output": …}, {"action": "retry"}, or {"action": "fail"}
    """

    before_run: Hook | None = None
    after_run: Hook | None = None
    on_error: Hook | None = None

    @classmethod
    def of(cls, given: "Hooks | Mapping[str, Hook] | None") -> "Hooks":
        try:
            return given if isinstance(given, Hooks) else cls(**(given or {}))
        except TypeError:
            raise Invalid("hooks are before_run, after_run and on_error", "Pass Hooks(…) or a dict of those.") from None


@dataclass(frozen=True)
class ModelTask:
    name: str
    description: str
    model: Model
    instructions: str
    input: type[BaseModel]
    output: type[BaseModel]
    hooks: Hooks
    attempts: int
    max_tokens: int

    def anthropic_tool(self) -> dict[str, Any]:
        return {"name": self.name, "description": self.description, "input_schema": tool_schema(self)}

    def openai_tool(self) -> dict[str, Any]:
        function = {"name": self.name, "description": self.description, "parameters": tool_schema(self)}
        return {"type": "function", "function": function}


def define_task(
    name: str,
    description: str,
    model: Model | str | Mapping[str, str],
    instructions: str,
    input: type[BaseModel],
    output: type[BaseModel],
    hooks: Hooks | Mapping[str, Hook] | None = None,
    retry: int | Mapping[str, int] = 1,
    max_tokens: int = DEFAULT_MAX_TOKENS,
) -> ModelTask:
    """`retry` is the most calls that one run makes: a number, or {"attempts": N}. `max_tokens` includes thinking."""
    attempts = retry.get("attempts") if isinstance(retry, Mapping) else retry
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name):
        raise Invalid(f"{name[:70]!r} can't name a tool", "Use up to 64 letters, digits, underscores and hyphens.")
    if not all(isinstance(shape, type) and issubclass(shape, BaseModel) for shape in (input, output)):
        raise Invalid(f"the input and output of {name} must be pydantic models", "Pass the classes themselves.")
    if _has_open_keys(output.model_json_schema()):
        raise Invalid(
            f"the output of {name} has a dict, which a strict schema can't hold", "Use a list of models instead."
        )
    if not (isinstance(attempts, int) and 1 <= attempts <= 100):
        raise Invalid(f"the retry of {name} is no number of attempts", "Give 1 to 100.")
    task = ModelTask(
        name, description, Model.of(model), instructions, input, output, Hooks.of(hooks), attempts, max_tokens
    )
    defined.get([]).append(task)
    return task


def tool_schema(task: ModelTask) -> dict[str, Any]:
    """MCP and both providers want an object at the top, where pydantic puts only a reference for a recursive model."""
    try:
        schema = task.input.model_json_schema()
    except PydanticUserError as error:
        raise Invalid(
            f"the input of {task.name} has no JSON schema: {error.message[:200]}", "Give its fields JSON's types."
        ) from None
    if reference := schema.pop("$ref", None):
        schema = schema["$defs"][reference.rpartition("/")[2]] | schema
    if schema.get("type") != "object":
        raise Invalid(
            f"{task.name} can't be a tool, as its input is not an object", "Make that value a field of a model."
        )
    return schema


def _has_open_keys(schema: object) -> bool:
    if isinstance(schema, dict) and schema.get("type") == "object" and "properties" not in schema:
        return True
    parts = schema.values() if isinstance(schema, dict) else schema if isinstance(schema, list) else ()
    return any(map(_has_open_keys, parts))
