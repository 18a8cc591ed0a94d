"""Sending an import's batches to the store."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from taskdb.db import driver
from taskdb.db.database import statement_for
from taskdb.errors import Invalid
from taskdb.exchange.node import Node
from taskdb.exchange.staging import Batch, make_storable


class Prepared(NamedTuple):
    nodes: list[Node]
    statement: tuple[str, list[str]]


class Sent(NamedTuple):
    nodes: list[Node]
    result: dict[str, Any]


def prepare(batch: Batch, shared: dict[str, Any]) -> Prepared:
    args = {"tasks": [task for _, task in batch], **shared}
    try:
        statement = statement_for("task_import", args, None)
    except Invalid:
        # Rare, so no value is searched until its batch has failed to encode.
        make_storable(batch)
        statement = statement_for("task_import", args, None)
    return Prepared([node for node, _ in batch], statement)


def send(connection: driver.Connection, batches: Iterator[Batch], shared: dict[str, Any]) -> Iterator[Sent]:
    """The next batch is prepared while the store works on this one."""
    prepared = (prepare(batch, shared) for batch in batches)
    with ThreadPoolExecutor(1) as pool:
        current = next(prepared, None)
        while current:
            upcoming = pool.submit(next, prepared, None)
            yield Sent(current.nodes, driver.run_on(connection, *current.statement))
            current = upcoming.result()
