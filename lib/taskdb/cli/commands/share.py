"""Sharing a repository."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from taskdb.cli.options import admin, client, comma_separated, json_option, repo_here
from taskdb.cli.output import count, show
from taskdb.cli.table import table
from taskdb.wording.repos import repo_label

if TYPE_CHECKING:
    from taskdb.queue_types import Share, Shared

_MOST_NAMED = 20


@click.command()
@click.argument("agents", metavar="[AGENT]...", nargs=-1, callback=comma_separated)
@click.option("--existing", is_flag=True, help="Also move your open tasks and stories, except --scope personal ones.")
@click.option("--off", is_flag=True, help="Stop. Tasks stay the team's, unless --existing takes yours back.")
@click.option("--list", "listing", is_flag=True, help="Show what is shared, and change nothing.")
@click.option("--repo", metavar="NAME", help="The repository, if it is not the current one.")
@json_option
def share(agents: list[str], existing: bool, off: bool, listing: bool, repo: str | None, as_json: bool) -> None:
    """Make this repository's new tasks a team's.

    The team is you and these agents, or every agent, later ones too. On a shared server this covers the
    tasks that you add, and only the owner shares for others. --scope personal still keeps a task private.

    \b
    Examples:
      task-db share --existing
      task-db share bob cy
      task-db share --off
    """
    store = client()
    if listing:
        if agents or existing or off:
            raise click.UsageError("--list goes only with --repo.")
        show(store.shares(repo), as_json, lambda page: _listed(page["items"]))
        return
    here = repo_here(repo, all_repos=False)
    shared = store.share(here, agents, existing=existing, off=off)
    if not store.settings.dsn:
        # The private cluster's agents are all one person's, who administers it, as for `task-db team`.
        members = [*agents, store.whoami()["profile"]] if agents else []
        for_all = admin().call("repo_share", {"repo": here, "agents": members, "off": off})
        shared["team"], shared["shares"] = for_all["team"], for_all["shares"]
    show(shared, as_json, lambda _: _changed(shared, existing, off))


def _changed(shared: Shared, existing: bool, off: bool) -> Iterator[str]:
    place = repo_label(shared)
    in_force = [each for each in shared["shares"] if each["team"] == shared["team"]]
    if not in_force:
        yield f"Your new tasks in {place} are personal."
    elif off:
        yield f"The owner shares {place}, so your new tasks are still the team's. --scope personal keeps one private."
    else:
        is_for_all = any(each["shared_by"] == "owner" for each in in_force)
        whose = "New" if is_for_all else "Your new"
        yield f"{whose} tasks in {place} belong to the team {shared['team']}: {_members(in_force[0])}."
        if not is_for_all and set(in_force[0]["members"]) - {each["shared_by"] for each in in_force}:
            yield "The others' tasks stay their own until they share too, or the owner shares for all."
    if existing:
        yield f"{'Took back' if off else 'Moved'} {count(shared['moved'], 'task')}."
        yield from (f"Left {task['id'][:8]}: {task['reason']}." for task in shared["left"][:_MOST_NAMED])
        if more := shared["left"][_MOST_NAMED:]:
            yield f"Left {len(more):,} more, which --json lists."
    else:
        yield f"Earlier tasks stay as they are. --existing {'takes back' if off else 'moves'} your open ones."


def _listed(shares: list[Share]) -> Iterator[str]:
    rows = [
        [
            repo_label(each),
            "all members" if each["shared_by"] == "owner" else each["shared_by"],
            each["team"],
            _members(each),
        ]
        for each in shares
    ]
    yield from table(("REPO", "TASKS OF", "TEAM", "MEMBERS"), rows) if rows else ["Nothing is shared."]


def _members(share: Share) -> str:
    names = ", ".join(share["members"])
    return f"{names or 'nobody yet'}, and agents added later" if share["everyone"] else names or "only the owner"
