"""The options that set a task's fields or filter by them, made from the table in taskdb.fields."""

from collections.abc import Mapping
from typing import Any

import click

from taskdb.cli.options import (
    Decorator,
    comma_separated,
    given,
    no_notify_option,
    task_ids,
    text_or_stdin,
    together,
    words,
)
from taskdb.cli.sections import EVERYDAY, option
from taskdb.fields import FIELDS, Field, keys_of


def _names(context: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> tuple[str, ...] | None:
    """An empty tuple, unlike None, counts as given: so an empty name clears the list."""
    return tuple(comma_separated(context, parameter, values)) if values else None


def _option_for(field: Field) -> Decorator[Any]:
    *flags, metavar = field.option.split()
    settings: dict[str, Any] = {"metavar": metavar, "help": field.help}
    if field.shape == "names":
        settings |= {"multiple": True, "callback": _names}
    if field.shape == "sentences":
        settings |= {"multiple": True, "callback": lambda _context, _parameter, values: values or None}
    if field.shape == "task" or field.choices:
        settings["shell_complete"] = words(*field.choices) if field.choices else task_ids
    return option(EVERYDAY if field.everyday else "More fields", *flags, field.key, **settings)


label_options = together(*(_option_for(field) for field in FIELDS if field.filters))
field_options = together(
    *map(_option_for, FIELDS),
    option(
        EVERYDAY,
        "--depends-on",
        metavar="ID",
        multiple=True,
        callback=comma_separated,
        shell_complete=task_ids,
        help="Blocked until that task is completed. Repeatable.",
    ),
    no_notify_option,
)


def given_fields(options: Mapping[str, Any], is_new: bool = False) -> Any:
    fields = given(options)
    return fields | {key: text_or_stdin(fields[key], may_be_empty=is_new) for key in keys_of("prose") if key in fields}
