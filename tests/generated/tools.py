"""The MCP tools, as the server describes them to an agent."""

from task_mcp import lean
from task_mcp.server import SETS
from tests.generated.markdown import table

PAGE = "docs/reference/mcp.md"


def blocks(_store, _admin):
    definitions = {name: [tool.definition() for tool in tools] for name, tools in SETS.items()}
    schemas = {tool.name: tool.input_schema for tools in definitions.values() for tool in tools}
    added, updated = (schemas[name]["properties"] for name in ("task_add", "task_update"))
    fields = {name: spec for name, spec in added.items() if updated.get(name) == spec}
    sections = [f"*Fields* stands for {_arguments(fields)}.\n"]
    for name, tools in {"lean": [tool.definition() for tool in lean.TOOLS], **definitions}.items():
        rows = (_row(tool, fields) for tool in tools)
        sections.append(f"### The set `{name}`\n\n{table(('Tool', 'What it does', 'Arguments'), rows)}")
    return {"tools": "\n".join(sections)}


def _row(tool, fields):
    given, required = tool.input_schema["properties"], tool.input_schema.get("required", ())
    if not fields.keys() <= given.keys():
        return f"`{tool.name}`", tool.description, _arguments(given, required)
    own = {name: spec for name, spec in given.items() if name not in fields}
    return f"`{tool.name}`", tool.description, f"{_arguments(own, required)}, *fields*"


def _arguments(specs, required=()):
    def argument(name, spec):
        label = f"**`{name}`**" if name in required else f"`{name}`"
        note = spec.get("description") or ", ".join(spec.get("enum", ()))
        return f"{label} ({note})" if note else label

    return ", ".join(argument(*each) for each in specs.items())
