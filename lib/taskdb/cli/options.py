"""Arguments and options that several commands share."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

import click

from taskdb.client import Admin, Client
from taskdb.errors import Invalid, TaskDBError

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

Function = TypeVar("Function", bound=Callable[..., Any])
Decorator = Callable[[Function], Function]


def client() -> Client:
    agent = Client(transport="psql")
    agent.folder = os.curdir
    return click.get_current_context().with_resource(agent)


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
key_option = click.option("--idempotency-key", metavar="KEY", help="Makes this request safe to repeat.")
attempt_option = click.option("--attempt", type=int, metavar="N", help="The attempt that your claim gave you.")
no_notify_option = click.option("--no-notify", is_flag=True, help="Send no notification for this change.")
all_repos_option = click.option("--all-repos", is_flag=True, help="Don't keep to the current git repository.")
paging_options = together(
    click.option("--limit", "-n", type=int, metavar="N", help="How many to show (default 50)."),
    click.option("--after", metavar="CURSOR", help="Continue from the end of an earlier page."),
    click.option("--all", is_flag=True, help="Show every one."),
)


def text_or_stdin(value: str, may_be_empty: bool = False) -> str:
    """Empty input usually means that the command before the pipe failed, which must not erase or end anything."""
    if value != "-":
        return value
    from taskdb.base.textfile import MAX_VALUE_BYTES, read_text

    text = read_text("-", limit=MAX_VALUE_BYTES, is_prose=True).rstrip("\r\n")
    if not (text.strip() or may_be_empty):
        raise Invalid("standard input is empty", 'Check the command that wrote it. To clear a field, pass "".')
    return text
