"""Setting up an agent host."""

from __future__ import annotations

import shutil
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from taskdb.base.settings import SHARED, Settings, profile_name
from taskdb.base.terminal_text import one_line
from taskdb.cli.options import json_option
from taskdb.cli.output import show
from taskdb.errors import Invalid
from taskdb.hosts import known

if TYPE_CHECKING:
    from taskdb.hosts.entries import Identity


@click.command()
@click.argument("host", type=click.Choice([*known.NAMES, "agents-md"], case_sensitive=False))
@click.option("--agent", metavar="NAME", help="Who the host's agent is (default: you).")
@click.option("--project", is_flag=True, help="Use this folder's settings instead of your own.")
@click.option("--portable", is_flag=True, help="Like --project, with no path or name of this machine: safe to commit.")
@click.option("--remove", is_flag=True, help="Take it all out again.")
@json_option
def setup(host: str, agent: str | None, project: bool, portable: bool, remove: bool, as_json: bool) -> None:
    """Register the MCP server, hooks and skill with an agent host.

    It keeps the host's other settings, and is safe to repeat. For any other host, agents-md
    keeps a short section in this folder's AGENTS.md.

    \b
    Examples:
      task-db setup claude
      task-db setup codex --agent codex
      task-db setup claude --portable
      task-db setup claude --remove
    """
    from taskdb.hosts import agents_md
    from taskdb.hosts import setup as registration

    if agent and (portable or host == "agents-md"):
        raise Invalid("files that are meant to be committed hold no agent's name", "Leave out --agent.")
    steps: list[str] = []
    warnings: list[str] = []
    if host == "agents-md":
        changed = agents_md.remove(Path.cwd()) if remove else agents_md.install(Path.cwd())
    else:
        target = known.locate(host, Path.cwd() if project or portable else None)
        if remove:
            changed = registration.remove(target)
        else:
            identity = None if portable else _identity(target, agent)
            changed = registration.install(target, identity)
            steps = _next_steps(target, identity, bool(changed))
            warnings = _unsaved(Settings()) + ([] if identity else _missing_from_path())
    lines = [f"Changed {path}" for path in changed] or ["Nothing needed to change."]
    result = {"host": host, "changed": list(map(str, changed)), "next_steps": steps, "warnings": warnings}
    show(result, as_json, lambda _: [one_line(line) for line in lines + steps])


def _identity(host: known.Host, agent: str | None) -> Identity | None:
    """A project's portable files stay so, since they may be committed."""
    from taskdb.hosts import entries, registered

    if host.project and not agent:
        options = [entries.hook_options(hook.command) for hook in registered.hooks_in_settings(host)]
        if any(each and "--agent" not in each for each in options):
            return None
    settings = Settings()
    return entries.Identity(profile_name(agent) if agent else settings.profile, settings.home)


def _next_steps(host: known.Host, identity: Identity | None, has_changed: bool) -> list[str]:
    from taskdb.hosts import registered, trust

    steps = []
    # The work is done, whatever state the host's other files are in. `doctor` reports those.
    with suppress(Invalid):
        steps += trust.still_needed(registered.in_settings(host), Path.cwd())
    if host.project and has_changed:
        steps.append(
            "These files hold paths of this machine. For files to commit, use --portable."
            if identity
            else "You can commit these files. Whoever uses them needs task-db on the PATH, and `task-db init` once."
        )
    if host.name == "codex" and not identity:
        steps.append("Run `task-db setup codex` too, so that Codex waits for the tools before its first request.")
    if host.name == "cursor" and host.project and has_changed:
        steps.append("Approve the project's server when Cursor asks.")
    return [*steps, f"Start a new session of {host.title}. `task-db doctor` checks it."] if has_changed else steps


def _missing_from_path() -> list[str]:
    if shutil.which("task-db") and shutil.which("task-mcp"):
        return []
    return ["task-db and task-mcp are not on your PATH, where these files look for them."]


def _unsaved(settings: Settings) -> list[str]:
    names = [name for name in SHARED if settings.from_environment(name) not in (None, settings.from_files(name))]
    return [
        f"{name} is set only in this shell, and a host may not pass it on. Save it with `task-db init --agent NAME`."
        for name in names
    ]
