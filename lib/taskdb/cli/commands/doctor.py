"""The health check."""

import click

from taskdb.base.terminal_text import one_line
from taskdb.cli.options import json_option
from taskdb.cli.output import paint, show

_STYLES = {"ok": "green", "warn": "yellow", "fail": "red"}


@click.command()
@json_option
@click.pass_context
def doctor(context: click.Context, as_json: bool) -> None:
    """Check the store and the agent hosts, and name the fix for each problem.

    It starts the server and the hooks as each host would, and changes no task.
    It exits 1 if a check fails, and 0 if there are only warnings.

    \b
    Example:
      task-db doctor
    """
    from taskdb.doctor import examine
    from taskdb.doctor.host_checks import examine_hosts

    findings = examine() + examine_hosts()
    lines = [f"{paint(f'{f.level.upper():4}', _STYLES[f.level])}  {f.name:15}  {one_line(f.message)}" for f in findings]
    show({"checks": [finding._asdict() for finding in findings]}, as_json, lambda _: lines)
    context.exit(int(any(finding.level == "fail" for finding in findings)))
