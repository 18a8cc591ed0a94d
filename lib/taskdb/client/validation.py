"""JSON Schema validation, the one rule that runs in the client. PostgreSQL checks only required keys."""

from collections.abc import Iterable, Iterator, Mapping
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


def check_schema(schema: object, label: str) -> None:
    if not isinstance(schema, Mapping):
        raise Invalid(f"{label} must be a JSON Schema", 'Write it as {"type": "object", "properties": {…}}.')
    within_limits(schema, label)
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


def validate(value: object, schema: Mapping[str, Any], label: str, type_name: str) -> None:
    hint = f"`task-db schemas {type_name}` shows the schema."
    sent = within_limits(value, label)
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
