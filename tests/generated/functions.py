"""The public SQL functions: their keys from a running store, and their purpose from the comment above each."""

import re
from collections import defaultdict
from pathlib import Path

from taskdb.db.schema_files import SCHEMA_DIR
from tests.generated.markdown import codes, first_sentence, group_list, table, with_groups
from tests.releases.surface import sql_functions

PAGE = "docs/reference/sql-api.md"
_DEFINITION = re.compile(r"^((?:--.*\n)*)CREATE (?:OR REPLACE )?FUNCTION tasks\.(\w+)\(args jsonb", re.MULTILINE)
# Keys that recur are listed once in the schema, by a function such as claim_keys().
_KEY_LISTS = """
SELECT proname::text FROM pg_proc WHERE pronamespace = 'tasks_internal'::regnamespace
AND proname ~ '_keys$' AND pronargs = 0 AND prorettype = 'text[]'::regtype ORDER BY 1
"""


def blocks(store, _admin):
    keys = dict(sql_functions(store))
    groups = {"paging": ["limit", "after", "all"]}
    for (name,) in store.sql(_KEY_LISTS):
        members = store.value(f"SELECT tasks_internal.{name}()")
        if any(set(members) <= set(taken) for taken in keys.values()):
            groups[name.replace("_", " ")] = members

    layers = defaultdict(list)
    for path in sorted(Path(SCHEMA_DIR, "functions").rglob("*.sql")):
        for comment, name in _DEFINITION.findall(path.read_text()):
            purpose = first_sentence(re.sub(r"(?m)^--", "", comment))
            layers[path.parent.name.lstrip("0123456789_")].append(
                (f"`{name}`", purpose, with_groups(keys[name], groups))
            )
    headings = ("Function", "What it does", "Keys")
    return {
        "key groups": group_list(groups),
        "functions": "\n".join(f"### {name.capitalize()}\n\n{table(headings, rows)}" for name, rows in layers.items()),
        "task keys": codes(sorted(_task_keys(store))),
    }


def _task_keys(store):
    ada = store.client("ada")
    ada.add("A task")
    return ada.list()["items"][0]
