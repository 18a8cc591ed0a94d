"""The sweep and the notifier in one process."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from threading import Event

from taskdb.client import Admin, wakeup
from taskdb.errors import Unavailable
from taskdb.notify.config import NotifyConfig
from taskdb.notify.notifier import Notifier
from taskdb.notify.runs import run_forever
from taskdb.wording.retention import counts_text

log = logging.getLogger("taskdb.daemon")

_TIDY_EVERY_SECONDS = 3600


def run_daemon(store: Admin, interval: float, stop: Event, tidy: Callable[[], object] = lambda: None) -> None:
    """Run until `stop` is set. It outlasts an outage, but a wrong setting ends it with the error."""
    notifier = Notifier(store, NotifyConfig.load(store.settings)) if wakeup.is_configured(store.settings) else None
    log.info("Sweeping every %g seconds; Telegram is %s.", interval, "on" if notifier else "not set up")
    with ThreadPoolExecutor(2) as pool:
        jobs = [pool.submit(_sweep_forever, store, interval, stop, notifier, tidy)]
        if notifier:
            jobs.append(pool.submit(run_forever, notifier, stop))
        for job in jobs:
            job.add_done_callback(lambda _: stop.set())
    for job in jobs:
        job.result()
    log.info("Stopped.")


def _sweep_forever(
    store: Admin, interval: float, stop: Event, notifier: Notifier | None, tidy: Callable[[], object]
) -> None:
    tidy_at = time.monotonic()
    while not stop.is_set():
        try:
            if notifier:
                notifier.subscribe()
            swept = store.sweep(start_notifier=False)
            if swept["timed_out"] or swept["expired"]:
                log.info("%d attempts timed out, and %d tasks expired.", len(swept["timed_out"]), len(swept["expired"]))
            if swept["decided"]:
                log.info("Decided %d orders that had waited a day.", len(swept["decided"]))
            if swept["paused"] or swept["flagged"]:
                log.info("Paused %d stale inbox tasks and flagged %d.", len(swept["paused"]), len(swept["flagged"]))
            if removed := counts_text(swept["removed"]):
                log.info("Retention removed %s.", removed)
            if time.monotonic() >= tidy_at:
                tidy()
                tidy_at = time.monotonic() + _TIDY_EVERY_SECONDS
        except Unavailable as error:
            log.warning("The sweep failed: %s", error)
        stop.wait(interval)
