"""Facts about a repository."""

import click

from taskdb.cli import fact_views
from taskdb.cli.options import client, json_option, repo_here, text_or_stdin
from taskdb.cli.output import show


@click.command()
@click.argument("words", metavar="[TEXT]", nargs=-1)
@click.option("--list", "listing", is_flag=True, help="List this repository's facts, or outside one all of them.")
@click.option("--forget", metavar="ID", help="Delete this fact.")
@click.option("--repo", metavar="NAME", help="The repository, if it is not the current one.")
@json_option
def remember(words: tuple[str, ...], listing: bool, forget: str | None, repo: str | None, as_json: bool) -> None:
    """Keep a short fact for this repository's briefs and prompts.

    An agent's fact is its own, or in a shared repository the team's. The owner's reaches every agent.

    \b
    Examples:
      task-db remember "The tests need a running Redis: make redis"
      AGENT_NAME=owner task-db remember "Never edit a released migration"
      task-db remember --list
      task-db remember --forget 3f2a
    """
    if bool(words) + listing + (forget is not None) != 1:
        raise click.UsageError("Give one of TEXT, --list and --forget ID.")
    if forget is not None:
        show(client().forget(forget), as_json, fact_views.forgotten)
    elif listing:
        here = repo_here(repo, all_repos=False)
        show(client().facts(here, all=True), as_json, lambda page: fact_views.listed(page["items"], here))
    else:
        fact = client().remember(text_or_stdin(" ".join(words)), repo_here(repo, all_repos=False))
        show(fact, as_json, fact_views.remembered)
