"""The task-mcp program."""

import sys
from contextlib import redirect_stdout

import click

from taskdb import TaskDBError, __version__


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.option(
    "--tools",
    "sets",
    default="core",
    metavar="SETS",
    help="lean, in place of core; and beside either, planning, queue, artifacts, orders, or all.",
)
@click.option("--model-tasks", default="", metavar="NAMES", help="Model tasks to offer as tools, with commas.")
@click.option("--tasks-dir", metavar="DIR", help="The folder that holds them; or set TASKS_MODEL_DIR.")
@click.option("--host", metavar="NAME", help="The agent host, for one that needs results in a shape of its own.")
@click.option("--folder", metavar="DIR", help="The project's folder, for a host that starts the server elsewhere.")
@click.option("--plugin", is_flag=True, help="As the plugin's server, which gives way to one from `task-db setup`.")
@click.version_option(__version__, message="task-mcp %(version)s")
def main(
    sets: str, model_tasks: str, tasks_dir: str | None, host: str | None, folder: str | None, plugin: bool
) -> None:
    """Serve task-db's tools over MCP on standard input and output.

    `task-db setup HOST` registers it with an agent host.
    """
    import anyio

    from task_mcp import hosts, lean
    from task_mcp.server import SETS, serve_stdio
    from taskdb.base.inherited import follow_the_worker

    names = {name.strip().lower() for name in sets.split(",") if name.strip()}
    if unknown := names - {*SETS, "lean", "all", *(tool.name for members in SETS.values() for tool in members)}:
        raise click.BadParameter(
            f"there is no set {min(unknown)!r}; use lean, {', '.join(SETS)} or all", param_hint="--tools"
        )
    chosen = [*(lean.TOOLS if "lean" in names else SETS["core"])]
    chosen += [tool for name, members in SETS.items() for tool in members if names & {name, tool.name, "all"}]
    # A full tool takes the place of its lean one.
    tools = list({tool.name: tool for tool in chosen}.values())
    if wanted := [name.strip() for name in model_tasks.split(",") if name.strip()]:
        from task_mcp.model_tasks import tools_for

        try:
            # Standard output is the wire, and a task's file may print.
            with redirect_stdout(sys.stderr):
                tools += tools_for(list(dict.fromkeys(wanted)), tasks_dir)
        except TaskDBError as error:
            raise click.ClickException(str(error)) from None
        if len({tool.name for tool in tools}) < len(tools):
            raise click.ClickException("a model task has the name of another tool (Rename it.)")
    follow_the_worker()
    if plugin:
        from taskdb.hosts.plugin import name_a_new_user, setup_has_the_server

        if host and setup_has_the_server(host):
            tools = []
        else:
            name_a_new_user()
    hosts.move_to(folder)
    anyio.run(serve_stdio, tools, hosts.named(host))


if __name__ == "__main__":
    main()
