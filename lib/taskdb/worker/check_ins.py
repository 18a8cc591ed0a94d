"""Tells the store what the board shows. It has a thread of its own, so a slow or absent store holds up no slot."""

import logging
import os
import socket
import uuid
from collections import deque
from itertools import count
from threading import Event, Thread
from typing import Any, Self

from taskdb.client import Client
from taskdb.errors import TaskDBError, Unavailable
from taskdb.git_repo import checkout_folder
from taskdb.wording.workers import MET_AN_ERROR
from taskdb.worker.runs import Runner

log = logging.getLogger("taskdb.worker")

# The store takes a minute of silence to mean that the worker has vanished.
QUIET_SECONDS = 15
PACE_SECONDS = 1
LAST_REPORT_SECONDS = 5


class CheckIns:
    def __init__(
        self,
        client: Client,
        runner: Runner,
        repo: str | None,
        branch: str | None,
        no_notify: bool,
        *,
        workspace: str | None = None,
        once: bool = False,
    ) -> None:
        self._client, self._runner = client, runner
        self._identity = {
            "id": str(uuid.uuid4()),
            "host": socket.gethostname(),
            "pid": os.getpid(),
            "repo": repo,
            "branch": self._fit(branch, 200),
            "agents": [self._fit(agent.name, 200) for agent in runner.agents[:50]],
            "no_notify": no_notify,
            "once": once,
        }
        self._folder = workspace and checkout_folder(workspace)
        self._is_first = True
        # A short task may come and go between two reports.
        self._busy_changes = self._reported_busy_changes = 0
        self._numbers = count(1)
        self._unsent: deque[dict[str, Any]] = deque()
        self._changed, self._ended = Event(), Event()
        self._why_it_ended: str | None = None
        self._has_warned = False
        self._thread = Thread(target=self._keep_reporting, name="task-db check-ins", daemon=True)

    def __enter__(self) -> Self:
        self._runner.board.listeners.append(self._notice)
        self._thread.start()
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        board = self._runner.board
        if isinstance(error, TaskDBError):
            self._why_it_ended = f"{MET_AN_ERROR}: {error.message}. {error.hint}"
        elif isinstance(error, Exception):
            self._why_it_ended = f"{MET_AN_ERROR}: {error}"
        else:
            self._why_it_ended = board.reason if board.state == "stopped" else "It was told to stop."
        if isinstance(error, Exception):
            # A run that did no work makes no digest, so nothing else would tell the owner.
            self._queue_alert(f"It has stopped. {self._why_it_ended}")
        self._ended.set()
        self._changed.set()
        self._thread.join(LAST_REPORT_SECONDS)

    def _notice(self, alert: str | None) -> None:
        if alert:
            self._queue_alert(alert)
        self._busy_changes += bool(self._runner.board.slots())
        self._changed.set()

    def _queue_alert(self, text: str) -> None:
        self._unsent.append({"number": next(self._numbers), "text": self._fit(text, 2000)})

    def _keep_reporting(self) -> None:
        while not self._ended.is_set():
            if not self._report(is_last=False):
                self._changed.set()
            self._ended.wait(PACE_SECONDS)
            if not self._ended.is_set():
                self._changed.wait(QUIET_SECONDS - PACE_SECONDS)
            self._changed.clear()
        self._report(is_last=True)

    def _report(self, is_last: bool) -> bool:
        """Returns False if it is worth trying again soon."""
        alerts = list(self._unsent.copy())[:100]
        busy_changes = self._busy_changes
        try:
            report = self._identity | self._state(is_last) | {"alerts": alerts}
            report["worked"] = bool(report["slots"]) or busy_changes > self._reported_busy_changes
            report["folder"] = self._folder if self._is_first else None
            # A notifier has to send an alert, to watch the run from its start, and to sum it up.
            is_news = bool(alerts) or self._is_first or (is_last and busy_changes > 0)
            self._client.call("worker_report", report, announce=is_news)
        except Exception as error:
            if not self._has_warned and not isinstance(error, Unavailable):
                log.warning("The store was not told what this worker does: %s", self._fit(str(error), 300))
                self._has_warned = True
            return not isinstance(error, Unavailable)
        self._is_first, self._reported_busy_changes = False, busy_changes
        for _ in alerts:
            self._unsent.popleft()
        return True

    def _state(self, is_last: bool) -> dict[str, Any]:
        board = self._runner.board
        slots = [
            {"task_id": s.job.id, "attempt": s.job.attempt, "stage": self._fit(s.stage, 200), "usage": s.usage or None}
            for s in board.slots()[:1000]
        ]
        # The store keeps the first stop that it hears of, and only the last report knows of an error.
        state, reason = ("running", None) if board.state == "stopped" else (board.state, board.reason)
        return {
            "state": "stopped" if is_last else state,
            "reason": self._fit(self._why_it_ended if is_last else reason, 2000),
            "slots": slots,
            "usage": self._runner.budget.usage or None,
        }

    def _fit(self, text: str | None, length: int) -> str | None:
        return text and self._runner.secrets.masked(text)[:length]
