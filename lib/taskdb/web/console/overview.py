"""The doctor's findings, which take a while to work out, kept for a while."""

import time
from threading import Lock, Thread

from fastapi import Request

from taskdb.client import Admin
from taskdb.doctor import examine_served
from taskdb.doctor.finding import Finding

_DOCTOR_SECONDS = 60


class Overview:
    def __init__(self, admin: Admin) -> None:
        self._admin = admin
        self._findings: list[Finding] | None = None
        self._examined_at = self._found_at = -float("inf")
        self._examining = Lock()

    def last_findings(self) -> list[Finding] | None:
        """None until the first examination has ended. A page never waits for one."""
        if time.monotonic() > self._examined_at + _DOCTOR_SECONDS:
            self._examined_at = time.monotonic()
            Thread(target=self.findings_within, args=[0], name="task-db doctor", daemon=True).start()
        return self._findings

    def findings_within(self, seconds: float) -> list[Finding]:
        """Findings that are at most this old."""
        with self._examining:
            if self._findings is None or time.monotonic() >= self._found_at + seconds:
                self._findings = examine_served(self._admin)
                self._examined_at = self._found_at = time.monotonic()
            return self._findings


def overview_of(request: Request) -> Overview:
    overview: Overview = request.app.state.overview
    return overview
