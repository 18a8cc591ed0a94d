"""JSON Schema validation, the one rule that runs in the client. PostgreSQL checks only required keys."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from jsonschema import Draft202012Validator, SchemaError, ValidationError, validators
from jsonschema.exceptions import best_match
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from taskdb.base.json_limits import within_limits
from taskdb.errors import Invalid, TooLarge

# With no way to retrieve one, a "$ref" can't make whoever validates fetch an address.
_NO_OTHER_SCHEMAS: Registry[Any] = Registry()
_TYPE_NAMES = {"array": "a list", "object": "an object", "integer": "a whole number", "null": "null"}
# With one of these keywords, a check can take exponential or quadratic time. Without, it takes at most
# the schema's size times the value's, and below _SMALL_WORK that is not worth a helper process.
_COSTLY_KEYWORD = re.compile(r'"(pattern(Properties)?|\$(ref|dynamicRef|recursiveRef)|uniqueItems|unevaluated\w+)":')
_SMALL_WORK = 20_000_000
# Anchored, with no group, choice or escape, and one repeat at most, as in every built-in type.
_LINEAR_PATTERN = re.compile(r'"pattern": "\^[^"\\(|*+?{]*([*+?]|\{[\d,]+\})?[^"\\(|*+?{]*"')
# Processor time, so a busy machine refuses nothing that an idle one accepts.
_BASE_SECONDS, _SECONDS_PER_BYTE = 2, 20 / 2**20


def check_schema(schema: object, label: str) -> None:
    if not isinstance(schema, Mapping):
        raise Invalid(f"{label} must be a JSON Schema", 'Write it as {"type": "object", "properties": {…}}.')
    sent = within_limits(dict(schema), label)
    size = len(json.dumps(sent))
    if size * size < _SMALL_WORK:
        _check_schema(sent, label)
    else:
        _bounded(size, f"{label} takes too long to check", "Simplify it.", _check_schema, sent, label)


def validate(value: object, schema: Mapping[str, Any], label: str, type_name: str) -> None:
    hint = f"`task-db schemas {type_name}` shows the schema."
    sent = within_limits(value, label)
    size, schema_text = len(json.dumps(sent)), json.dumps(schema)
    if size * len(schema_text) < _SMALL_WORK and not _COSTLY_KEYWORD.search(_LINEAR_PATTERN.sub("", schema_text)):
        _validate(sent, schema, label, hint)
    else:
        problem = f"{label} takes too long to check against its schema"
        fix = f"Look for a pattern such as (a+)+, or for $refs that multiply. {hint}"
        _bounded(size, problem, fix, _validate, sent, schema, label, hint)


def _bounded(size: int, problem: str, fix: str, check: Callable[..., None], *arguments: object) -> None:
    from taskdb.client.bounded import OutOfTime, run_bounded

    try:
        run_bounded(_BASE_SECONDS + size * _SECONDS_PER_BYTE, check, *arguments)
    except OutOfTime:
        raise Invalid(problem, fix) from None


def _check_schema(schema: Any, label: str) -> None:
    try:
        _validator_class(schema).check_schema(dict(schema))
    except SchemaError as error:
        raise Invalid(
            f"{_path(label, error.absolute_path)} is not valid JSON Schema: {error.message[:200]}", "Correct it there."
        ) from None
    resolver = _NO_OTHER_SCHEMAS.resolver_with_root(DRAFT202012.create_resource(schema))
    for reference in _references(schema):
        try:
            resolver.lookup(reference)
        except Unresolvable:
            raise Invalid(
                f"{label} refers to {reference[:100]!r}, which is not inside it", 'Copy that schema into its "$defs".'
            ) from None


def _validate(sent: object, schema: Mapping[str, Any], label: str, hint: str) -> None:
    try:
        error = best_match(_validator_class(schema)(schema, registry=_NO_OTHER_SCHEMAS).iter_errors(sent))
    except RecursionError:
        raise TooLarge(f"{label} or its schema nests too deeply", "Flatten it.") from None
    except (TypeError, ValueError, Unresolvable) as problem:
        raise Invalid(f"{label} can't be checked against its schema: {str(problem)[:200]}", hint) from None
    if error is not None:
        raise Invalid(_describe(error, _path(label, error.absolute_path)), hint)


def _validator_class(schema: Mapping[str, Any]) -> Any:
    is_named = isinstance(schema.get("$schema"), str)
    return validators.validator_for(schema, default=Draft202012Validator) if is_named else Draft202012Validator


def _references(schema: object) -> Iterator[str]:
    if isinstance(schema, Mapping):
        if isinstance(reference := schema.get("$ref"), str):
            yield reference
        for key, part in schema.items():
            if key not in ("const", "default", "enum", "examples"):
                yield from _references(part)
    elif isinstance(schema, list):
        for part in schema:
            yield from _references(part)


def _path(label: str, steps: Iterable[str | int]) -> str:
    return label + "".join(f"[{step}]" if isinstance(step, int) else f".{step[:60]}" for step in steps)


def _describe(error: ValidationError, path: str) -> str:
    """The library's own messages repeat the whole value, which may be a megabyte."""
    limit: Any = error.validator_value
    instance: Any = error.instance
    if error.validator == "required":
        return f"{path}.{next(key for key in limit if key not in instance)} is required"
    if error.validator == "type":
        names = [limit] if isinstance(limit, str) else limit
        return f"{path} must be {' or '.join(_TYPE_NAMES.get(name, f'a {name}') for name in names)}"
    if error.validator == "maxItems":
        return f"{path} has {len(instance)} items; the limit is {limit}"
    shown = repr(instance)
    return f"{path}: {error.message.replace(shown, 'the value') if len(shown) > 60 else error.message}"[:400]
