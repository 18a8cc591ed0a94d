"""Commands that set up the store and control its private cluster."""

from collections.abc import Iterator
from typing import Any

import click

from taskdb.base.settings import SHARED, Settings, profile_name
from taskdb.base.terminal_text import one_line
from taskdb.cli.options import admin, json_option
from taskdb.cli.output import show, warn
from taskdb.client import Client
from taskdb.db.database import find_store
from taskdb.db.dsn import format_dsn
from taskdb.db.private import home
from taskdb.db.private.store import PrivateStore
from taskdb.db.schema_files import client_version
from taskdb.db.status import store_status
from taskdb.errors import Invalid
from taskdb.types import SchemaUpdate


@click.command()
@click.option("--agent", required=True, metavar="NAME", help="Your name in the store.")
@json_option
def init(agent: str, as_json: bool) -> None:
    """Set up the store, and remember who you are.

    The name goes into config.env in TASKS_HOME, and so do TASKS_DSN and the Telegram settings if they
    are set, so that cron and agent hosts find them too.

    \b
    Examples:
      task-db init --agent ada
      TASKS_DSN="host=db.example.com ..." task-db init --agent ada
    """
    name = profile_name(agent)
    with Client(name, transport="psql") as client:
        identity = client.whoami()
    settings = client.settings
    values = {"AGENT_NAME": name} | {key: value for key in SHARED if (value := settings.from_environment(key))}
    with home.usable(settings.home):
        settings.save(values)
    message = f"Ready as {name}. Saved {', '.join(values)} in {one_line(settings.config_file)}."
    show({**identity, "config_file": settings.config_file}, as_json, lambda _: [message])
    if settings.profile != name:
        warn(f"You are still {settings.profile} here: the environment and a host's env file win over config.env.")


@click.group()
def db() -> None:
    """Look at the store, or start and stop its private cluster.

    \b
    Examples:
      task-db db status
      psql "$(task-db db dsn)"
    """


@db.command()
@json_option
def status(as_json: bool) -> None:
    """Say where the store is and whether it is running. Starts nothing."""
    show(store_status(find_store(Settings())), as_json, _status)


@db.command()
@json_option
def start(as_json: bool) -> None:
    """Start the private cluster. Any other command would too."""
    store = _private_store()
    store.recover(None)
    show(store_status(store), as_json, _status)


@db.command()
@json_option
def stop(as_json: bool) -> None:
    """Stop the private cluster, until the next command needs it."""
    stopped = _private_store().cluster().stop()
    show({"running": False, "stopped": stopped}, as_json, lambda _: ["Stopped." if stopped else "Not running."])


@db.command()
@json_option
def dsn(as_json: bool) -> None:
    """Print a connection string that connects as you."""
    with Client(transport="psql") as client:
        profile = client.whoami()["profile"]
    text = format_dsn(find_store(client.settings).address(profile))
    show({"dsn": text}, as_json, lambda _: [text])


def apply_schema_now(as_json: bool) -> None:
    show(admin().apply_schema(), as_json, _applied)


def _private_store() -> PrivateStore:
    store = find_store(Settings())
    if not isinstance(store, PrivateStore):
        raise Invalid(
            "TASKS_DSN names a shared server, which task-db doesn't start or stop",
            "Take TASKS_DSN out of the environment and config.env to work with the private cluster.",
        )
    return store


def _status(report: dict[str, Any]) -> Iterator[str]:
    state = "running" if report["running"] else "stopped" if report["created"] else "not created yet"
    yield f"{'Private cluster' if report['private'] else 'Shared server'}: {state}"
    if report["running"] and not report["created"]:
        yield "  It has no task store yet. Run `task-db --apply-schema`."
    for key in ("location", "postgres_version", "schema_version", "pid", "log"):
        if report.get(key) is not None:
            yield f"  {key.replace('_', ' '):17} {one_line(str(report[key]))}"


def _applied(update: SchemaUpdate) -> Iterator[str]:
    yield from (f"Applied {name}." for name in update["applied"])
    newer = ", which is newer than this client's; it was left alone" if update["version"] > client_version() else ""
    yield f"The schema is at version {update['version']}{newer}."
