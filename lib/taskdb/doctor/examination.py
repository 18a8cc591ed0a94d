"""The order of the checks. One that fails ends only those that depend on it."""

from collections.abc import Callable, Iterator

from taskdb.base.settings import Settings
from taskdb.client import Admin
from taskdb.db.failures import APPLY_SCHEMA, ConnectFailed, NoAnswer
from taskdb.db.status import store_status
from taskdb.doctor import access_checks, schema_checks, server_checks, space_checks, upkeep_checks
from taskdb.doctor.finding import Finding
from taskdb.errors import Invalid, TaskDBError


def examine() -> list[Finding]:
    findings = [access_checks.env_permissions(Settings())]
    try:
        with Admin() as store:
            findings.extend(_store_findings(store, access_checks.identity_and_probe))
    except TaskDBError as error:
        findings.append(Finding.from_error("connection", "fail", error))
    return findings


def examine_served(store: Admin) -> list[Finding]:
    """For the console: about the store that it serves and the owner, whoever's shell started the server."""
    files = access_checks.env_permissions(store.settings)
    findings = [files._replace(message=f"On the server's machine: {files.message[0].lower()}{files.message[1:]}")]
    try:
        findings.extend(_store_findings(store, access_checks.owner_and_probe))
    except TaskDBError as error:
        findings.append(Finding.from_error("connection", "fail", error))
    return findings


def _store_findings(store: Admin, identify: Callable[[Admin], Iterator[Finding]]) -> Iterator[Finding]:
    status = store_status(store.store)
    if not status["running"]:
        store.store.recover(None)
        status = store_status(store.store)
    yield Finding("connection", "ok", f"PostgreSQL {status['postgres_version']} at {status['location']}.")
    yield from server_checks.server(store)

    version = schema_checks.schema_version(store)
    yield version
    if version.level == "fail":
        return
    yield from identify(store)
    bad_setting = None
    try:
        try:
            facts = store.call("store_health", {"stale_hours": store.settings.get("TASKS_STALE_HOURS")})
        except Invalid as error:
            facts, bad_setting = store.call("store_health"), error
    except (ConnectFailed, NoAnswer):
        raise
    except TaskDBError as error:
        yield Finding("schema_drift", "fail", f"The store can't report on itself: {error.message}. {APPLY_SCHEMA}")
        return
    yield from schema_checks.drift(facts)
    yield from upkeep_checks.notifications(store, facts)
    yield Finding.from_error("stale_inbox", "warn", bad_setting) if bad_setting else upkeep_checks.stale_inbox(facts)
    yield upkeep_checks.sweep(facts)
    yield upkeep_checks.workers(facts)
    yield from upkeep_checks.orders(facts)
    yield from space_checks.space(store, facts)
