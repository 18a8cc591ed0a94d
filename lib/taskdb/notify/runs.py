"""Three ways to run a notifier: once, as a service, and in the background after a command."""

import os
import time
from threading import Event

from taskdb.base.settings import Settings
from taskdb.client import wakeup
from taskdb.errors import Unavailable
from taskdb.notify.notifier import Notifier, Step, log

POLL_SECONDS = 0.5
LONGEST_BACKOFF_SECONDS = 60
# Longer than a turn, so that a run outlasts a notifier that died holding one.
ONCE_PATIENCE_SECONDS = 90
# A background notifier gives up on an outage after this. The next change, or the next sweep, starts another.
BACKGROUND_PATIENCE_SECONDS = {"store": 30, "telegram": 6 * 3600, "owner": 7 * 86400}


def run_once(notifier: Notifier) -> Step:
    """Take in the owner's replies, and send all that can be sent now, waiting for pacing and for other notifiers."""
    notifier.look()
    if notifier.listener.is_expected():
        try:
            notifier.listener.hear()
        finally:
            notifier.listener.leave()
    deadline = time.monotonic() + ONCE_PATIENCE_SECONDS
    while (step := notifier.step()).state == "busy":
        if time.monotonic() + step.wait > deadline:
            raise Unavailable(
                f"{step.waiting} changes are still waiting, because Telegram or another notifier asks for more time",
                "They stay queued. Run it again later.",
            )
        time.sleep(step.wait)
    if step.reply:
        raise Unavailable(step.reply.problem, f"{step.reply.fix} Nothing is lost: {step.waiting} waiting.")
    return step


def run_forever(notifier: Notifier, stop: Event) -> None:
    trouble = _Trouble()
    with notifier.listener.listening(stop, always=notifier.takes_commands):
        while not stop.is_set():
            step = trouble.step(notifier)
            stop.wait(POLL_SECONDS if step.state == "empty" else step.wait)


def run_in_background(notifier: Notifier, settings: Settings, lock: int | None, stop: Event) -> None:
    """Stay for as long as something is waiting, through quiet hours and outages, unless the settings change."""
    with notifier.listener.listening(stop):
        _stay_while_needed(notifier, settings, lock, stop)


def _stay_while_needed(notifier: Notifier, settings: Settings, lock: int | None, stop: Event) -> None:
    trouble = _Trouble()
    while lock is not None and not stop.is_set():
        if wakeup.is_latest(settings):
            step = trouble.step(notifier)
            patience = BACKGROUND_PATIENCE_SECONDS["telegram" if step.reply else "store"]
            if step.state == "misconfigured" or trouble.seconds() > patience:
                return
            # Starting costs more than lingering, and one change is often followed by another.
            if stop.wait(POLL_SECONDS if step.state == "empty" else step.wait) or step.state != "empty":
                continue
            # Telegram keeps a press for only 150 seconds, so someone has to be listening.
            if notifier.has_more_to_come or notifier.listener.is_expected(within=BACKGROUND_PATIENCE_SECONDS["owner"]):
                continue
        # A command that queued a change just now saw the lock taken, and started nobody. So look again.
        os.close(lock)
        lock = wakeup.claim(settings) if wakeup.is_latest(settings) and notifier.has_work() else None


class _Trouble:
    """Backs off while the store or Telegram fails, and logs each new kind of failure once."""

    def __init__(self) -> None:
        self._since: float | None = None
        self._logged = ""

    def seconds(self) -> float:
        return 0 if self._since is None else time.monotonic() - self._since

    def step(self, notifier: Notifier) -> Step:
        try:
            step = notifier.step()
            problem = f"{step.reply.problem}. {step.reply.fix}" if step.reply else ""
        except Unavailable as error:
            step, problem = Step("outage"), str(error)
        if not problem:
            # Waiting for a turn says nothing about whether the trouble is over.
            if not (step.state == "busy" and step.wait):
                self._since, self._logged = None, ""
            return step
        if problem != self._logged:
            log.warning("%s", problem)
        self._since, self._logged = self._since or time.monotonic(), problem
        return Step(step.state, min(max(self.seconds() / 2, 1), LONGEST_BACKOFF_SECONDS), step.waiting, step.reply)
