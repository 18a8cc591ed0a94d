"""Where this client's schema is, and which version it is."""

import os

_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
_PACKAGED = os.path.join(_PACKAGE, "schema")
# A wheel carries the schema inside the package; a checkout keeps it at the top.
SCHEMA_DIR = _PACKAGED if os.path.isdir(_PACKAGED) else os.path.normpath(os.path.join(_PACKAGE, "../../schema"))


def sql_files(folder: str) -> list[str]:
    """Those in its subfolders too, in the order in which they are applied: by folder, then by name."""
    return sorted(
        os.path.join(parent, name) for parent, _, names in os.walk(folder) for name in names if name.endswith(".sql")
    )


def version_of(migration_path: str) -> int:
    return int(os.path.basename(migration_path).removeprefix("v").partition("__")[0])


def client_version() -> int:
    return version_of(sql_files(os.path.join(SCHEMA_DIR, "migrations"))[-1])
