"""A task store for AI agents, with its rules enforced in PostgreSQL."""

from typing import TYPE_CHECKING

from taskdb.errors import (
    Conflict,
    Forbidden,
    Invalid,
    LeaseLost,
    NotFound,
    TaskDBError,
    TooLarge,
    Unavailable,
)

if TYPE_CHECKING:
    from taskdb.client import Admin, Client
    from taskdb.worker import Worker

__version__ = "0.2.0"

__all__ = [
    "Admin",
    "Client",
    "Conflict",
    "Forbidden",
    "Invalid",
    "LeaseLost",
    "NotFound",
    "TaskDBError",
    "TooLarge",
    "Unavailable",
    "Worker",
]


def __getattr__(name: str) -> object:
    """Loaded late, so that a command pays only for what it uses, and can start psql first."""
    if name in ("Admin", "Client"):
        from taskdb import client

        return getattr(client, name)
    if name == "Worker":
        from taskdb.worker import Worker

        return Worker
    raise AttributeError(f"module 'taskdb' has no attribute {name!r}")
