"""Arguments and options that several commands share."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

import click

from taskdb.client import Admin, Client
from taskdb.errors import TaskDBError

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

Function = TypeVar("Function", bound=Callable[..., Any])
Decorator = Callable[[Function], Function]


def client() -> Client:
    return click.get_current_context().with_resource(Client(transport="psql"))


def admin() -> Admin:
    return click.get_current_context().with_resource(Admin(transport="psql"))


def together(*decorators: Decorator[Any]) -> Decorator[Any]:
    def apply(function: Function) -> Function:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


def given(options: Mapping[str, Any]) -> Any:
    """The options that were typed. Leaving one out must not clear its field."""
    return {name: value for name, value in options.items() if value is not False and value not in (None, [])}


def comma_separated(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> list[str]:
    return [part.strip() for value in values for part in value.split(",") if part.strip()]


def names_or_none(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> tuple[str, ...] | None:
    """An empty name clears the list."""
    return tuple(comma_separated(context, option, values)) if values else None


def words(*choices: str) -> Callable[[click.Context, click.Parameter, str], list[str]]:
    """Offer these in the shell. What is accepted is up to the database."""
    return lambda _context, _option, typed: [choice for choice in choices if choice.startswith(typed)]


def task_ids(_context: click.Context, _option: click.Parameter, typed: str) -> list[CompletionItem]:
    from click.shell_completion import CompletionItem

    from taskdb.base.terminal_text import clip, one_line

    try:
        with Client(transport="psql") as store:
            tasks = store.list(limit=500)["items"]
    except TaskDBError:
        return []
    return [
        CompletionItem(task["id"][:8], help=clip(one_line(task["content"]), 60))
        for task in tasks
        if task["id"].startswith(typed)
    ]


def repo_here(repo: str | None, all_repos: bool) -> str | None:
    from taskdb.git_repo import current_repo

    return repo or (None if all_repos else current_repo())


statuses = words("pending", "in_progress", "paused", "completed", "cancelled", "failed")

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
task_argument = click.argument("task_id", metavar="ID", shell_complete=task_ids)
reason_option = click.option("--reason", help="Why; kept in the event trail.")
attempt_option = click.option("--attempt", type=int, metavar="N", help="The attempt that your claim gave you.")
no_notify_option = click.option("--no-notify", is_flag=True, help="Send no notification for this change.")
all_repos_option = click.option("--all-repos", is_flag=True, help="Don't keep to the current git repository.")
paging_options = together(
    click.option("--limit", "-n", type=int, metavar="N", help="How many to show (default 50)."),
    click.option("--after", metavar="CURSOR", help="Continue from the end of an earlier page."),
    click.option("--all", is_flag=True, help="Show every one."),
)
label_options = together(
    click.option(
        "--priority",
        "-p",
        metavar="0-3",
        help="0 none, 1 normal, 2 high, 3 urgent; the words work too.",
        shell_complete=words("none", "normal", "high", "urgent"),
    ),
    click.option("--project", metavar="NAME", help="The project."),
    click.option("--repo", metavar="NAME", help="The git repository."),
    click.option("--target", metavar="NAME", help="The host or service concerned."),
    click.option(
        "--scope", metavar="SCOPE", help="personal, team or fleet.", shell_complete=words("personal", "team", "fleet")
    ),
    click.option("--team", metavar="NAME", help="The team whose members share it."),
    click.option("--source", metavar="NAME", help="manual, session, inbox (untrusted) or any other name."),
    click.option("--kind", metavar="KIND", help="story or slice.", shell_complete=words("story", "slice")),
    click.option("--parent", "parent_id", metavar="ID", help="The story of a slice.", shell_complete=task_ids),
    click.option("--correlation-id", metavar="TEXT", help="Groups related tasks."),
    click.option("--assignee", metavar="AGENT", help="The agent who is to do it."),
    click.option("--tag", "tags", metavar="NAME", multiple=True, callback=comma_separated, help="Repeatable."),
)
field_options = together(
    click.option("--description", "-d", help="The detail; - reads it from standard input."),
    label_options,
    click.option("--due", metavar="WHEN", help='2027-01-31, "2027-01-31 17:00", tomorrow, friday, "in 3 days".'),
    click.option(
        "--depends-on",
        metavar="ID",
        multiple=True,
        callback=comma_separated,
        shell_complete=task_ids,
        help="Blocked until that task is completed. Repeatable.",
    ),
    click.option(
        "--allow-profile",
        "allowed_profiles",
        metavar="AGENT",
        multiple=True,
        callback=names_or_none,
        help="Only these agents may take it. Repeatable.",
    ),
    no_notify_option,
)


def text_or_stdin(value: str) -> str:
    if value != "-":
        return value
    from taskdb.base.textfile import read_text

    return read_text("-").rstrip("\r\n")


def given_fields(options: Mapping[str, Any]) -> Any:
    fields = given(options)
    if "description" in fields:
        fields["description"] = text_or_stdin(fields["description"])
    return fields
