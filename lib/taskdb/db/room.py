"""Keeping some of the server's connections free for the owner's commands.

PostgreSQL can't do this for us. It limits connections by role, and the owner's commands have the same role as the
owner's workers. So whatever stays connected counts the connections as it arrives, and leaves if it is one too many.
"""

from typing import Any, NamedTuple, Self

import psycopg

# It includes the asker, so of two that arrive together at least one sees the other.
_COUNT = """
SELECT count(*), current_setting('max_connections')::integer
FROM pg_stat_activity WHERE datid IS NOT NULL AND usesysid IS NOT NULL"""
_LEAST_KEPT = 10


class Room(NamedTuple):
    in_use: int
    size: int

    @classmethod
    def of(cls, connection: psycopg.Connection[Any]) -> Self:
        return cls(*connection.execute(_COUNT).fetchall()[0])

    @property
    def kept(self) -> int:
        """For commands: a sixth, so 50 of the private cluster's 300."""
        return min(max(self.size // 6, _LEAST_KEPT), self.size // 2)

    @property
    def limit(self) -> int:
        """For workers, MCP servers and other programs that stay connected."""
        return self.size - self.kept

    @property
    def is_full(self) -> bool:
        return self.in_use > self.limit

    @property
    def is_crowded(self) -> bool:
        """From here on, a process does with the connections that it has, if it can."""
        return self.in_use > self.size // 3
