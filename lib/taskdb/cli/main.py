"""The entry point: finds a command without importing the others, and turns errors into exit codes."""

import os
import sys
from collections.abc import Sequence
from importlib import import_module
from itertools import chain

import click

from taskdb import __version__
from taskdb.cli import output
from taskdb.errors import Invalid, TaskDBError, Unavailable

# Heading in --help-all -> module in taskdb.cli.commands -> its commands.
SECTIONS = {
    "Tasks": {
        "add": ["add", "continue"],
        "plan": ["plan"],
        "change": ["update", "start", "done", "cancel", "retry", "switch", "note", "dep"],
        "find": ["list", "ready", "board", "search"],
        "show": ["show", "events"],
    },
    "Sessions": {"sessions": ["brief", "pending", "restore", "save-end", "prune"], "remember": ["remember"]},
    "Queue": {
        "claims": ["claim", "heartbeat", "submit", "fail", "release"],
        "attempts": ["attempts", "tail", "messages", "message"],
        "schemas": ["schemas"],
        "artifacts": ["artifacts", "checkpoint"],
        "worker": ["worker"],
    },
    "Delegation": {
        "orders": ["order", "decline", "verdict", "suspend", "resume", "bid", "choose"],
        "ledger": ["ledger"],
        "receipts": ["receipt", "receipt-key", "verify-receipt"],
    },
    "Owner": {"digest": ["digest"], "questions": ["ask", "answer", "questions"], "serve": ["serve", "token"]},
    "Model tasks": {"runs": ["run", "runs"]},
    "Data": {"exchange": ["import", "export"], "backup": ["backup"], "redact": ["redact"]},
    "Running it": {
        "store": ["init", "db"],
        "agents": ["agent", "project"],
        "teams": ["team"],
        "share": ["share"],
        "hosts": ["setup"],
        "hook": ["hook"],
        "inbox": ["inbox"],
        "services": ["sweep", "notify", "daemon"],
        "retention": ["retention"],
        "doctor": ["doctor"],
        "completion": ["completion"],
    },
}
MODULES = {name: module for section in SECTIONS.values() for module, names in section.items() for name in names}
# The first screen of help has only these.
EVERYDAY = (
    "add",
    "list",
    "ready",
    "show",
    "start",
    "note",
    "done",
    "update",
    "brief",
    "init",
    "setup",
    "worker",
    "digest",
    "serve",
)
_MORE = (
    "`task-db --help-all` lists every command: the queue, orders and credits, import, backup and upkeep. "
    "`task-db COMMAND --help` has its options and examples."
)


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in MODULES:
            return None
        module = import_module(f"taskdb.cli.commands.{MODULES[cmd_name]}")
        commands = (value for value in vars(module).values() if isinstance(value, click.Command))
        return next(command for command in commands if command.name == cmd_name)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in MODULES and not ctx.resilient_parsing:
            from taskdb.cli.suggestions import unknown_command

            ctx.fail(unknown_command(args[0], MODULES))
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, Sequence[str]] = {"Everyday commands": EVERYDAY}
        if ctx.meta.get("help_all"):
            sections = {title: [*chain(*modules.values())] for title, modules in SECTIONS.items()}
        for heading, names in sections.items():
            commands = filter(None, (self.get_command(ctx, name) for name in names))
            with formatter.section(heading):
                formatter.write_dl([(f"{c.name:14}", c.get_short_help_str(66)) for c in commands])
        if not ctx.meta.get("help_all"):
            formatter.write_paragraph()
            formatter.write_text(_MORE)


def _help_all(context: click.Context, _option: click.Parameter, wanted: bool) -> None:
    if wanted and not context.resilient_parsing:
        context.meta["help_all"] = True
        click.echo(context.get_help())
        context.exit()


@click.group(
    cls=LazyGroup,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.option("--apply-schema", is_flag=True, help="Create, upgrade or repair the schema, and exit.")
@click.option("--json", "as_json", is_flag=True, hidden=True)
@click.option(
    "--help-all", is_flag=True, is_eager=True, expose_value=False, callback=_help_all, help="List every command."
)
@click.version_option(__version__, message="task-db %(version)s")
@click.pass_context
def cli(context: click.Context, apply_schema: bool, as_json: bool) -> None:
    """A task store for AI agents, kept in PostgreSQL.

    \b
    Examples:
      task-db init --agent ada
      task-db add "Fix the dashboard health check" --priority high
      task-db start 3f2a
      task-db brief

    Every command takes --json and --help. An ID may be any unique prefix of four or more characters.
    """
    if context.invoked_subcommand and (apply_schema or as_json):
        context.fail("--apply-schema takes no command." if apply_schema else "Put --json after the command's name.")
    if apply_schema:
        from taskdb.cli.commands.store import apply_schema_now

        apply_schema_now(as_json)
    elif context.invoked_subcommand is None:
        click.echo(context.get_help())


def run(arguments: list[str]) -> int:
    output.prepare_streams()
    options = arguments[: arguments.index("--")] if "--" in arguments else arguments
    as_json = "--json" in options
    try:
        status = cli.main(arguments, prog_name="task-db", standalone_mode=False)
        sys.stdout.flush()
        return status if isinstance(status, int) else 0
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return 2
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "task-db"
        # Click puts each choice of a missing argument on a line of its own.
        message = error.format_message().replace("\n\t", " ")
        output.fail(Invalid(message, f"`{command} --help` shows the options and examples."), as_json)
        # Hosts take a hook's status 2 as an order to block the agent.
        return 0 if arguments[:1] == ["hook"] else 2
    except TaskDBError as error:
        output.fail(error, as_json)
    except (click.Abort, KeyboardInterrupt):
        return 130
    except BrokenPipeError:
        # The reader has gone. Python would try to flush again at exit, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except Exception as error:
        if os.environ.get("TASKS_DEBUG"):
            raise
        hint = "Run it again with TASKS_DEBUG=1 to see where, and report it."
        output.fail(Unavailable(f"unexpected {type(error).__name__}: {error}", hint), as_json)
    return 1
