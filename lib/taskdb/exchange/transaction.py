"""Several calls in one transaction, where a client by itself makes one for each."""

from collections.abc import Iterator
from contextlib import contextmanager

from psycopg.pq import TransactionStatus

from taskdb.client import Client
from taskdb.db import driver


@contextmanager
def transaction(client: Client, *, snapshot: bool = False, keep: bool = True) -> Iterator[driver.Connection]:
    """Inside the caller's own transaction this is a savepoint, and the isolation level stays the caller's."""
    # This also starts the private cluster.
    client.whoami()
    with client._database.sole_connection() as connection:
        snapshot = snapshot and connection.info.transaction_status == TransactionStatus.IDLE
        with driver.our_errors(connection), connection.transaction(force_rollback=not keep):
            if snapshot:
                connection.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            yield connection
