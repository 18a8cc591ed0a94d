"""Help that lists a command's options under headings, for the commands that have many."""

from typing import Any

import click

from taskdb.cli.options import Decorator

EVERYDAY = "Everyday options"


class Option(click.Option):
    def __init__(self, *arguments: Any, heading: str, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.heading = heading


def option(heading: str, *flags: str, **settings: Any) -> Decorator[Any]:
    return click.option(*flags, cls=Option, heading=heading, **settings)


class Sectioned(click.Command):
    """The everyday options come first, and those with no heading last."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {EVERYDAY: []}
        others: list[tuple[str, str]] = []
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx)):
                (sections.setdefault(parameter.heading, []) if isinstance(parameter, Option) else others).append(record)
        for heading, records in (sections | {"Other options": others}).items():
            if records:
                with formatter.section(heading):
                    formatter.write_dl(records)
