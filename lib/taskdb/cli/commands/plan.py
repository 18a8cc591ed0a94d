"""Adding a whole plan."""

import click

from taskdb.cli.graph_view import graph_lines
from taskdb.cli.options import client, json_option, key_option, no_notify_option
from taskdb.cli.output import json_text, warn
from taskdb.cli.plan_file import read_plan
from taskdb.git_repo import current_repo


@click.command()
@click.argument("file", type=click.Path(allow_dash=True, readable=False))
@click.option("--dry-run", is_flag=True, help="Check it and show its graph, but add nothing.")
@click.option("--all", "show_all", is_flag=True, help="Show every one.")
@key_option
@no_notify_option
@json_option
def plan(file: str, dry_run: bool, show_all: bool, idempotency_key: str | None, no_notify: bool, as_json: bool) -> None:
    """Add a story, its tasks and their dependencies, all or nothing.

    FILE is JSON or YAML, or - for standard input. Each task has a key, and any field of `add`; depends_on names
    keys or ids. It prints the ids as JSON. A plan has at most 5,000 tasks and 20,000 dependencies.

    \b
    Examples:
      task-db plan plan.yaml --dry-run
      task-db plan plan.yaml --idempotency-key password-reset
    \b
    with this in plan.yaml:
      story: Password reset
      tasks:
        - {key: table, content: Token table, acceptance: [A token expires after an hour]}
        - {key: mail, content: Send the e-mail, depends_on: [table]}
    """
    given = read_plan(file)
    if idempotency_key is not None:
        given["idempotency_key"] = idempotency_key
    planned = client().plan(**given, dry_run=dry_run, default_repo=current_repo(), no_notify=no_notify)
    if "graph" in planned and not as_json:
        print(
            *graph_lines(planned["graph"], show_all, by_key=True), "", "The plan is valid. Nothing was added.", sep="\n"
        )
    else:
        print(json_text({key: value for key, value in planned.items() if key in ("story", "ids", "graph")}))
    for warning in planned["warnings"]:
        warn(warning)
