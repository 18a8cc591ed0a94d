"""The command that hosts' hooks run."""

import os

import click

from taskdb.base.inherited import follow_the_worker, runs_under_a_worker
from taskdb.cli.options import json_option
from taskdb.cli.output import json_text, warn
from taskdb.hosts import hook as hooks


@click.command()
@click.argument("event")
@click.option("--host", metavar="NAME", help="Print in this host's format and within its limit.")
@click.option("--agent", metavar="NAME", help="Instead of AGENT_NAME or HERMES_PROFILE.")
@click.option("--home", metavar="FOLDER", help="Instead of TASKS_HOME.")
@click.option("--plugin", is_flag=True, help="As the plugin's hook, which gives way to one from `setup`.")
@click.option("--check", is_flag=True, help="Only say who it would act as. `doctor` uses this.")
@json_option
def hook(
    event: str, host: str | None, agent: str | None, home: str | None, plugin: bool, check: bool, as_json: bool
) -> None:
    """Answer an agent host's hook. `setup` registers this.

    EVENT is session-start, which prints the brief, or session-end, which runs save-end. It returns
    within seconds and exits 0 whatever happens, so it never blocks the host. Under a worker,
    the worker's agent name and store win over --agent and --home, and session-end does nothing.

    \b
    Example:
      echo '{"cwd": "."}' | task-db hook session-start
    """
    if runs_under_a_worker():
        follow_the_worker()
    else:
        if agent:
            os.environ.pop("HERMES_PROFILE", None)
        os.environ.update({name: value for name, value in (("AGENT_NAME", agent), ("TASKS_HOME", home)) if value})
    try:
        kind = event.lower().replace("-", "").replace("_", "")
        if plugin:
            from taskdb.hosts.plugin import name_a_new_user, setup_has_the_hook

            if host and setup_has_the_hook(host, kind.replace("session", "session-")):
                return
            name_a_new_user()
        if check:
            print(hooks.check())
        elif kind == "sessionstart":
            if text := hooks.session_start(host, hooks.read_payload(), is_plugin=plugin):
                print(json_text({"context": text}) if as_json else text)
        elif kind != "sessionend":
            warn(f"There is nothing to do for {event}. The events are session-start and session-end.")
        elif problem := hooks.session_end(hooks.read_payload()):
            warn(problem)
    except Exception as error:
        warn(f"The hook failed: {error}")
