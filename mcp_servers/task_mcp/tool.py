"""What a tool is: a pydantic model of its arguments, whose docstring describes it and whose `run` does it."""

import json
from contextlib import suppress
from threading import Event
from typing import Annotated, Any, ClassVar, Self

from mcp import types
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, WithJsonSchema

from task_mcp.session import Session
from taskdb import Invalid
from taskdb.base.json_limits import too_deep

Result = dict[str, Any]

READS = types.ToolAnnotations(read_only_hint=True, open_world_hint=False)
ADDS = types.ToolAnnotations(destructive_hint=False, open_world_hint=False)
# Every old value stays in the event trail, so these destroy nothing.
CHANGES = types.ToolAnnotations(destructive_hint=False, idempotent_hint=True, open_world_hint=False)
DELETES = SETTLES = types.ToolAnnotations(destructive_hint=True, idempotent_hint=True, open_world_hint=False)


def _as_list(value: object) -> object:
    """Models send a list as JSON inside a string, or as words with commas."""
    items = _as_sentences(value)
    if isinstance(value, str) and items == [value]:
        return [part.strip() for part in value.split(",") if part.strip()]
    return items


def _as_sentences(value: object) -> object:
    """A list of free text, whose commas separate nothing."""
    if not isinstance(value, str):
        return value
    with suppress(ValueError, RecursionError):
        if isinstance(items := json.loads(value), list):
            return items
    return [value]


def parsed(value: object) -> object:
    """Models send an object as JSON inside a string too."""
    try:
        return json.loads(value) if isinstance(value, str) else value
    except RecursionError:
        raise too_deep("an argument") from None
    except ValueError:
        return value


Object = Annotated[dict[str, Any], BeforeValidator(parsed), WithJsonSchema({"type": "object"})]
Objects = Annotated[list[Object], BeforeValidator(parsed)]
Choices = Annotated[list[str], BeforeValidator(parsed)]
Words = Annotated[list[str], BeforeValidator(_as_list)]
Sentences = Annotated[list[str], BeforeValidator(_as_sentences)]
# What is valid is up to the database, which also takes "high".
Priority = Annotated[int | str, WithJsonSchema({"type": "integer", "minimum": 0, "maximum": 3})]


def described(text: str, **more: Any) -> Any:
    return Field(default=None, description=text, **more)


def one_of(*choices: str) -> Any:
    """Shown to the model, but not enforced here: the database accepts other spellings too."""
    return Field(default=None, json_schema_extra={"enum": list(choices)})


class Tool(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    name: ClassVar[str]
    hints: ClassVar[types.ToolAnnotations]

    def run(self, client: Session) -> Result:
        raise NotImplementedError

    def run_until(self, abandoned: Event, client: Session) -> Result:
        """For a tool that waits. `abandoned` is set when its caller cancels or leaves."""
        return self.run(client)

    def take_back(self, client: Session, result: Result) -> Result:
        """For a tool whose effect is of no use to a caller that has cancelled or left. Returns what is then true."""
        return result

    def given(self, *leave_out: str) -> Any:
        """The arguments that were sent, under the client's names."""
        return self.model_dump(exclude_none=True, exclude=set(leave_out), by_alias=True)

    @classmethod
    def parse(cls, arguments: dict[str, Any]) -> Self:
        # Some hosts send null for each argument that the model left out. That must not clear a field.
        sent = {key: value for key, value in arguments.items() if value is not None or key not in cls.model_fields}
        try:
            return cls.model_validate(sent)
        except ValidationError as error:
            first = error.errors()[0]
            argument = str(first["loc"][0])[:60] if first["loc"] else "arguments"
            problem = (
                f"unknown argument {argument}" if first["type"] == "extra_forbidden" else f"{argument}: {first['msg']}"
            )
            raise Invalid(problem, f"{cls.name} takes: {', '.join(cls.model_fields) or 'no arguments'}.") from None

    @classmethod
    def definition(cls) -> types.Tool:
        """Without the titles, defaults and null alternatives of pydantic's schema, which only cost context."""
        schema = cls.model_json_schema(by_alias=False)
        properties = {
            name: {
                key: value for key, value in (*spec.get("anyOf", [{}])[0].items(), *spec.items()) if key not in _NOISE
            }
            for name, spec in schema["properties"].items()
        }
        required = {"required": schema["required"]} if "required" in schema else {}
        return types.Tool(
            name=cls.name,
            description=" ".join(schema["description"].split()),
            input_schema={"type": "object", "properties": properties, **required, "additionalProperties": False},
            annotations=cls.hints,
        )


_NOISE = {"anyOf", "default", "title"}
