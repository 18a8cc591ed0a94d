"""Who the caller is, whether it can really store a task, and who else can read its secrets."""

import os
import shlex
import stat
from collections.abc import Iterator
from contextlib import suppress

from taskdb.base.settings import HOST_FILES, Settings
from taskdb.client import Admin, Client
from taskdb.db import driver
from taskdb.doctor.finding import Finding
from taskdb.errors import Forbidden, TaskDBError, Unavailable

_REPAIR = "Run `task-db --apply-schema` as the administrator, and see the other findings."


def env_permissions(settings: Settings) -> Finding:
    paths = list(map(os.path.expanduser, HOST_FILES))
    # An unreadable file hides TASKS_HOME; the connection check reports that.
    with suppress(TaskDBError):
        paths.append(settings.config_file)
    loose = [
        path for path in paths if os.path.isfile(path) and stat.S_IMODE(os.stat(path).st_mode) not in (0o600, 0o400)
    ]
    if loose:
        return Finding("env_permissions", "warn", f"Settings may hold secrets. Run: chmod 600 {shlex.join(loose)}")
    return Finding("env_permissions", "ok", "Only you can read the settings files.")


def identity_and_probe(store: Admin) -> Iterator[Finding]:
    try:
        # Through psql, as the CLI goes.
        with Client(transport="psql") as client:
            profile = client.whoami()["profile"]
    except TaskDBError as error:
        if _is_administrator(store):
            yield Finding("identity", "ok", "The administrator of a shared server.")
            yield Finding("write_probe", "warn", "Not run, as the administrator has no tasks. Run it as an agent too.")
        else:
            yield Finding.from_error("identity", "fail", error)
        return
    yield Finding("identity", "ok", f"You are {profile}.")
    yield _write_probe(store, profile, login=profile)


def owner_and_probe(store: Admin) -> Iterator[Finding]:
    """As the console's requests go: on the server's own login, with the owner's role."""
    owner = store.agent("owner")
    yield Finding("identity", "ok", f"The store takes you for {Client.through(store, owner).whoami()['profile']}.")
    yield _write_probe(store, "owner", login=store.database.profile, role=owner["role"])


def _write_probe(store: Admin, profile: str, login: str | None, role: str | None = None) -> Finding:
    try:
        connection = driver.connect(store.store.connection_params(login))
        with connection, driver.our_errors(connection), connection.transaction(force_rollback=True):
            connection.execute("SET LOCAL lock_timeout = '5s'")
            if role:
                connection.execute("SELECT set_config('role', %s, true)", [role])
            _probe(Client(profile, connection=connection))
    except TaskDBError as error:
        hint = _REPAIR if isinstance(error, Forbidden) else error.hint
        return Finding.from_error("write_probe", "fail", TaskDBError(error.message, hint))
    return Finding("write_probe", "ok", "A task was added, listed, completed and archived, and then rolled back.")


def _probe(client: Client) -> None:
    marker = os.urandom(8).hex()
    task = client.add("Write probe", source="doctor-probe", correlation_id=marker)["id"]
    if client.list(correlation_id=marker)["total"] != 1:
        raise Unavailable("a task was acknowledged, but is not in the list", _REPAIR)
    client.done(task)
    client.call("task_archive_old", {"id": task})
    shown = client.show(task)
    if not shown["archived_at"] or shown["events_total"] != 3:
        raise Unavailable("a finished task did not reach the archive with its events", _REPAIR)


def _is_administrator(store: Admin) -> bool:
    if store.store.is_private:
        return False
    with driver.connect(store.store.connection_params(None)) as connection:
        query = "SELECT pg_has_role(nspowner, 'MEMBER') FROM pg_namespace WHERE nspname = 'tasks'"
        return bool(driver.run_on(connection, query, []))
