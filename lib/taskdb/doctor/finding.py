from typing import Literal, NamedTuple

from taskdb.errors import TaskDBError

Level = Literal["ok", "warn", "fail"]


class Finding(NamedTuple):
    name: str
    level: Level
    message: str

    @classmethod
    def from_error(cls, name: str, level: Level, error: TaskDBError) -> "Finding":
        return cls(name, level, f"{error.message[:1].upper()}{error.message[1:]}. {error.hint}")
