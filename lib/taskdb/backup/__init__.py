"""A whole store in one file, and back into an empty one on any supported PostgreSQL."""

from taskdb.backup.restoring import restore_backup
from taskdb.backup.saving import save_backup

__all__ = ["restore_backup", "save_backup"]
