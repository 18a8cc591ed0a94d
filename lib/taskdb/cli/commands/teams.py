"""Commands that manage teams."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from taskdb.cli.options import admin, comma_separated, json_option, together
from taskdb.cli.output import count, show
from taskdb.cli.table import table

if TYPE_CHECKING:
    from taskdb.queue_types import Team

team_and_members = together(
    click.argument("name"), click.argument("members", metavar="[AGENT]...", nargs=-1, callback=comma_separated)
)


@click.group()
def team() -> None:
    """Manage teams, whose members share the team's tasks.

    On a shared server, set TASKS_DSN to the administrator's or the owner's connection string.

    \b
    Examples:
      task-db team add backend ada bob
      task-db team remove backend bob
    """


@team.command("add")
@team_and_members
@json_option
def add_team(name: str, members: list[str], as_json: bool) -> None:
    """Create a team if need be, and add agents to it."""
    show(admin().add_team(name, members), as_json, _team)


@team.command("remove")
@team_and_members
@json_option
def remove_team(name: str, members: list[str], as_json: bool) -> None:
    """Remove agents from a team, or with none named, the team."""
    show(admin().remove_team(name, members), as_json, _team)


@team.command("list")
@json_option
def list_teams(as_json: bool) -> None:
    """List the teams and their members."""
    page = admin().teams()
    rows = [[item["name"], ", ".join(item["members"])] for item in page["items"]]
    show(page, as_json, lambda _: table(("TEAM", "MEMBERS"), rows) if rows else ["No teams."])


def _team(changed: Team) -> Iterator[str]:
    if changed.get("removed"):
        yield f"Removed the team {changed['name']}."
    else:
        yield f"{changed['name']}: {', '.join(changed['members']) or 'no members'}"
    if released := changed.get("released"):
        yield f"Released {count(released, 'task')} that they held."
