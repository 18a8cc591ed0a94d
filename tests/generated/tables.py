"""Today's tables, from the catalogue of a running store and the comments in it."""

import re

from tests.generated.markdown import table

PAGE = "docs/reference/tables.md"
_TABLES = """
SELECT oid::regclass::text, obj_description(oid, 'pg_class') FROM pg_class
WHERE relkind = 'r' AND relnamespace IN ('tasks'::regnamespace, 'tasks_internal'::regnamespace)
ORDER BY oid::regclass::text <> 'tasks.tasks', oid::regclass::text COLLATE "C"
"""
_COLUMNS = """
SELECT attname, concat_ws(', ', replace(format_type(atttypid, atttypmod), 'timestamp with time zone', 'timestamptz'),
        CASE WHEN attnotnull THEN 'not null' END, CASE WHEN attidentity <> '' THEN 'identity' END,
        'default `' || pg_get_expr(adbin, adrelid) || '`'),
    col_description(attrelid, attnum)
FROM pg_attribute LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
WHERE attrelid = %s::regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum
"""
# PostgreSQL 18 also lists each NOT NULL as a constraint, which the columns show already.
_CONSTRAINTS = """
SELECT pg_get_constraintdef(oid, true) FROM pg_constraint WHERE conrelid = %s::regclass AND contype <> 'n'
ORDER BY contype <> 'p', conname
"""
_INDEXES = """
SELECT relname, indisunique, pg_get_indexdef(indexrelid, 0, true) FROM pg_index JOIN pg_class ON oid = indexrelid
WHERE indrelid = %s::regclass AND NOT EXISTS (SELECT FROM pg_constraint WHERE conindid = indexrelid) ORDER BY relname
"""


def blocks(store, _admin):
    return {"tables": page(store)}


def page(store):
    return "\n".join(_section(store, name, purpose) for name, purpose in store.sql(_TABLES))


def _section(store, name, purpose):
    assert purpose, f"Say what {name} is for in schema/functions/90_install/0_table_comments.sql"
    if name == "tasks.task_archive":
        columns = "It has the columns of `tasks.tasks`.\n"
    else:
        rows = [(f"`{column}`", _without_casts(kind), notes) for column, kind, notes in store.sql(_COLUMNS, [name])]
        columns = table(("Column", "Type", "Notes"), rows)
    rules = [f"- `{_without_casts(definition)}`\n" for (definition,) in store.sql(_CONSTRAINTS, [name])]
    for index, is_unique, definition in store.sql(_INDEXES, [name]):
        keys = _without_casts(definition.partition(" USING ")[2].removeprefix("btree "))
        rules.append(f"- {'Unique index' if is_unique else 'Index'} `{index}`: `{keys}`\n")
    return f"## {name}\n\n{purpose}\n\n{columns}\n{''.join(rules)}"


def _without_casts(definition):
    return re.sub(r"::text(\[\])?", "", definition)
