"""The folders of schema/functions are layers. SQL uses its own layer and lower ones, and only a hook reaches up."""

import re
from pathlib import Path

from taskdb.db.schema_files import SCHEMA_DIR, sql_files

FUNCTIONS = Path(SCHEMA_DIR, "functions")
SOURCES = {Path(path).relative_to(FUNCTIONS).as_posix(): Path(path).read_text() for path in sql_files(str(FUNCTIONS))}
HOOKS_FILE = "30_tasks/hooks.sql"

_NAME = r"tasks(?:_internal)?\.\w+"
_DEFINITION = re.compile(rf"CREATE OR REPLACE (?:FUNCTION|VIEW) ({_NAME})")


def code_of(source):
    return re.sub(r"(?m)^\s*--.*", "", source)


def layer_of(file):
    return file.partition("/")[0]


def upward_uses(sources):
    """Each use of a function or a view of a higher layer, as (file, name)."""
    layers = {name: layer_of(file) for file, source in sources.items() for name in _DEFINITION.findall(source)}
    return {
        (file, name)
        for file, source in sources.items()
        for name in re.findall(_NAME, code_of(source))
        if layers.get(name, "") > layer_of(file)
    }


def test_only_the_hooks_use_a_higher_layer():
    assert {(file, name) for file, name in upward_uses(SOURCES) if file != HOOKS_FILE} == set()


def test_the_hooks_are_these_few():
    hooks = [name.removeprefix("tasks_internal.hook_") for name in _DEFINITION.findall(SOURCES[HOOKS_FILE])]
    assert hooks == [
        "before_add",
        "after_add",
        "before_edit",
        "before_claim",
        "before_submit",
        "after_result",
        "after_move",
        "terms_json",
        "detail_json",
    ]
    assert len({name for file, name in upward_uses(SOURCES) if file == HOOKS_FILE}) == len(hooks)


def test_a_call_past_the_hooks_is_noticed():
    file = "30_tasks/status_changes.sql"
    direct = SOURCES | {file: SOURCES[file].replace("hook_after_move", "settle_order")}
    assert upward_uses(direct) - upward_uses(SOURCES) == {(file, "tasks_internal.settle_order")}


def test_each_function_of_a_store_is_defined_once_where_this_check_sees_it(store):
    installed = store.sql(
        "SELECT pronamespace::regnamespace || '.' || proname FROM pg_proc"
        " WHERE pronamespace IN ('tasks'::regnamespace, 'tasks_internal'::regnamespace)"
        " UNION ALL SELECT schemaname || '.' || viewname FROM pg_views WHERE schemaname IN ('tasks', 'tasks_internal')"
    )
    defined = [name for source in SOURCES.values() for name in _DEFINITION.findall(source)]
    assert sorted(name for (name,) in installed) == sorted(set(defined)) == sorted(defined)


def test_only_its_own_file_takes_a_lane_apart():
    parsing = re.compile(r"split_part\(lane|lanes?(::text)? (~|LIKE)")
    assert [file for file, source in SOURCES.items() if parsing.search(code_of(source))] == ["20_access/lanes.sql"]


def test_the_map_names_every_layer_and_only_files_that_exist():
    page = Path(SCHEMA_DIR, "README.md").read_text()
    assert re.findall(r"(?m)^\| `(\w+)` \|", page) == sorted(set(map(layer_of, SOURCES)))
    assert set(re.findall(r"\d\d_\w+/\w+\.sql", page)) - SOURCES.keys() == set()
