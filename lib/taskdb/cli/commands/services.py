"""Commands for cron and service managers. Their modules load late, so that --help stays quick."""

import signal
import sys
from collections.abc import Iterator
from threading import Event
from typing import TYPE_CHECKING, Any

import click

from taskdb.base.terminal_text import one_line
from taskdb.cli.options import admin, json_option
from taskdb.cli.output import count, log_to_stderr, show
from taskdb.client import Admin
from taskdb.types import Swept
from taskdb.wording.retention import counts_text

if TYPE_CHECKING:
    from taskdb.space.tidying import Tidied


@click.command()
@click.option("--verbose", "-v", is_flag=True, help="Say what it did, even when not on a terminal.")
@json_option
def sweep(verbose: bool, as_json: bool) -> None:
    """Apply timeouts, pause stuck inbox tasks, and flag other old ones.

    It also decides priced orders that have waited a day, signs receipts, applies `retention`, and
    removes the bytes, worktrees and scratch folders that nothing needs. An inbox task is paused after
    TASKS_STALE_HOURS (default 1) in progress. Any other is flagged as stale after a day. Under cron it
    prints only errors, and runs may overlap.

    \b
    Example:
      */5 * * * *  task-db sweep
    """
    from taskdb.space.tidying import tidy_host

    store = admin()
    swept, tidied = store.sweep(), tidy_host(store)
    if verbose or as_json or sys.stdout.isatty():
        show({**swept, **tidied}, as_json, lambda _: [*_swept(swept), *_tidied(tidied)])


@click.command()
@click.option("--once", is_flag=True, help="Send what is waiting, and exit.")
@click.option("--off", is_flag=True, help="Stop queueing messages, and drop those that are waiting.")
@click.option("--holding-lock", type=int, hidden=True)
@json_option
def notify(once: bool, off: bool, holding_lock: int | None, as_json: bool) -> None:
    """Send status changes to Telegram, until it is stopped.

    With TELEGRAM_BOT_TOKEN and TELEGRAM_CHAT_ID set, each change starts a notifier by itself. Run this,
    or `daemon`, so that /add, /digest, /retry and /status work in the chat at any time.

    \b
    Example:
      task-db notify --once
    """
    if off:
        show(admin().call("notify_subscribe", {"off": True}), as_json, _turned_off)
        return
    from taskdb.notify import runs
    from taskdb.notify.config import NotifyConfig
    from taskdb.notify.notifier import Notifier

    log_to_stderr()
    # One that nobody asked for must not undo `db stop`.
    with Admin(start_server=holding_lock is None) as store:
        notifier = Notifier(store, NotifyConfig.load(store.settings))
        if holding_lock is not None:
            runs.run_in_background(notifier, store.settings, holding_lock, _stop_on_signal())
            return
        if not once:
            runs.run_forever(notifier, _stop_on_signal())
        waiting = runs.run_once(notifier).waiting if once else None
    result = {
        "messages": notifier.messages_sent,
        "sent": notifier.changes_sent,
        "refused": notifier.changes_refused,
        "waiting": waiting,
    }
    show(result, as_json, _notified)


@click.command()
@click.option(
    "--interval", type=click.FloatRange(0.1, 86400), default=60, metavar="SECONDS", help="Between sweeps (default 60)."
)
@json_option
def daemon(interval: float, as_json: bool) -> None:
    """Run the sweep and the notifier until SIGTERM or Ctrl-C.

    \b
    Example:
      task-db daemon
    """
    stop = _stop_on_signal()
    from taskdb.notify.daemon import run_daemon
    from taskdb.space.tidying import tidy_host

    log_to_stderr()
    with Admin() as store:
        run_daemon(store, interval, stop, tidy=lambda: tidy_host(store))


def _stop_on_signal() -> Event:
    """The message that is on its way is finished first, so stopping never repeats one."""
    stop = Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop.set())
    return stop


def _swept(swept: Swept) -> Iterator[str]:
    for label, ids in (
        ("Timed out", swept["timed_out"]),
        ("Expired", swept["expired"]),
        ("Decided", swept["decided"]),
        ("Paused as stale", swept["paused"]),
        ("Flagged as stale", swept["flagged"]),
    ):
        yield f"{label}: {', '.join(task[:8] for task in ids) or 'none'}"
    yield f"Removed {count(swept['blobs_removed'], 'unbound file')}."
    if removed := counts_text(swept["removed"]):
        yield f"Retention removed {removed}."


def _tidied(tidied: "Tidied") -> Iterator[str]:
    worktrees, scratch = len(tidied["worktrees_removed"]), tidied["scratch_removed"]
    if worktrees or scratch:
        yield f"Removed {count(worktrees, 'worktree')} and {count(scratch, 'scratch folder')}."
    for folder, reason in tidied["worktrees_kept"].items():
        yield one_line(f"Kept {folder}: {reason}.")


def _notified(result: dict[str, Any]) -> Iterator[str]:
    yield f"Sent {count(result['sent'], 'change')} in {count(result['messages'], 'message')}."
    if result["waiting"]:
        yield f"Held for the quiet hours: {result['waiting']}."


def _turned_off(result: dict[str, Any]) -> Iterator[str]:
    yield f"Notifications are off, and {count(result['dropped'], 'change')} dropped."
    yield "Unset TELEGRAM_BOT_TOKEN and restart any daemon, or they are turned on again."
