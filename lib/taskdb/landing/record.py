"""One checked attempt's calls to the store. Each is safe to repeat, and is repeated through an outage."""

from hashlib import sha256
from typing import Any

from taskdb.landing.commands import Finished
from taskdb.landing.setback import Setback
from taskdb.types import Landing, Written
from taskdb.worker.job import Job


class Record:
    def __init__(self, job: Job, token: str, no_notify: bool) -> None:
        self._job, self._no_notify = job, no_notify
        self._held = {"id": job.id, "attempt": job.attempt, "token": token}
        self._checks_run = 0
        # Whether the agent left without the answer to a question of its own.
        self.has_asked = False

    def step(self, **steps: object) -> Landing:
        state = self._job.patiently(lambda: self._job.client.call("landing_record", self._held | steps))
        self.has_asked = state.pop("asked")
        landing: Landing = state
        return landing

    def evidence(self, commit: str, check: Finished) -> None:
        self._checks_run += 1
        proof = {"number": self._checks_run, "commit": commit, "command": check.command, "exit_code": check.exit_code}
        self.step(evidence=proof | {"output": check.output, "output_sha256": sha256(check.output.encode()).hexdigest()})

    def end(self, setback: Setback, reason: str, counts: bool) -> Written:
        return self._change("landing_end", outcome=setback.outcome, reason=reason, counts=counts, ran=setback.ran)

    def finish(self) -> Written:
        return self._change("landing_finish")

    def _change(self, function: str, **more: Any) -> Written:
        args = {**self._held, **more, "no_notify": self._no_notify}
        task: Written = self._job.patiently(lambda: self._job.client.call(function, args, announce=True))
        return task
