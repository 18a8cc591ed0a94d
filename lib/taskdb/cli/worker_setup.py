"""From the options of `task-db worker` to a running one. Whatever is wrong with them is refused before any claim."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import click

from taskdb.agents import Agent
from taskdb.agents.choice import agent_named
from taskdb.agents.shell import ShellAgent
from taskdb.cli.dry_run import dry_run
from taskdb.cli.options import given
from taskdb.cli.output import log_to_stderr, show, warn
from taskdb.client import Client
from taskdb.errors import Invalid, TaskDBError
from taskdb.git_repo import current_repo
from taskdb.landing import preflight
from taskdb.landing.git import Repository
from taskdb.landing.handler import LandingHandler
from taskdb.landing.options import Options
from taskdb.landing.site import Site
from taskdb.repo_name import RepoName
from taskdb.space.tidying import tidy_host
from taskdb.worker.board import Board
from taskdb.worker.budget import Budget
from taskdb.worker.check_ins import CheckIns
from taskdb.worker.command import CommandHandler
from taskdb.worker.runs import Runner
from taskdb.worker.shift import Shift

_FILTERS = ("types", "tags", "project", "team", "target", "correlation_id", "parent_id", "only_mine", "repo")
_NEED_CHECKING = ("prepare", "judge", "approve", "tries", "follow_ups")
_USUAL_TIMEOUT, _CHECKED_LEASE = 3600, 60


def run_worker(options: dict[str, Any]) -> int:
    is_checking = options["land"] is not None or bool(options["checks"])
    if options["repo"] == "ALL":
        options |= {"repo": None, "all_repos": True}
    _refuse_mismatches(options, is_checking)
    log_to_stderr()
    if not options["all_repos"]:
        options["repo"] = options["repo"] or current_repo(options["workspace"])
    filters = given({key: options[key] for key in _FILTERS}) | {"trusted_only": not options["include_untrusted"]}
    is_live = sys.stderr.isatty()

    with Client() as client, ExitStack() as stack:
        runner = _runner(client, options, Board(logs_stages=not is_live), is_checking)
        manner = {key: options[key] for key in ("no_notify", "workspace", "once")}
        check_ins = partial(CheckIns, client, runner, options["repo"], options["land"], **manner)
        try:
            runner.agents = _agents(runner, options)
            site = _site(client, runner, options) if is_checking else None
            for warning in _warnings(runner, site):
                warn(warning)
        except TaskDBError:
            # Started by cron or a service, it has nobody to read its error.
            if not (is_live or options["dry_run"]):
                stack.enter_context(check_ins())
            raise
        if site and not filters.get("types"):
            # They judge, and change no file.
            filters["except_types"] = [each["name"] for each in client.schemas()["items"] if each["policy"]["judge"]]
        if options["dry_run"]:
            return dry_run(client, runner, site, filters, options["as_json"])

        settings = given({key: options[key] for key in ("concurrency", "lease", "no_notify")}) | filters
        settings |= {"client": client, "grace": options["grace"]}
        stack.enter_context(check_ins())
        # A host that only runs workers may have no sweep.
        tidy_host(client)
        if site:
            stack.enter_context(preflight.opened(site))
            shift = Shift(handler := LandingHandler(site), runner, handler, **{"lease": _CHECKED_LEASE} | settings)
        else:
            plain = CommandHandler(runner, client, options["workspace"])
            shift = Shift(plain, runner, worktrees=plain.worktrees_for(filters.get("types", ())), **settings)
        if is_live:
            from taskdb.cli.live_view import live_view

            stack.enter_context(live_view(runner.board, runner.budget))
        once = options["once"]
        tally = shift.run(until_empty=options["until_empty"] or once, max_tasks=1 if once else options["max_tasks"])

    counts = ", ".join(f"{number:,} {ending}" for ending, number in tally.items() if number)
    show(tally, options["as_json"], lambda _: [f"Attempts: {counts or 'none'}."])
    return 1 if site and site.halted else 3 if once and not counts else 0


def _refuse_mismatches(options: dict[str, Any], is_checking: bool) -> None:
    if not (options["agents"] or options["command"] is not None or is_checking):
        raise click.UsageError("Name the agent, with --with or --exec.")
    if not is_checking and (key := next((key for key in _NEED_CHECKING if options[key]), None)):
        raise click.UsageError(f"--{key.replace('_', '-')} needs --land or --check.")
    if options["push"] and options["land"] is None:
        raise click.UsageError("--push needs --land.")
    if is_checking and options["all_repos"]:
        raise click.UsageError("--land and --check keep to one repository, so leave out --all-repos.")
    if options["timeout"] == 0:
        raise click.UsageError("--timeout must be more than 0.")
    for flag, key in (("--check", "checks"), ("--prepare", "prepare"), ("--approve", "approve")):
        if not all(map(str.strip, options[key])):
            raise Invalid(f"{flag} is empty", "Check the variable that should fill it, or leave it out.")


def _runner(client: Client, options: dict[str, Any], board: Board, is_checking: bool) -> Runner:
    budget = Budget(options["max_cost"], options["max_tokens"], options["until"])
    timeout = options["timeout"] or (_USUAL_TIMEOUT if is_checking or options["agents"] else None)
    return Runner(client, board, budget, context=options["context"] or [], timeout=timeout, stall=options["stall"])


def _agents(runner: Runner, options: dict[str, Any]) -> list[Agent]:
    agents = [_agent(text, runner) for text in options["agents"]]
    if options["command"] is not None:
        agents.append(ShellAgent(options["command"], runner.environment))
    return agents


def _agent(text: str, runner: Runner) -> Agent:
    agent = agent_named(text, runner.environment)
    agent.check(runner.environment)
    return agent


def _site(client: Client, runner: Runner, options: dict[str, Any]) -> Site:
    landing = Options(
        branch=options["land"],
        judge=_agent(options["judge"], runner) if options["judge"] is not None else None,
        tries=options["tries"] or Options.tries,
        landing_command=runner.secrets.masked(shlex.join(_landing_command(options))),
        **{key: options[key] for key in ("checks", "prepare", "approve", "push", "follow_ups", "no_notify", "repo")},
    )
    return Site(client, runner, Repository.at(options["workspace"], client.settings.home), landing)


def _landing_command(options: dict[str, Any]) -> Iterator[str]:
    """With no agent, a worker only lands work that is ready."""
    yield from ("task-db", "worker", "--workspace", str(Path(options["workspace"]).resolve()))
    for flag, key in (
        ("--land", "land"),
        ("--judge", "judge"),
        ("--tries", "tries"),
        ("--timeout", "timeout"),
    ):
        yield from (flag, str(options[key])) if options[key] else ()
    # The workspace tells its own repository again.
    if options["repo"] and not isinstance(options["repo"], RepoName):
        yield from ("--repo", options["repo"])
    for flag, key in (("--prepare", "prepare"), ("--check", "checks"), ("--approve", "approve")):
        yield from (word for value in options[key] for word in (flag, value))
    yield from ["--push"] * options["push"] + ["--include-untrusted"] * options["include_untrusted"]
    yield "--until-empty"


def _warnings(runner: Runner, site: Site | None) -> Iterator[str]:
    judges = [site.options.judge] if site and site.options.judge else []
    yield from runner.budget.check([*runner.agents, *judges])
    if site and not runner.agents:
        yield "No agent is named, so this only lands work that is ready. To do tasks, add --with."
    if site and not site.options.checks:
        yield "There is no --check, so whatever an agent changes will land."
    if site and (editable := preflight.editable_install_warning(site)):
        yield editable
