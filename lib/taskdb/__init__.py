"""A task store for AI agents, with its rules enforced in PostgreSQL."""

from taskdb.client import Admin, Client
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

__version__ = "0.1.0"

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
]
