"""Step 1 of the how-to: a primary on db1 and its synchronous standby on db2, with TLS."""

import os
import secrets
import sys

from network import FOLDER, on, run

from taskdb.db.private.account import Account
from taskdb.db.programs import find_all

CERTIFICATE = FOLDER / "ca.crt"
_SOCKETS = FOLDER / "db1-sockets"
_RULES = """
local all postgres trust
hostssl replication replicator 10.0.0.0/24 scram-sha-256
hostssl tasks all 10.0.0.0/24 scram-sha-256
"""
_SETTINGS = f"""
listen_addresses = '*'
ssl = on
ssl_cert_file = '{CERTIFICATE}'
shared_buffers = 32MB
unix_socket_directories = '{_SOCKETS}'
"""
_TLS = f"sslmode=verify-full sslrootcert={CERTIFICATE}"


class Servers:
    def __init__(self) -> None:
        self._programs = os.path.dirname(next(find_all("postgres"), "")) or sys.exit("Install PostgreSQL 15 to 18.")
        self._account = Account.for_cluster(str(FOLDER / "db1"))

    def start(self) -> str:
        """Returns the administrator's connection string."""
        primary, standby, password = FOLDER / "db1", FOLDER / "db2", secrets.token_hex(8)
        for folder in (primary, standby, _SOCKETS, FOLDER / "db2-sockets"):
            self._account.make_folder(str(folder))
        self._run("db1", "initdb", "-D", primary, "-U", "postgres", "-E", "UTF8", "--locale=C")
        self._make_certificate()
        (primary / "pg_hba.conf").write_text(_RULES)
        (primary / "postgresql.conf").write_text(_SETTINGS)
        self._start("db1")
        self.sql("db1", f"CREATE ROLE tasks_admin LOGIN CREATEROLE PASSWORD '{password}'")
        self.sql("db1", "CREATE DATABASE tasks OWNER tasks_admin ENCODING 'UTF8' TEMPLATE template0")
        self.sql("db1", f"CREATE ROLE replicator LOGIN REPLICATION PASSWORD '{password}'")
        self.sql("db1", "ALTER SYSTEM SET synchronous_standby_names = '*'")
        self.sql("db1", "SELECT pg_reload_conf()")

        source = f"host=db1 user=replicator password={password} {_TLS}"
        self._run("db2", "pg_basebackup", "-d", source, "-D", standby, "-R", "-c", "fast")
        (standby / "postgresql.conf").write_text(_SETTINGS.replace("/db1", "/db2"))
        self._start("db2")
        return f"host=db1,db2 target_session_attrs=read-write dbname=tasks user=tasks_admin password={password} {_TLS}"

    def promote(self) -> None:
        # The standby has the primary's settings, and would make every write wait for a standby of its own.
        self.sql("db2", "ALTER SYSTEM SET synchronous_standby_names = ''")
        self.sql("db2", "SELECT pg_reload_conf()")
        self.sql("db2", "SELECT pg_promote()")

    def sql(self, host: str, query: str) -> str:
        return self._run(host, "psql", "-XAt", "-h", FOLDER / f"{host}-sockets", "-U", "postgres", "-c", query).strip()

    def _make_certificate(self) -> None:
        key = FOLDER / "db1/server.key"
        subject = ("-subj", "/CN=db", "-addext", "subjectAltName=DNS:db1,DNS:db2")
        run("openssl", "req", "-x509", "-nodes", "-days", "1", *subject, "-keyout", key, "-out", CERTIFICATE)
        key.chmod(0o600)
        os.chown(key, self._account.uid, self._account.gid)

    def _start(self, host: str) -> None:
        log = FOLDER / f"{host}.log"
        log.touch()
        os.chown(log, self._account.uid, self._account.gid)
        self._run(host, "pg_ctl", "start", "-D", FOLDER / host, "-l", log)

    def _run(self, host: str, program: str, *arguments: object) -> str:
        as_account = ("setpriv", f"--reuid={self._account.uid}", f"--regid={self._account.gid}", "--clear-groups")
        return run(*on(host), *as_account, f"{self._programs}/{program}", *arguments)
