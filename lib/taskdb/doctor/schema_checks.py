"""Whether the schema is the one that this client expects, and still as the runner left it."""

from collections.abc import Iterator
from typing import Any

from taskdb.client import Admin
from taskdb.db import driver
from taskdb.db.failures import APPLY_SCHEMA
from taskdb.db.schema_files import client_version
from taskdb.db.status import stored_version
from taskdb.doctor.finding import Finding


def schema_version(store: Admin) -> Finding:
    with driver.connect(store.store.connection_params(None)) as connection:
        stored, ours = stored_version(connection), client_version()
    if stored is None:
        return Finding("schema_version", "fail", f"This database has no task store. {APPLY_SCHEMA}")
    if stored < ours:
        return Finding("schema_version", "fail", f"Version {stored}, and this client needs {ours}. {APPLY_SCHEMA}")
    return Finding("schema_version", "ok", f"Version {stored}{f'; this client knows {ours}' * (stored > ours)}.")


def drift(facts: dict[str, Any]) -> Iterator[Finding]:
    if facts["forgers"] or not facts["events_secured"]:
        cause = f"{_few(facts['forgers'])} can write events" if facts["forgers"] else "The events have no row security"
        yield Finding("event_grants", "fail", f"{cause}. {APPLY_SCHEMA}")
    else:
        yield Finding("event_grants", "ok", "No profile can forge an event.")

    if facts["overpowered"]:
        fix = "Take that away with ALTER ROLE or REVOKE; `\\du` and `\\drg` in psql show what they have."
        yield Finding("roles", "fail", f"{_few(facts['overpowered'])} can get past row security. {fix}")
    else:
        yield Finding("roles", "ok", "No profile's role has rights beyond its own.")

    access = [change for change in facts["drift"] if change["kind"] == "access"]
    others = [change for change in facts["drift"] if change["kind"] != "access"]
    yield _changes("grant_drift", access, "Owners, grants and policies are as they were applied.")
    yield _changes("schema_drift", others, "Tables, indexes and functions are as they were applied.")


def _changes(name: str, changes: list[dict[str, str]], all_well: str) -> Finding:
    if not changes:
        return Finding(name, "ok", all_well)
    fix = APPLY_SCHEMA
    if any(change["kind"] == "structure" or change["how"] == "extra" for change in changes):
        fix += " Drop by hand what is still extra, and recreate columns, indexes and constraints from the migrations."
    # An index that someone added for their own queries breaks nothing.
    harmless = all(change["how"] == "extra" and change["object"].startswith("index") for change in changes)
    listed = _few([f"{change['object']} ({change['how']})" for change in changes])
    return Finding(name, "warn" if harmless else "fail", f"Differs from what was applied: {listed}. {fix}")


def _few(names: list[str]) -> str:
    return ", ".join(names[:4]) + (f" and {len(names) - 4} more" if names[4:] else "")
