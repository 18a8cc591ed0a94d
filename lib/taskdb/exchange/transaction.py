"""Several calls in one transaction, where a client by itself makes one for each."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from taskdb.client import Client
from taskdb.db import driver
from taskdb.db.database import JoinedDatabase


@contextmanager
def transaction(client: Client, *, snapshot: bool = False, keep: bool = True) -> Iterator[driver.Connection]:
    """On the caller's own connection this is a savepoint, and the isolation level stays the caller's."""
    # This also starts the private cluster.
    profile = client.whoami()["profile"]
    database = client._database
    with ExitStack() as stack:
        if isinstance(database, JoinedDatabase):
            connection, snapshot = database._connection, False
        else:
            connection = driver.connect(database.store.connection_params(profile))
            stack.callback(connection.close)
        with driver.our_errors(connection), connection.transaction(force_rollback=not keep):
            if snapshot:
                connection.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            yield connection
