"""One test's own task store."""

import json
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack

from taskdb import Client
from taskdb.db import driver
from taskdb.db.dsn import format_dsn


class Store(ExitStack):
    def __init__(self, admin, logins):
        super().__init__()
        self.admin_params = admin
        self.admin_dsn = format_dsn(admin)
        self._logins = logins
        self._admin = None

    def params(self, name):
        return self._logins[name] | {"dbname": self.admin_params["dbname"]}

    def dsn(self, name):
        return format_dsn(self.params(name))

    def client(self, name, **options):
        return self.enter_context(Client(name, dsn=self.dsn(name), **options))

    def connect(self, name):
        """A raw connection as a profile."""
        connection = driver.connect(self.params(name))
        self.callback(connection.close)
        return connection

    def sql(self, query, params=None):
        """Run SQL as the schema's owner, past row security."""
        if self._admin is None:
            self._admin = self.enter_context(driver.connect(self.admin_params))
        cursor = self._admin.execute(query, params)
        return cursor.fetchall() if cursor.description else None

    def value(self, query, params=None):
        return self.sql(query, params)[0][0]

    def move_clock(self, interval):
        """Put the store's clock this far from the real one."""
        self.sql(
            "CREATE OR REPLACE FUNCTION tasks_internal.now() RETURNS timestamptz LANGUAGE sql"
            f" AS $$ SELECT clock_timestamp() + interval '{interval}' $$;"
            # The doctor would rightly call that drift.
            "UPDATE tasks_internal.recorded_catalogue r SET definition = c.definition FROM tasks_internal.catalogue() c"
            " WHERE r.object = c.object AND r.object = 'function tasks_internal.now()'"
        )

    def snapshot(self):
        """Everything stored, to show that a refusal wrote nothing."""
        tables = [name for (name,) in self.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'tasks'")]
        rows = {table: self.sql(f"SELECT to_jsonb(t) - 'position' FROM tasks.{table} t") for table in tables}
        return {table: sorted(json.dumps(row) for row in found) for table, found in rows.items()}

    def lock_waits(self):
        """How many of this store's connections wait for a lock. Other tests may share the server."""
        return self.value(
            "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND pg_blocking_pids(pid) <> '{}'"
        )

    def race(self, first, second, names=("ada", "ada")):
        """Run `second` until it waits on `first`'s open transaction, commit that, and return its future."""
        ahead, behind = map(self.connect, names)
        with ThreadPoolExecutor(1) as pool, ahead.transaction():
            first(Client(connection=ahead))
            outcome = pool.submit(second, Client(connection=behind))
            wait_until(lambda: outcome.done() or self.lock_waits())
        return outcome


def wait_until(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)
    return result


def in_background(call, *arguments, **options):
    """Its future. Unlike an executor's, a call that never ends fails its test and doesn't hang the run."""
    future = Future()

    def run():
        try:
            future.set_result(call(*arguments, **options))
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def contents(page):
    return [task["content"] for task in page["items"]]


def task_in(client, status, content="task", **fields):
    """The id of a new task, brought to a status by the shortest way."""
    task_id = client.add(content, **fields)["id"]
    steps = {"pending": [], "paused": ["in_progress", "paused"], "failed": ["in_progress", "failed"]}
    for step in steps.get(status, [status]):
        client.update(task_id, status=step)
    return task_id
