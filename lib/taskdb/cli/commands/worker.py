"""The command that runs agents on tasks."""

from functools import partial
from typing import Any

import click

from taskdb.cli import times
from taskdb.cli.options import json_option, no_notify_option, together
from taskdb.cli.queue_options import filter_options, json_value, lease_option
from taskdb.cli.sections import EVERYDAY, Sectioned, option

everyday = partial(option, EVERYDAY)
landing = partial(option, "More on checking and landing")
limit = partial(option, "When to stop")

everyday_options = together(
    everyday(
        "--with",
        "agents",
        metavar="AGENT",
        multiple=True,
        help="claude, codex, acp:COMMAND or exec:COMMAND. Given several, it uses the first that isn't at a limit.",
    ),
    everyday("--exec", "command", metavar="CMD", help="Any command as the agent. It gets the prompt on stdin."),
    everyday("--land", metavar="BRANCH", help="A task is done once its change is on this branch, as one commit."),
    everyday("--check", "checks", metavar="CMD", multiple=True, help="Must exit 0 on the very commit. Repeatable."),
    everyday("--concurrency", "-c", type=click.IntRange(1, 1000), default=1, metavar="N", help="Agents at once."),
    everyday(
        "--dry-run", is_flag=True, help="List what it would take, try the login and the checks, and change nothing."
    ),
)
landing_options = together(
    landing("--prepare", metavar="CMD", multiple=True, help="Runs in each new worktree, such as npm ci. Repeatable."),
    landing("--judge", metavar="AGENT", help="A second agent that reads each change. Its no is binding."),
    landing(
        "--approve", metavar="GLOB", multiple=True, help="You must say yes to a change to such a path. Repeatable."
    ),
    landing("--push", is_flag=True, help="Land on origin's branch, so that several hosts can."),
    landing(
        "--tries", type=click.IntRange(1, 1000), metavar="N", help="For a task with no --max-attempts (default 3)."
    ),
    landing("--follow-ups", is_flag=True, help="Let tasks that agents add run, instead of holding them for you."),
)
limit_options = together(
    limit("--until", metavar="WHEN", callback=times.coming_moment, help="Start no agent after this: 07:00, or 8h."),
    limit("--max-cost", type=click.FloatRange(0, min_open=True), metavar="USD", help="Nor once this much is spent."),
    limit("--max-tokens", type=click.IntRange(1), metavar="N", help="Nor after this many input and output tokens."),
    limit("--until-empty", "--drain", is_flag=True, help="Exit when nothing is ready or running."),
    limit("--max-tasks", type=click.IntRange(1), metavar="N", help="Exit after this many attempts."),
    limit("--once", is_flag=True, help="Run one ready task and exit; with none, exit 3."),
    limit(
        "--timeout",
        metavar="TIME",
        callback=times.seconds,
        help="For each agent run, check, prepare and judge. An hour, but none for --exec alone.",
    ),
    limit(
        "--stall",
        metavar="TIME",
        callback=times.seconds,
        help="Stop an agent that is silent for this long. 15min, but off for a plain command.",
    ),
    limit(
        "--grace",
        type=click.FloatRange(0),
        default=0,
        metavar="SECONDS",
        help="On SIGTERM, let agents run this long before their tasks are released.",
    ),
)


@click.command(cls=Sectioned)
@everyday_options
@landing_options
@limit_options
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
@no_notify_option
@json_option
def worker(**options: Any) -> int:
    """Run agents on tasks, and land their checked work on a branch.

    With --land or --check, each task gets its own worktree, and only passing checks complete it.
    Without them, the agent's word does. `task-db tail` follows an agent, and `task-db digest` sums up.

    \b
    Examples:
      task-db worker --with claude --land night --check 'pytest -q' --dry-run
      task-db worker --with claude --land night --check 'pytest -q' -c 3 --max-cost 20 --until 07:00
      task-db worker --exec ./triage.py --type triage --until-empty
    """
    from taskdb.cli.worker_setup import run_worker

    return run_worker(options)
