"""The methods of Client and Admin, from their signatures and docstrings."""

import inspect
import re
from importlib import import_module

from taskdb import Admin, Client
from tests.generated.markdown import group_list, one_line, table
from tests.releases.surface import SHAPES

PAGE = "docs/reference/python.md"
_HEADINGS = ("Method", "Returns", "What it does")


def blocks(_store, _admin):
    # Client is made of one small class for each topic, in a module whose docstring names the topic.
    topics = {}
    for method in _methods(Client):
        topics.setdefault(method.__module__, []).append(_row(method))
    client = (f"{_topic(module)}\n\n{table(_HEADINGS, rows)}" for module, rows in topics.items())
    groups = sorted({group for method in _methods(Client) + _methods(Admin) if (group := _keyword_group(method))})
    shapes = {name: shape for module in map(import_module, SHAPES) for name, shape in vars(module).items()}
    return {
        "client": "\n".join(client),
        "admin": table(_HEADINGS, map(_row, _methods(Admin))),
        "keywords": group_list({group: list(shapes[group].__annotations__) for group in groups}),
    }


def _methods(cls):
    members = (each for base in cls.__mro__ for each in vars(base).items())
    return [member for name, member in members if inspect.isfunction(member) and not name.startswith("_")]


def _topic(module):
    topic, _, rest = one_line(import_module(module).__doc__).partition(". ")
    return f"**{topic.rstrip('.')}.** {rest}".strip()


def _keyword_group(method):
    unpacked = re.search(r"Unpack\[(\w+)\]", str(inspect.signature(method)))
    return unpacked and unpacked[1]


def _row(method):
    signature = inspect.signature(method)
    parameters = [
        each.replace(annotation=each.empty, name=_keyword_group(method) if each.kind == each.VAR_KEYWORD else each.name)
        for each in list(signature.parameters.values())[1:]
    ]
    return f"`{method.__name__}{inspect.Signature(parameters)}`", f"`{signature.return_annotation}`", method.__doc__
