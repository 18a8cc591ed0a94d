"""The command that turns an agent's command line into a claimant."""

from typing import Any

import click

from taskdb.cli.options import json_option, no_notify_option
from taskdb.cli.output import log_to_stderr, show
from taskdb.cli.queue_options import claim_filters, filter_options, json_value, lease_option
from taskdb.client import Client
from taskdb.git_repo import current_repo


@click.command()
@click.option("--exec", "command", required=True, metavar="CMD", help="The agent. It gets the prompt on stdin.")
@click.option("--concurrency", "-c", type=click.IntRange(1, 1000), default=1, metavar="N", help="Agents at once.")
@filter_options
@click.option("--include-untrusted", "--include-inbox", is_flag=True, help="Take inbox tasks too.")
@click.option(
    "--workspace",
    type=click.Path(exists=True, file_okay=False),
    default=".",
    help="The shared folder, and the repository for worktrees. By default, this one.",
)
@click.option("--context", metavar="JSON", callback=json_value, help="Context entries that each task gets by default.")
@lease_option
@click.option("--until-empty", "--drain", is_flag=True, help="Exit when nothing is ready or running.")
@click.option("--max-tasks", type=click.IntRange(1), metavar="N", help="Exit after this many attempts.")
@click.option("--once", is_flag=True, help="Run one ready task and exit; with none, exit 3.")
@click.option(
    "--grace",
    type=click.FloatRange(0),
    default=0,
    metavar="SECONDS",
    help="On SIGTERM, let agents run this long before their tasks are released.",
)
@no_notify_option
@json_option
def worker(
    command: str,
    workspace: str,
    context: Any,
    include_untrusted: bool,
    until_empty: bool,
    max_tasks: int | None,
    once: bool,
    as_json: bool,
    **options: Any,
) -> int:
    """Claim tasks, and run an agent's command line on each.

    The result is what the agent submits, or else the last JSON object that it prints. Its output
    becomes messages, which `task-db tail` follows.

    \b
    Examples:
      task-db worker --exec 'claude -p' --concurrency 2
      task-db worker --exec ./triage.py --type triage --until-empty
    """
    from taskdb.worker import Worker
    from taskdb.worker.command import CommandHandler

    log_to_stderr()
    if not options["all_repos"]:
        options["repo"] = options["repo"] or current_repo(workspace)
    settings = claim_filters(options | {"all_repos": True})
    with Client() as store:
        handler = CommandHandler(command, store, workspace=workspace, context=context)
        settings["worktrees"] = handler.worktrees_for(settings.get("types", ()))
        running = Worker(handler, client=store, trusted_only=not include_untrusted, **settings)
        tally = running.run(until_empty=until_empty or once, max_tasks=1 if once else max_tasks)
    counts = ", ".join(f"{number:,} {ending}" for ending, number in tally.items() if number)
    show(tally, as_json, lambda _: [f"Attempts: {counts or 'none'}."])
    return 3 if once and not counts else 0
