"""Pydantic models made from `Client`'s own annotations, so that the API and its schema can't drift from it."""

import inspect
import operator
import typing
from collections import abc
from collections.abc import Callable, Collection
from datetime import date, timedelta
from functools import cache, reduce
from types import NoneType, UnionType
from typing import Annotated, Any, get_args, get_origin, get_type_hints, is_typeddict

from pydantic import AliasChoices, BaseModel, BeforeValidator, ConfigDict, Field, create_model

from taskdb import order_types, owner_types, queue_types, types

_NAMES = vars(types) | vars(queue_types) | vars(order_types) | vars(owner_types)
# What makes sense only inside a Python process. A GET is never a person's reading of the digest.
_LOCAL = {"self", "give_up", "mark_read"}
# The names that other task APIs use.
_ALSO = {"bond": ["bond_nano"], "delegated_from": ["parent_task_id"], "type": ["task_type", "taskType"]}

Fields = dict[str, tuple[Any, Any]]


def result_shape(method: Callable[..., Any]) -> Any:
    return _shape(_hints(method)["return"], is_input=False)


def body_model(method: Callable[..., Any], leave_out: Collection[str], **more: tuple[Any, Any]) -> type[BaseModel]:
    fields: dict[str, Any] = {
        name: (_shape(hint, is_input=True), Field(default, validation_alias=AliasChoices(name, *_ALSO.get(name, ()))))
        for name, (hint, default) in _parameters(method, leave_out).items()
    }
    config = ConfigDict(extra="forbid", strict=True)
    return create_model(_title(method, "Request"), __config__=config, **{**fields, **more})


def query_model(method: Callable[..., Any], leave_out: Collection[str]) -> type[BaseModel]:
    fields: dict[str, Any] = {
        name: (_query_shape(hint), default) for name, (hint, default) in _parameters(method, leave_out).items()
    }
    return create_model(_title(method, "Query"), __config__=ConfigDict(extra="forbid"), **fields)


def _title(method: Callable[..., Any], suffix: str) -> str:
    return method.__name__.title().replace("_", "") + suffix


def _hints(method: Callable[..., Any]) -> dict[str, Any]:
    """The client imports its types only for the type checker."""
    return get_type_hints(method, method.__globals__ | _NAMES | {"Projection": dict})


def _parameters(method: Callable[..., Any], leave_out: Collection[str]) -> Fields:
    hints, fields = _hints(method), Fields()
    for name, parameter in inspect.signature(method).parameters.items():
        if parameter.kind is parameter.VAR_KEYWORD:
            fields |= {key: (hint, None) for key, hint in get_type_hints(get_args(hints[name])[0]).items()}
        elif name not in _LOCAL:
            fields[name] = (hints[name], ... if parameter.default is parameter.empty else None)
    return {name: field for name, field in fields.items() if name not in leave_out}


def _branches(hint: Any) -> list[Any]:
    parts = get_args(hint) if get_origin(hint) in (typing.Union, UnionType) else [hint]
    return [part for part in parts if part not in (date, timedelta)]


def _shape(hint: Any, is_input: bool, item: Any = Any) -> Any:
    origin, arguments = get_origin(hint), get_args(hint)
    if hint is types.Item:
        return _shape(item, is_input)
    if origin in (typing.Union, UnionType):
        return reduce(operator.or_, (_shape(part, is_input, item) for part in _branches(hint)))
    if origin in (abc.Sequence, list):
        return list[_shape(arguments[0], is_input, item)]  # type: ignore[misc]
    if origin in (abc.Mapping, dict):
        return dict[str, Any]
    return _record(hint, is_input) if is_typeddict(origin or hint) else hint


@cache
def _record(hint: Any, is_input: bool) -> type[BaseModel]:
    """By hand, because pydantic's own reading of a TypedDict loses the item type of a subclass of `Page[…]`."""
    record = get_origin(hint) or hint
    (item,) = get_args(hint) or next(filter(None, map(get_args, getattr(record, "__orig_bases__", ()))), (Any,))
    fields: dict[str, Any] = {
        name: (_shape(part, is_input, item), ... if name in record.__required_keys__ else None)
        for name, part in get_type_hints(record).items()
    }
    name = (item.__name__ if get_args(hint) else "") + record.__name__
    return create_model(name, __config__=ConfigDict(extra="forbid", strict=True) if is_input else None, **fields)


def _query_shape(hint: Any) -> Any:
    parts = [part for part in _branches(hint) if part is not NoneType]
    if any(get_origin(part) is abc.Sequence for part in parts):
        return Annotated[list[str], BeforeValidator(lambda given: ",".join(given).split(","))]
    return str if str in parts else parts[0]
