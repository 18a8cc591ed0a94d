"""The names that programs may depend on: as the code has them, and as docs/reference/public-surface.md lists them."""

import inspect
import re
from dataclasses import fields, is_dataclass
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name
from typing import is_typeddict

import click

from task_mcp.server import SETS
from taskdb import Invalid
from taskdb.cli import main
from taskdb.web.app import create_app
from taskdb.web.site import Site

PAGE = Path(__file__).parents[2] / "docs/reference/public-surface.md"
PACKAGES = ("taskdb", "taskdb.backup", "taskdb.doctor", "taskdb.exchange", "taskdb.models", "taskdb.worker")
FUNCTIONS = ("taskdb.brief.brief_text", "taskdb.git_repo.current_repo", "taskdb.receipts.verify_receipt")
SHAPES = ("taskdb.types", "taskdb.queue_types", "taskdb.order_types", "taskdb.owner_types")
_BLOCK = re.compile(r"^## (.+)\n((?:.*\n)*?)```text\n((?:.*\n)*?)```\n", re.MULTILINE)


def current(store, admin):
    return {
        "Commands": dict(_commands(main.cli, "task-db")),
        "SQL functions": dict(sql_functions(store)),
        "SQL tables": dict(
            store.sql(
                "SELECT table_name::text, array_agg(column_name::text) FROM information_schema.columns"
                " WHERE table_schema = 'tasks' AND column_name <> ALL ('{viewers,lane,urgency,arrival}') GROUP BY 1"
            )
        ),
        "Python": dict(_python_names()),
        "JSON keys": {
            name: list(shape.__annotations__)
            for module in map(import_module, SHAPES)
            for name, shape in vars(module).items()
            if is_typeddict(shape) and not name.startswith("_")
        },
        "MCP tools": {
            tool.name: list(tool.definition().input_schema.get("properties", ()))
            for tools in SETS.values()
            for tool in tools
        },
        "HTTP routes": {
            f"{method.upper()} {path}": []
            for path, methods in create_app(Site(admin, "http://localhost")).openapi()["paths"].items()
            for method in methods
        },
    }


def listed():
    return {
        section: {name: parts.split() for name, _, parts in (line.partition(": ") for line in lines.splitlines())}
        for section, _, lines in _BLOCK.findall(PAGE.read_text())
    }


def flattened(surface):
    return {
        (section, name, part)
        for section, names in surface.items()
        for name, parts in names.items()
        for part in ("", *parts)
    }


def add_to_page(surface):
    """It never takes a name away."""
    before = listed()

    def block(match):
        old, new = before[match[1]], surface[match[1]]
        merged = {name: sorted({*old.get(name, ()), *new.get(name, ())}) for name in sorted({*old, *new})}
        lines = "".join(f"{name}: {' '.join(parts)}\n" if parts else f"{name}\n" for name, parts in merged.items())
        return f"## {match[1]}\n{match[2]}```text\n{lines}```\n"

    PAGE.write_text(_BLOCK.sub(block, PAGE.read_text()))


def _commands(command, name):
    options = (option for option in command.params if isinstance(option, click.Option))
    yield name, [flag for option in options for flag in (*option.opts, *option.secondary_opts) if flag != "--json"]
    if isinstance(command, click.Group):
        context = click.Context(command)
        for child in command.list_commands(context):
            yield from _commands(command.get_command(context, child), f"{name} {child}")


def sql_functions(store):
    """Each function names its keys when it refuses an unknown one."""
    owner = store.client("owner")
    for name, takes_json in store.sql(
        "SELECT proname::text, proargtypes::text = 'jsonb'::regtype::oid::text FROM pg_proc"
        " WHERE pronamespace = 'tasks'::regnamespace AND prosecdef"
    ):
        keys = []
        if takes_json:
            try:
                owner.call(name, {"?": 1})
            except Invalid as error:
                keys = re.findall(r"\w+", error.hint.removeprefix("The keys are: ").replace("none.", ""))
        yield name, keys


def _python_names():
    for path in FUNCTIONS:
        yield path, _parameters(resolve_name(path))
    for package in map(import_module, PACKAGES):
        for name in package.__all__:
            value, path = getattr(package, name), f"{package.__name__}.{name}"
            if is_typeddict(value) or is_dataclass(value):
                yield path, list(value.__annotations__) if is_typeddict(value) else [f.name for f in fields(value)]
            elif path != "taskdb.worker.Worker":
                yield path, _parameters(value)
                for member, method in inspect.getmembers(value, inspect.isfunction) if inspect.isclass(value) else ():
                    if not member.startswith("_") and not issubclass(value, Exception):
                        yield f"{path}.{member}", _parameters(method)


def _parameters(function):
    given = inspect.signature(function).parameters.values()
    return [each.name for each in given if each.name != "self" and each.kind != each.VAR_KEYWORD]
