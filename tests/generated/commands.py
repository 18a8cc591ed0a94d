"""The commands and their options, from click."""

from collections import defaultdict

import click

from taskdb.cli import main
from tests.generated.markdown import codes, table

PAGE = "docs/reference/cli.md"


def blocks(_store, _admin):
    commands = dict(leaves(main.cli))
    takers = defaultdict(list)
    for name, command in commands.items():
        for option in _options(command):
            takers[_flag(option), *option.get_help_record(click.Context(command))].append(name)
    return {
        "commands": "\n".join(_section(heading, modules, commands) for heading, modules in main.SECTIONS.items()),
        "options": table(
            ("Option", "Meaning", "Commands"),
            ((f"`{spellings}`", meaning, codes(names)) for (_, spellings, meaning), names in sorted(takers.items())),
        ),
    }


def leaves(group, prefix=""):
    """Each command that can be run, under its whole name, such as "dep add"."""
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if isinstance(command, click.Group):
            yield from leaves(command, f"{prefix}{name} ")
        else:
            yield prefix + name, command


def _section(heading, modules, commands):
    rows = (_row(name, command) for name, command in commands.items() if main.MODULES[name.split()[0]] in modules)
    return f"### {heading}\n\n{table(('Command', 'What it does', 'Options'), rows)}"


def _row(name, command):
    arguments = [piece for piece in command.collect_usage_pieces(click.Context(command)) if piece != "[OPTIONS]"]
    summary = command.help.partition("\n\n")[0]
    return f"`{' '.join([name, *arguments])}`", summary, " ".join(f"`{_flag(each)}`" for each in _options(command))


def _options(command):
    """Without --json, which every command has."""
    options = (each for each in command.params if isinstance(each, click.Option))
    return [option for option in options if not option.hidden and "--json" not in option.opts]


def _flag(option):
    return next(flag for flag in option.opts if flag.startswith("--"))
