"""The command that shows and adds task types."""

import json

import click

from taskdb.base.terminal_text import safe_json
from taskdb.base.textfile import MAX_VALUE_BYTES, read_json
from taskdb.cli import queue_views
from taskdb.cli.options import client, json_option
from taskdb.cli.output import show


@click.command()
@click.argument("words", metavar="[NAME | add FILE]", nargs=-1)
@click.option("--type", "--task-type", "name", metavar="NAME", help="The same as NAME.")
@click.option("--version", type=int, metavar="N", help="An earlier version of the type.")
@json_option
def schemas(words: tuple[str, ...], name: str | None, version: int | None, as_json: bool) -> None:
    """List the task types, show one, or add your own.

    FILE holds a JSON object with name, input_schema, output_schema, prompt, and optionally description
    and policy. Adding a changed file makes a new version.

    \b
    Examples:
      task-db schemas
      task-db schemas fulfill_brief
      task-db schemas add triage.json
    """
    match (*words, *filter(None, [name])):
        case () | ("list",):
            show(client().schemas(), as_json, queue_views.task_types)
        case ("add", file):
            added = client().add_schema(read_json(file, limit=MAX_VALUE_BYTES))
            verb = "Added" if added["changed"] else "Unchanged:"
            show(added, as_json, lambda _: [f"{verb} {added['name']}, version {added['version']}."])
        case (wanted,) | ("show", wanted) if wanted != "add":
            found = client().schema(wanted, version)
            show(found, as_json, lambda _: [safe_json(json.dumps(found, ensure_ascii=False, indent=2))])
        case _:
            raise click.UsageError("Give a type's NAME, or `add FILE`.")
