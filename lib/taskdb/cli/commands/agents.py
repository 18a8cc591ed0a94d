"""Commands that manage agents and client projects."""

from collections.abc import Iterator, Sequence

import click

from taskdb.base.terminal_text import clip, one_line
from taskdb.brief import local_time
from taskdb.cli.options import admin, json_option
from taskdb.cli.output import count, show
from taskdb.cli.table import table
from taskdb.types import Agent, LeftTask, Page

_MOST_LISTED = 50
_TIES = {
    "assigned": "assigned to it",
    "allowed": "it was allowed to take this",
    "private": "its private task",
    "reviews": "an order that it was to judge",
    "held": "it was working on this",
}

name_argument = click.argument("name")


@click.group()
def agent() -> None:
    """Add, list, change and remove agents.

    On a shared server, set TASKS_DSN to the administrator's or the owner's connection string.

    \b
    Examples:
      task-db agent add ada --orchestrator
      task-db agent update ada --new-password
      task-db agent remove bob --reassign ada
    """


@agent.command("add")
@name_argument
@click.option("--orchestrator", is_flag=True, help="May create and edit fleet tasks.")
@json_option
def add_agent(name: str, orchestrator: bool, as_json: bool) -> None:
    """Add an agent, and print its connection string once."""
    show(admin().add_agent(name, orchestrator=orchestrator), as_json, lambda added: _agent("Added", added))


@agent.command("update")
@name_argument
@click.option("--orchestrator/--no-orchestrator", default=None, help="May create and edit fleet tasks.")
@click.option("--new-password", is_flag=True, help="Replace its password, and print the new connection string.")
@json_option
def update_agent(name: str, orchestrator: bool | None, new_password: bool, as_json: bool) -> None:
    """Change an agent's rights or password."""
    if orchestrator is None and not new_password:
        raise click.UsageError("Give --orchestrator, --no-orchestrator or --new-password.")
    updated = admin().update_agent(name, orchestrator=orchestrator, new_password=new_password)
    show(updated, as_json, lambda updated: _agent("Updated", updated))


@agent.command("list")
@json_option
def list_agents(as_json: bool) -> None:
    """List the agents."""
    show(admin().agents(), as_json, _agents)


@agent.command("remove")
@name_argument
@click.option("--reassign", metavar="AGENT", help="Give its open tasks to this agent. It works after the removal too.")
@json_option
def remove_agent(name: str, reassign: str | None, as_json: bool) -> None:
    """Remove an agent's login, and list the tasks that it leaves."""
    show(admin().remove_agent(name, reassign=reassign), as_json, lambda removed: _removed(removed, reassign))


@click.group()
def project() -> None:
    """Keep clients' projects out of fleet tasks.

    \b
    Example:
      task-db project mark-client acme
    """


@project.command("mark-client")
@name_argument
@json_option
def mark_client(name: str, as_json: bool) -> None:
    """Refuse fleet tasks in this project."""
    show(admin().mark_client(name), as_json, lambda marked: [f"{marked['name']} is a client's project."])


@project.command("unmark-client")
@name_argument
@json_option
def unmark_client(name: str, as_json: bool) -> None:
    """Allow fleet tasks in this project again."""
    unmarked = admin().mark_client(name, client=False)
    show(unmarked, as_json, lambda _: [f"{unmarked['name']} is not a client's project."])


@project.command("list")
@json_option
def list_projects(as_json: bool) -> None:
    """List the projects that are marked as a client's."""
    page = admin().client_projects()
    show(page, as_json, lambda _: [item["name"] for item in page["items"]] or ["No project is a client's."])


def _agent(verb: str, changed: Agent) -> Iterator[str]:
    yield f"{verb} {changed['name']}{', an orchestrator' if changed['orchestrator'] else ''}."
    if "password=" in changed.get("dsn", ""):
        yield "This is its TASKS_DSN. The password is not shown again."
        yield changed["dsn"]


def _removed(removed: Agent, heir: str | None) -> Iterator[str]:
    name, tasks = removed["name"], removed.get("tasks", [])
    yield f"Removed {name}; released {count(removed['released'], 'task')} that it held."
    left = [task for task in tasks if task["tie"] != "held" and not task["reassigned"]]
    yield from _task_list("No longer held:", [task for task in tasks if task["tie"] == "held"])
    yield from _task_list(f"Reassigned to {heir}:", [task for task in tasks if task["reassigned"]])
    yield from _task_list(f"Still waiting for {name}:", left)
    if not heir and any(task["tie"] != "reviews" for task in left):
        yield f"Give them to another agent: task-db agent remove {name} --reassign AGENT"
    if left:
        yield f"The owner can change or cancel any of them, and `task-db agent add {name}` brings the agent back."


def _task_list(heading: str, tasks: Sequence[LeftTask]) -> Iterator[str]:
    if tasks:
        yield heading
    for task in tasks[:_MOST_LISTED]:
        title = "[untrusted] " * task["untrusted"] + clip(one_line(task["content"] or ""), 60)
        yield f"  {task['id'][:8]}  {task['status']}  {title}  ({task['obstacle'] or _TIES[task['tie']]})"
    if tasks[_MOST_LISTED:]:
        yield f"  and {len(tasks) - _MOST_LISTED:,} more"


def _agents(page: Page[Agent]) -> Iterator[str]:
    rows = [
        [item["name"], "yes" if item["orchestrator"] else "no", local_time(item["created_at"]), item["role"]]
        for item in page["items"]
    ]
    return table(("NAME", "ORCHESTRATOR", "ADDED", "DATABASE ROLE"), rows)
