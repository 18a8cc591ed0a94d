"""Servers that a test may break or put something in front of."""

import os
import secrets
import shutil
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

from taskdb.db import driver
from taskdb.db.private import home
from taskdb.db.private.account import Account
from taskdb.db.private.layout import SOCKET_NAME, SUPERUSER, Layout
from taskdb.db.private.server import Server
from tests.support.store import wait_until

PGBOUNCER = shutil.which("pgbouncer", path=os.environ["PATH"] + ":/usr/sbin")


def _place_for_clusters():
    """Memory if there is room, since a throwaway server would spend most of its time waiting for the disk."""
    with suppress(OSError):
        memory = os.statvfs("/dev/shm")
        if memory.f_bavail * memory.f_frsize > 4 * 2**30 and not memory.f_flag & os.ST_NOEXEC:
            return "/dev/shm"
    return "/tmp"


CLUSTERS = _place_for_clusters()


class SharedCluster:
    """Passwords for everyone, and an administrator that is no superuser."""

    def __init__(self, folder, programs):
        self.layout, self.programs = Layout(folder), programs
        self.account = Account.for_cluster(self.layout.data)
        self.server = Server(self.layout, self.account)

    def create(self, *options):
        self.server.create(self.programs)
        hba = f"local all,replication {SUPERUSER} trust\nlocal all all scram-sha-256\n"
        Path(self.layout.data, "pg_hba.conf").write_text(hba)
        self.server.start(self.programs, *options)
        password = secrets.token_hex(8)
        self.as_superuser(f"CREATE ROLE installer LOGIN CREATEROLE CREATEDB PASSWORD '{password}'")
        return self.layout.address("installer", "postgres") | {"password": password}

    def as_superuser(self, query):
        with driver.connect(self.layout.address(SUPERUSER, "postgres")) as connection:
            cursor = connection.execute(query)
            return cursor.fetchall() if cursor.description else None


@contextmanager
def shared_cluster(programs):
    with tempfile.TemporaryDirectory(prefix="task-db-", dir=CLUSTERS) as folder, home.usable(folder):
        cluster = SharedCluster(folder, programs)
        try:
            yield cluster
        finally:
            cluster.server.stop()


@contextmanager
def pooler(cluster, pool_size=20, settings=""):
    """PgBouncer in transaction mode. Yields the host to connect to."""
    folder = f"{cluster.layout.home}/pooler"
    cluster.account.make_folder(folder)
    Path(folder, "users").write_text(f'"{SUPERUSER}" ""\n')
    Path(folder, "pgbouncer.ini").write_text(
        f"[databases]\n* = host={cluster.layout.sockets} auth_user={SUPERUSER}\n"
        f"[pgbouncer]\nunix_socket_dir = {folder}\nlisten_port = 5432\npool_mode = transaction\n"
        f"default_pool_size = {pool_size}\nauth_type = scram-sha-256\nauth_file = {folder}/users\n{settings}"
    )
    for name in ("users", "pgbouncer.ini"):
        os.chmod(f"{folder}/{name}", 0o644)
    with subprocess.Popen([PGBOUNCER, "-q", f"{folder}/pgbouncer.ini"], **cluster.account.process_options()) as process:
        try:
            wait_until(Path(folder, SOCKET_NAME).exists)
            yield folder
        finally:
            process.kill()
