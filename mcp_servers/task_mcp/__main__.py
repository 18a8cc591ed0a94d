"""The task-mcp program."""

import click

from taskdb import __version__


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.option(
    "--tools", "sets", default="core", metavar="SETS", help="Beside core: planning, queue, artifacts, orders, or all."
)
@click.version_option(__version__, message="task-mcp %(version)s")
def main(sets: str) -> None:
    """Serve task-db's tools over MCP on standard input and output.

    `task-db setup HOST` registers it with an agent host.
    """
    import anyio

    from task_mcp.server import SETS, serve_stdio

    names = {"core", *(name.strip().lower() for name in sets.split(",") if name.strip())}
    if unknown := names - {*SETS, "all"}:
        raise click.BadParameter(
            f"there is no set {min(unknown)!r}; use {', '.join(SETS)} or all", param_hint="--tools"
        )
    anyio.run(serve_stdio, [tool for name, tools in SETS.items() if names & {name, "all"} for tool in tools])


if __name__ == "__main__":
    main()
