"""Task types, and checking input and output against their schemas."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

from taskdb.base.json_limits import within_limits
from taskdb.client.base import AgentCaller
from taskdb.errors import Invalid

if TYPE_CHECKING:
    from taskdb.queue_types import TaskType
    from taskdb.types import Page

_OTHER_SPELLINGS = {
    "type": "name",
    "taskType": "name",
    "inputSchema": "input_schema",
    "outputSchema": "output_schema",
    "executionPolicy": "policy",
    "execution_policy": "policy",
}
# What `schema` returns beside a definition, so that its result can be edited and added again.
_SET_BY_THE_STORE = ("version", "built_in", "created_by", "created_at", "changed")


class TypeCalls(AgentCaller):
    def schemas(self) -> Page[TaskType]:
        """List the latest version of each task type."""
        return cast("Page[TaskType]", self.call("type_list"))

    def schema(self, name: str, version: int | None = None) -> TaskType:
        """Show a task type, by default in its latest version."""
        if version is None or (name, version) not in self._types:
            found: TaskType = self.call("type_show", {"name": name, "version": version})
            name, version = found["name"], found["version"]
            self._types[name, version] = found
        return self._types[name, version]

    def schema_of(self, task_id: str) -> TaskType | None:
        """Show a task's type, in the version that the task was made with. None if it has no type."""
        return cast("TaskType | None", self.call("type_show", {"id": task_id}))

    def add_schema(self, definition: Mapping[str, Any]) -> TaskType:
        """Add a type, or a new version of one: `name`, `input_schema`, `output_schema`, `prompt`, `policy`."""
        from taskdb.client.validation import check_schema

        if not isinstance(definition, Mapping):
            raise Invalid("a type is a JSON object", "`task-db schemas freeform --json` shows one.")
        args = {_OTHER_SPELLINGS.get(k, k): value for k, value in definition.items() if k not in _SET_BY_THE_STORE}
        for key in ("input_schema", "output_schema"):
            check_schema(args.get(key), key)
        return cast("TaskType", self.call("type_add", args))

    @cached_property
    def _types(self) -> dict[tuple[str, int], TaskType]:
        """A version never changes."""
        return {}


def check_input(definition: TaskType, value: object, title: str | None = None) -> None:
    """Validates the input as it will be stored, which is with the brief that the store's `with_brief` adds."""
    from taskdb.client.validation import validate

    schema = definition["input_schema"]
    value = {} if value is None else value
    if title is not None and isinstance(value, Mapping) and "brief" in schema.get("required", ()):
        value = {"brief": title, **value}
    validate(value, schema, "input", definition["name"])


def checked_output(definition: TaskType | None, output: Any, summary: str | None) -> Any:
    """Validates the output as it will be stored, which is with the summary that the store's `with_summary` adds."""
    if definition is None:
        if output is not None:
            within_limits(output, "output")
        return output
    from taskdb.client.validation import validate

    schema = definition["output_schema"]
    output = {} if output is None else output
    if summary and isinstance(output, Mapping) and "summary" in schema.get("properties", ()):
        output = {"summary": summary, **output}
    validate(output, schema, "output", definition["name"])
    return output
