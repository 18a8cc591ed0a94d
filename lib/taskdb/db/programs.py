"""Finding the machine's PostgreSQL programs."""

import os
from collections.abc import Iterator

# Debian, Red Hat, Homebrew and Postgres.app: a parent folder, and how the installs in it are named.
_VERSIONED = (
    ("/usr/lib/postgresql", ""),
    ("/usr", "pgsql-"),
    ("/opt/homebrew/opt", "postgresql"),
    ("/usr/local/opt", "postgresql"),
    ("/Applications/Postgres.app/Contents/Versions", ""),
)


def find_all(program: str) -> Iterator[str]:
    """Real paths, best first: PATH, the usual install folders from the newest version down, then conda."""
    for folder in _folders():
        path = os.path.join(folder, program)
        if os.path.isabs(path) and os.access(path, os.X_OK):
            yield os.path.realpath(path)


def find_psql() -> str | None:
    # Debian's /usr/bin/psql is a Perl script that takes 20 ms to find the real one.
    return next((path for path in find_all("psql") if os.path.basename(path) != "pg_wrapper"), None)


def _folders() -> Iterator[str]:
    yield from os.get_exec_path()
    for parent, start in _VERSIONED:
        names = os.listdir(parent) if os.access(parent, os.R_OK) else []
        for name in sorted(names, reverse=True):
            if name.startswith(start):
                yield os.path.join(parent, name, "bin")
    if conda := os.environ.get("CONDA_PREFIX"):
        yield os.path.join(conda, "bin")
