"""What a growth case is made of, and the store that it works on."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from typing import Any

import psycopg
from psycopg.types.json import Jsonb

from taskdb.db.driver import Connection
from taskdb.db.private.layout import SUPERUSER, Layout

AGENTS = ("ada", "bob")

# Adding ten thousand tasks through the functions would take longer than all the cases together.
_COPY = """
WITH copies AS (
    INSERT INTO tasks.tasks SELECT copy.* FROM tasks.tasks t, generate_series(1, %(count)s::integer) n,
        jsonb_populate_record(t, jsonb_build_object(
            'id', gen_random_uuid(), 'arrival', NULL, 'created_at', t.created_at + n * interval '1 microsecond')) copy
    WHERE t.id = %(task)s RETURNING id, created_at)
SELECT id::text FROM copies ORDER BY created_at"""


class Store:
    """One database of a private cluster, of either version."""

    def __init__(self, layout: Layout, database: str) -> None:
        self._layout, self._database = layout, database
        self._connections: dict[str, Connection] = {}

    def connection(self, agent: str | None) -> Connection:
        """The agent's one connection, in autocommit. With None it is the superuser's."""
        role = f"{self._layout.read_state()['role_prefix']}p_{agent}" if agent else SUPERUSER
        if role not in self._connections:
            address = psycopg.conninfo.make_conninfo(**self._layout.address(role, self._database))
            self._connections[role] = psycopg.connect(address, autocommit=True)
        return self._connections[role]

    def call(self, function: str, agent: str = "ada", /, **args: Any) -> Any:
        """`store.call("task_show", id=task)` is `SELECT tasks.task_show('{"id": …}')`."""
        return self.connection(agent).execute(f"SELECT tasks.{function}(%s)", [Jsonb(args)]).fetchall()[0][0]

    def sql(self, statement: str, *values: Any) -> None:
        """As the superuser, to write many rows at once."""
        self.connection(None).execute(statement, values or None)

    def add(self, count: int, agent: str = "ada", /, **fields: Any) -> list[str]:
        """The ids of `count` tasks that are alike. Only the first has an event and can be found by `search`."""
        first = self.call("task_upsert", agent, **{"content": "Fix the health check"} | fields)["id"]
        return [first, *(id for (id,) in self.connection(None).execute(_COPY, {"task": first, "count": count - 1}))]

    def close(self) -> None:
        while self._connections:
            self._connections.popitem()[1].close()


class Growth(Enum):
    """How many times as long a call may take at ten times the size."""

    FLAT = 2
    LINEAR = 15


@dataclass(frozen=True)
class Case:
    """`build(store, size)` fills a store, and `call(store, built)` is timed, where `built` is what `build` returned.

    Each call runs in a transaction of `agent` that is rolled back, so cases with the same `build` and `size` share
    their stores. The time of a commit, which would be the same at both sizes, is thus left out.
    """

    name: str
    growth: Growth
    size: int
    build: Callable[[Store, int], Any]
    call: Callable[[Store, Any], object]
    agent: str = "ada"
    # False for what release 0.1.0 can't do.
    is_released: bool = True
