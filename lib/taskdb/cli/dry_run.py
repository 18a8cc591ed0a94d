"""`task-db worker --dry-run`: what it would take, and whether its checks pass on the tip."""

from collections.abc import Iterator
from typing import Any

from taskdb.base.terminal_text import one_line
from taskdb.cli.detail_views import quoted
from taskdb.cli.output import count, show
from taskdb.cli.task_views import task_table
from taskdb.client import Client
from taskdb.landing import preflight
from taskdb.landing.site import Site
from taskdb.worker.runs import Runner


def dry_run(client: Client, runner: Runner, site: Site | None, filters: dict[str, Any], as_json: bool) -> int:
    checking = {"branch": site.options.branch} if site else None
    report: dict[str, Any] = {"agents": [agent.name for agent in runner.agents], "is_green": True}
    if site:
        tip, is_new, results = preflight.try_out(site)
        report |= {"branch": site.options.branch, "tip": tip, "is_new": is_new}
        report["checks"] = [
            {"command": r.command, "exit_code": r.exit_code, "passed": not r.has_failed, "output": r.output}
            # A failed check is repeated, and its last run stands.
            for r in {result.command: result for result in results}.values()
        ]
        report["is_green"] = not (results and results[-1].has_failed)
    report |= client.call("task_forecast", filters | {"check": checking})
    show(report, as_json, _lines)
    return 0 if report["is_green"] else 1


def _lines(report: dict[str, Any]) -> Iterator[str]:
    yield one_line(f"Agents, in order: {', '.join(report['agents']) or 'none'}.")
    if "tip" in report:
        new = ", which would be made there" * report["is_new"]
        yield one_line(f"At {report['tip'][:12]}, for {report['branch'] or 'HEAD'}{new}:")
        for check in report["checks"]:
            yield one_line(f"  {'passes' if check['passed'] else 'FAILS '}  {check['command']}")
        if not report["is_green"]:
            yield from quoted(report["checks"][-1]["output"][-2000:].strip())
            yield "While the tip is red, only urgent tasks are taken."
    yield f"It would take {count(len(report['tasks']), 'task')}{', in this order:' if report['tasks'] else '.'}"
    yield from task_table(report["tasks"]) if report["tasks"] else ()
    if report["left"]:
        yield f"{count(report['left'], 'more task')} would stay blocked: `task-db list --blocked` shows them."
    yield "Nothing was changed."
