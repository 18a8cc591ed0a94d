"""Sending the start of a large file while the rest is being read, so that the store and the reader work at once.

Only the whole file says what a task becomes: its last line may give the first task a slice, or a newer version. So an
early batch is a *guess*, made by arranging copies of its tasks as if the file ended there, and it is sent after a
savepoint. At the end the whole file is arranged as usual. The guesses that agree with that stay, up to the first wrong
one, and the rest are taken back. A guess can therefore change how long an import takes, but not what it does.
"""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from threading import Event
from typing import Any

from taskdb.db import driver
from taskdb.errors import Conflict, Forbidden, Invalid, TooLarge
from taskdb.exchange.entry import Entry
from taskdb.exchange.graph import arrange
from taskdb.exchange.node import Node
from taskdb.exchange.sending import Prepared, Sent, prepare
from taskdb.exchange.staging import Staging

# If the fault is the file's, it comes up again in its usual turn.
_REFUSALS = (Conflict, Forbidden, Invalid, TooLarge)
_READ_AT_A_TIME = 20


class _Reader:
    def __init__(self, staging: Staging, entries: Iterator[Entry], shared: dict[str, Any]) -> None:
        self._staging = staging
        self._nodes = filter(None, map(staging.add, entries))
        self._shared = shared
        self._waiting: deque[Node] = deque()
        self._guessed: Iterator[Prepared] = iter(())
        self.has_ended = False

    def next_guess(self, store_is_idle: Event) -> Prepared | None:
        """With one in hand, it reads on for as long as the store is busy."""
        try:
            guess = next(self._guessed, None)
        except _REFUSALS:
            return None
        if guess is None:
            if not (part := self._next_part()) or not (copies := _arranged_alone(part, self._staging)):
                return None
            self._guessed = (prepare(batch, self._shared) for batch in self._staging.batches(copies))
            return self.next_guess(store_is_idle)
        while not store_is_idle.is_set() and not self.has_ended:
            self._read(_READ_AT_A_TIME)
        return guess

    def arranged(self) -> list[Node]:
        self._waiting.extend(self._nodes)
        return self._staging.arranged()

    def _read(self, count: int) -> None:
        nodes = list(islice(self._nodes, count))
        self._waiting += nodes
        self.has_ended = len(nodes) < count

    def _next_part(self) -> list[Node]:
        """Up to a batch. It ends before a task that has no parent, so that a story keeps the slices that follow it."""
        most = self._staging.batch_tasks
        self._read(max(0, most + 1 - len(self._waiting)))
        if self.has_ended or self._staging.needs_whole_file:
            return []
        size = next((size for size in range(most, 0, -1) if not self._waiting[size].parent_ref), 0)
        return [self._waiting.popleft() for _ in range(size)]


def _arranged_alone(part: list[Node], staging: Staging) -> list[Node]:
    """Copies of these nodes. There are none if one names a task further on, since the guess would then be wrong."""
    copies = {node: node.unlinked_copy() for node in part}
    named: dict[str, Node] = {}
    earlier: dict[Node, Node] = {}
    for node, copy in copies.items():
        copy.parent_ref, copy.dependency_refs = node.parent_ref, node.dependency_refs
        for ref in (node.parent_ref, *node.dependency_refs) if node.parent_ref else node.dependency_refs:
            other = staging.find(ref)
            if other is None or other.offset > part[-1].offset:
                return []
            named[ref] = copies.get(other) or earlier.setdefault(other, other.unlinked_copy())
    ordered = arrange([*earlier.values(), *copies.values()], named.get)
    # Arranging the whole file reports the same again.
    for copy in ordered:
        copy.repairs.clear()
    return [copy for copy in ordered if copy.offset >= part[0].offset]


def read_and_send_ahead(
    connection: driver.Connection, staging: Staging, entries: Iterator[Entry], shared: dict[str, Any]
) -> tuple[list[Sent], list[Node]]:
    """Reads the whole file. Returns the batches that the store has by then, and the tasks that are still to send."""
    reader = _Reader(staging, entries, shared)
    guesses: list[Sent] = []
    arranging = None
    store_is_idle = Event()
    store_is_idle.set()
    with ThreadPoolExecutor(1) as pool:
        guess = reader.next_guess(store_is_idle)
        while guess:
            store_is_idle.clear()
            if reader.has_ended:
                arranging = pool.submit(reader.arranged)
            upcoming = None if arranging else pool.submit(reader.next_guess, store_is_idle)
            try:
                result = _try(connection, guess, len(guesses))
            finally:
                store_is_idle.set()
            following = upcoming.result() if upcoming else None
            if result is None:
                break
            guesses.append(Sent(guess.nodes, result))
            guess = following
    return _keep_right_guesses(connection, guesses, arranging.result() if arranging else reader.arranged())


def _try(connection: driver.Connection, guess: Prepared, number: int) -> dict[str, Any] | None:
    connection.execute(f"SAVEPOINT guess_{number}")
    try:
        result: dict[str, Any] = driver.run_on(connection, *guess.statement)
    except _REFUSALS:
        connection.execute(f"ROLLBACK TO guess_{number}")
        return None
    return result


def _keep_right_guesses(
    connection: driver.Connection, guesses: list[Sent], ordered: list[Node]
) -> tuple[list[Sent], list[Node]]:
    kept: list[Sent] = []
    start = 0
    for copies, result in guesses:
        nodes = ordered[start : start + len(copies)]
        if list(map(Node.as_sent, nodes)) != list(map(Node.as_sent, copies)):
            connection.execute(f"ROLLBACK TO guess_{len(kept)}")
            break
        for node, copy in zip(nodes, copies, strict=True):
            node.repairs += copy.repairs
        kept.append(Sent(nodes, result))
        start += len(nodes)
    return kept, ordered[start:]
