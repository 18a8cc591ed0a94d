"""Commands that manage agents and client projects."""

from collections.abc import Iterator

import click

from taskdb.brief import local_time
from taskdb.cli.options import admin, json_option
from taskdb.cli.output import count, show
from taskdb.cli.table import table
from taskdb.types import Agent, Page

name_argument = click.argument("name")


@click.group()
def agent() -> None:
    """Add, list, change and remove agents.

    On a shared server, set TASKS_DSN to the administrator's or the owner's connection string.

    \b
    Examples:
      task-db agent add ada --orchestrator
      task-db agent update ada --new-password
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
@json_option
def remove_agent(name: str, as_json: bool) -> None:
    """Remove an agent's login. Its tasks stay."""
    removed = admin().remove_agent(name)
    message = f"Removed {removed['name']}; released {count(removed['released'], 'task')} that it held."
    show(removed, as_json, lambda _: [message])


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


def _agents(page: Page[Agent]) -> Iterator[str]:
    rows = [
        [item["name"], "yes" if item["orchestrator"] else "no", local_time(item["created_at"]), item["role"]]
        for item in page["items"]
    ]
    return table(("NAME", "ORCHESTRATOR", "ADDED", "DATABASE ROLE"), rows)
