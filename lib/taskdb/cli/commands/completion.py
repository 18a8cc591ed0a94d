"""Shell completion."""

import click
from click.shell_completion import BashComplete, FishComplete, ZshComplete

from taskdb.cli.options import json_option
from taskdb.cli.output import show

SHELLS = {"bash": BashComplete, "zsh": ZshComplete, "fish": FishComplete}


@click.command()
@click.argument("shell", type=click.Choice(list(SHELLS), case_sensitive=False))
@json_option
@click.pass_context
def completion(context: click.Context, shell: str, as_json: bool) -> None:
    """Print a script that completes commands, options and task ids.

    \b
    Examples:
      eval "$(task-db completion bash)"     in ~/.bashrc
      eval "$(task-db completion zsh)"      in ~/.zshrc, after compinit
      task-db completion fish | source      in ~/.config/fish/config.fish
    """
    script = SHELLS[shell](context.find_root().command, {}, "task-db", "_TASK_DB_COMPLETE").source()
    show({"script": script}, as_json, lambda _: [script])
