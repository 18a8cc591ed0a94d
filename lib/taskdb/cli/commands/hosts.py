"""Setting up an agent host."""

from pathlib import Path

import click

from taskdb.base.settings import SHARED, Settings, profile_name
from taskdb.base.terminal_text import one_line
from taskdb.cli.options import json_option
from taskdb.cli.output import show


@click.command()
@click.argument("host", type=click.Choice(["claude", "codex", "cursor", "hermes"], case_sensitive=False))
@click.option("--agent", metavar="NAME", help="Who the host's agent is (default: you).")
@click.option("--project", is_flag=True, help="Use this folder's settings instead of your own.")
@click.option("--remove", is_flag=True, help="Take it all out again.")
@json_option
def setup(host: str, agent: str | None, project: bool, remove: bool, as_json: bool) -> None:
    """Register the MCP server, hooks and skill with an agent host.

    It keeps the host's other settings, and is safe to repeat.

    \b
    Examples:
      task-db setup claude
      task-db setup codex --agent codex
      task-db setup claude --remove
    """
    from taskdb.hosts import known
    from taskdb.hosts import setup as registration

    settings, target = Settings(), known.locate(host, Path.cwd() if project else None)
    if remove:
        changed, warnings = registration.remove(target), []
    else:
        changed = registration.install(host, target, profile_name(agent) if agent else settings.profile, settings.home)
        warnings = _unsaved(settings)
    lines = [f"Changed {one_line(str(path))}" for path in changed] or ["Nothing needed to change."]
    lines += [target.next_step] if changed and not remove else []
    show({"host": host, "changed": list(map(str, changed)), "warnings": warnings}, as_json, lambda _: lines)


def _unsaved(settings: Settings) -> list[str]:
    names = [name for name in SHARED if settings.from_environment(name) not in (None, settings.from_files(name))]
    return [
        f"{name} is set only in this shell, and a host may not pass it on. Save it with `task-db init --agent NAME`."
        for name in names
    ]
