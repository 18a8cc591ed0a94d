"""Installs the products that we compare with, apart from our own environment, and gives each run a fresh database."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from against_release import RELEASE, install
from psycopg import sql

from taskdb.db import driver
from taskdb.db.private.layout import PORT, SUPERUSER
from taskdb.db.private.store import PrivateStore

CONTENDERS = Path(__file__).resolve().parent / "contenders"
FOLDER = CONTENDERS.parents[1] / ".peers"
# The newest that runs on Node 20.
GRAPHILE_WORKER = "graphile-worker@0.17.3"


def python() -> str:
    """An interpreter that has PgQueuer and Procrastinate."""
    interpreter = FOLDER / "python/bin/python"
    if not interpreter.exists():
        subprocess.run([sys.executable, "-m", "venv", FOLDER / "python"], check=True)
    subprocess.run([interpreter, "-m", "pip", "-qq", "install", "-r", CONTENDERS / "requirements.txt"], check=True)
    return str(interpreter)


def npm_program(package: str, program: str) -> str:
    path = FOLDER / "npm/node_modules/.bin" / program
    if not path.exists():
        quietly = ["--silent", "--no-audit", "--no-fund", "--ignore-scripts"]
        subprocess.run(["npm", "install", *quietly, "--prefix", FOLDER / "npm", package], check=True)
    return str(path)


def node() -> list[str]:
    """A `node` that has Graphile Worker."""
    npm_program(GRAPHILE_WORKER, "graphile-worker")
    return ["env", f"NODE_PATH={FOLDER / 'npm/node_modules'}", "NODE_ENV=production", "node"]


@contextmanager
def released_python() -> Iterator[list[str]]:
    """An interpreter in which `taskdb` is release 0.1.0."""
    with tempfile.TemporaryDirectory(prefix="task-db-bench-") as folder:
        yield ["env", f"PYTHONPATH={install(RELEASE, Path(folder))}", sys.executable]


def script(name: str) -> str:
    return str(CONTENDERS / name)


def fresh_database(store: PrivateStore, name: str) -> str:
    """Returns the superuser's DSN."""
    with driver.connect(store.layout.connection_params(SUPERUSER, None)) as connection:
        connection.execute(sql.SQL("DROP DATABASE IF EXISTS {} WITH (FORCE)").format(sql.Identifier(name)))
        connection.execute(sql.SQL("CREATE DATABASE {}").format(sql.Identifier(name)))
    return f"postgresql://{SUPERUSER}@/{name}?host={store.layout.sockets}&port={PORT}"
