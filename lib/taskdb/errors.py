"""The errors that task-db raises. Each has a code, a message, and a hint that names the fix."""


class TaskDBError(Exception):
    code = "unavailable"

    def __init__(self, message: str, hint: str) -> None:
        super().__init__(message, hint)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message} ({self.hint})"

    def as_json(self) -> dict[str, dict[str, str]]:
        return {"error": {"code": self.code, "message": self.message, "hint": self.hint}}


class Invalid(TaskDBError):
    """The input is wrong, whatever the store holds."""

    code = "invalid"


class NotFound(TaskDBError):
    """The thing doesn't exist, or the caller can't see it."""

    code = "not_found"


class Forbidden(TaskDBError):
    """The caller may not do this."""

    code = "forbidden"


class Conflict(TaskDBError):
    """The store's current state doesn't allow this."""

    code = "conflict"


class LeaseLost(TaskDBError):
    """The caller no longer holds the task."""

    code = "lease_lost"


class TooLarge(TaskDBError):
    """The input is past a limit."""

    code = "too_large"


class Unavailable(TaskDBError):
    """The store can't be reached, or can't do its work."""

    code = "unavailable"
