"""A repository as a person reads it."""

from collections.abc import Mapping
from typing import Any


def repo_label(row: Mapping[str, Any]) -> str:
    """Its whole path, if that is known and not veiled. Else its short name."""
    path = row.get("repo_path")
    return str(path if path and not path.startswith("~~") else row["repo"] or "")
