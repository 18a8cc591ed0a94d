"""Today's first command on a store of release 0.1.0 with a million tasks: its time, and that nothing is lost."""

import json
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import released_store
from against_release import RELEASE, commands_of, install
from commands import Command

TASKS = 1_000_000
# Times the release's own backup, which the guide has the owner take first.
TARGET = 2

# The records of the schema itself.
REPLACED = {"tasks.schema_version", "tasks_internal.recorded_catalogue"}
# The rows that an upgrade adds to: newer versions of what is built in.
ONLY_ROWS = {"tasks.task_types": "created_at <= %(began)s"}
# The values that an upgrade changes on purpose. Other rows must keep theirs.
CHANGED = {
    # A slice with no priority takes its story's.
    "urgency": "kind = 'slice' AND priority = 0",
    # A paused story holds its slices.
    "blocked": "parent_id IN (SELECT id FROM tasks.tasks WHERE status = 'paused' AND kind = 'story')",
    # A lane has its repository in lower case.
    "lane": "repo <> lower(repo)",
    # The search index is made again from the text.
    "document": "true",
}
_TABLES = """
SELECT oid::regclass::text FROM pg_class
WHERE relkind = 'r' AND relnamespace IN ('tasks'::regnamespace, 'tasks_internal'::regnamespace) ORDER BY 1"""

Columns = dict[str, list[str]]


def released_columns(home: str) -> Columns:
    with released_store.connect(home) as connection:
        tables = [table for (table,) in connection.execute(_TABLES).fetchall() if table not in REPLACED]
        return {table: list(released_store.columns_of(connection, table)) for table in tables}


def checksums(home: str, columns: Columns, began: object) -> dict[str, tuple[int, int]]:
    """For each table, its number of rows and the sum of their hashes."""
    sums = {}
    with released_store.connect(home) as connection:
        for table, names in columns.items():
            values = (
                f"CASE WHEN {CHANGED[name]} THEN NULL ELSE {name} END" if name in CHANGED else name for name in names
            )
            query = f"""SELECT count(*), sum(hashtextextended(ROW({", ".join(values)})::text, 0))
                FROM {table} WHERE {ONLY_ROWS.get(table, "true")}"""
            sums[table] = connection.execute(query, {"began": began}).fetchall()[0]
    return sums


def timed(label: str, command: Command, *words: str) -> tuple[float, bytes]:
    began = time.perf_counter()
    printed = command._replace(words=[*command.words, *words]).run()
    print(f"  {label:34} {(seconds := time.perf_counter() - began):7.1f} s", flush=True)
    return seconds, printed


def works(now: Command) -> bool:
    """A task's whole life, and searches of old text: a word that is everywhere, a part of a word, and no match."""

    def answer(*words: str) -> Any:
        return json.loads(timed(" ".join(words[: 1 + (words[0] == "search")]), now, *words, "--json")[1])

    added = answer("add", "Repaint the lighthouse")["id"]
    answer("update", added, "--status", "completed")
    return all([
        answer("show", added)["status"] == "completed",
        answer("ready")["items"],
        answer("search", "dashboard")["items"],
        answer("search", "health.py")["items"],
        [task["id"] for task in answer("search", "lighthouse")["items"]] == [added],
    ])  # fmt: skip


def measure(tasks: int = TASKS) -> bool:
    with tempfile.TemporaryDirectory(prefix="task-db-bench-") as folder:
        old_site, new_site = (install(revision, Path(folder, revision)) for revision in (RELEASE, "HEAD"))
        with commands_of(old_site) as commands:
            (program, _), environment, home = commands["list"]
            then = Command([program], environment, home)
            now = Command([str(new_site / "bin/task-db")], environment | {"PYTHONPATH": str(new_site)}, home)
            released_store.fill(home, "ada", tasks)
            backup, _ = timed("backup by 0.1.0", then, "backup", f"{folder}/before.backup")
            columns, began = released_columns(home), datetime.now(UTC)
            before = checksums(home, columns, began)
            upgrade, _ = timed("first command, with the upgrade", now, "list")
            after = checksums(home, columns, began)
            does_work = works(now)
    print(f"The upgrade took {upgrade / backup:.2f} times the backup; the target is {TARGET}.")
    print("Rows:", ", ".join(f"{table.split('.')[1]} {rows:,}" for table, (rows, _) in before.items() if rows >= 1000))
    differing = [table for table in before if before[table] != after[table]]
    print(
        f"Of {len(before)} tables with {sum(map(len, columns.values()))} columns, these differ: {differing or 'none'}."
    )
    has_all = before["tasks.tasks"][0] + before["tasks.task_archive"][0] == tasks
    return has_all and not differing and does_work and upgrade / backup <= TARGET
