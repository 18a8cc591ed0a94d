"""Comparing a value from the database with the annotation that describes it."""

from collections import abc
from dataclasses import is_dataclass
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

from typing_extensions import is_typeddict


def differences(value, hint, item=Any):
    """Yields a line for each key that is missing or undeclared, and for each value of another type."""
    origin, arguments = get_origin(hint), get_args(hint)
    if isinstance(hint, TypeVar):
        yield from differences(value, item)
    elif origin in (Union, UnionType):
        candidates = [each for each in arguments if (each is NoneType) == (value is None)] or arguments
        yield from min((list(differences(value, each, item)) for each in candidates), key=len)
    elif is_typeddict(origin or hint) and isinstance(value, dict):
        yield from _of_record(value, hint)
    elif origin in (list, abc.Sequence) and isinstance(value, list):
        yield from (line for each in value for line in differences(each, arguments[0], item))
    elif origin in (dict, abc.Mapping) and isinstance(value, dict):
        yield from (line for each in value.values() for line in differences(each, arguments[1], item))
    elif not _is_a(value, hint):
        yield f"{type(value).__name__} {str(value)[:20]!r} is no {hint}"


def _of_record(value, hint):
    record = get_origin(hint) or hint
    (item,) = get_args(hint) or next(filter(None, map(get_args, getattr(record, "__orig_bases__", ()))), (Any,))
    declared = get_type_hints(record)
    yield from (f"{record.__name__} lacks {key}" for key in value.keys() - declared.keys())
    yield from (f"{record.__name__}.{key} was not returned" for key in record.__required_keys__ - value.keys())
    for key in value.keys() & declared.keys():
        yield from (f"{record.__name__}.{key}: {line}" for line in differences(value[key], declared[key], item))


def _is_a(value, hint):
    if hint is Any:
        return True
    if get_origin(hint) is Literal:
        return value in get_args(hint)
    if is_dataclass(hint):
        return isinstance(value, hint)
    return type(value) in ((int, float) if hint is float else (hint,))
