"""The handler of a worker with --land or --check. It completes a task only once it has seen proof."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress

from taskdb.base.terminal_text import one_line
from taskdb.errors import TaskDBError
from taskdb.landing.agent_step import AgentStep
from taskdb.landing.branch import Blocked, Rejected
from taskdb.landing.git import GitFailed, turn
from taskdb.landing.landing_step import LandingStep
from taskdb.landing.record import Record
from taskdb.landing.setback import Setback, Stopped
from taskdb.landing.site import RECHECK_SECONDS, Site
from taskdb.landing.worktree import TaskWorktree
from taskdb.queue_types import Checking
from taskdb.worker.job import SHUTDOWN, Ended, Job
from taskdb.worker.runs import Assignment, notice_own_end

log = logging.getLogger("taskdb.worker")

# How often a red tip is looked at, to see whether somebody has moved it.
_LOOK_SECONDS, _FETCH_SECONDS = 2, 30


class LandingHandler:
    def __init__(self, site: Site) -> None:
        self._site, self._parking = site, site.runner.parking
        self._looked_at = time.monotonic()
        self._held_back = False
        # Their work is in another clone, so here they would need an agent.
        self.out_of_reach: set[str] = set()

    def __call__(self, job: Job) -> Ended | None:
        """None if the job was stopped, which its worker reports."""
        site, worktree = self._site, TaskWorktree(self._site.repository, job.id)
        job.is_checked = True
        with site.runner.board.working_on(job), suppress(Stopped), turn(worktree.lock, lambda: job.stop_reason):
            try:
                return self._attempt(job, worktree)
            finally:
                with suppress(TaskDBError, GitFailed, OSError):
                    site.tidy(worktree)
        return None

    def _attempt(self, job: Job, worktree: TaskWorktree) -> Ended:
        site, record = self._site, Record(job, self._site.token, self._site.options.no_notify)
        try:
            self._take_steps(job, worktree, record)
            self._parking.clear(site.branch)
            site.runner.board.resolved("branch")
            return Ended("completed")
        except Setback as setback:
            ending = setback
        except Blocked as trouble:
            text = site.runner.secrets.masked(str(trouble))
            site.runner.board.alert("branch", text)
            if isinstance(trouble, Rejected):
                self._parking.park(site.branch, f"{text.rstrip('.')}. Nothing is claimed")
            ending = Setback("cant_land", text)
        except (GitFailed, OSError, TaskDBError) as error:
            ending = Setback("no_workspace" if isinstance(error, GitFailed) else "worker_error", str(error))
        return self._end(job, record, ending)

    def _take_steps(self, job: Job, worktree: TaskWorktree, record: Record) -> None:
        site = self._site
        if site.options.branch:
            tip = site.tip()
            if job.id in job.patiently(lambda: site.settle_candidates(tip)):
                return
        assignment = Assignment.of(job, site.git.folder)
        site.runner.record(job, {"branch": worktree.branch})
        state = assignment.task["landing"]
        work = state and state["work_commit"]
        if work and not site.git.commit_at(work):
            site.branch.fetch_shared(worktree.branch)
        if not (state and work and site.git.commit_at(work)):
            self.out_of_reach |= {job.id} if work else set()
            state = AgentStep(site, assignment, worktree, record).run()
        LandingStep(site, assignment, worktree.branch, record, state).run()

    def _end(self, job: Job, record: Record, setback: Setback) -> Ended:
        reason = self._site.runner.secrets.masked(setback.reason)[:4000]
        if not job.stop_reason:
            with suppress(TaskDBError):
                task = record.end(setback, reason, counts=self._site.red is None)
                log.info("%s attempt %d: %s: %s", job.id[:8], job.attempt, setback.outcome, one_line(reason)[:200])
                return Ended("failed" if task["status"] in ("failed", "review") else "released")
            notice_own_end(job)
            # If the store still counts it as held, as it does a suspended order, it is given back at no cost.
            job.stop(job.stop_reason or SHUTDOWN)
        raise Stopped

    @property
    def halted(self) -> str | None:
        return self._site.halted

    @property
    def hindrance(self) -> str | None:
        site = self._site
        if self._parking.is_parked(site.branch):
            return self._parking.reasons([site.branch])
        if red := site.red:
            return (
                f"`{red[1].command}` fails on {site.branch.name} itself, at {red[0][:12]}. Only urgent tasks are taken."
            )
        return None

    def terms(self, may_run_agents: bool, is_stopping: Callable[[], bool]) -> Checking | None:
        site, options = self._site, self._site.options
        self._held_back = self._parking.is_parked(site.branch)
        if site.halted or self._held_back:
            return None
        self._look_at_red_tip(is_stopping)
        terms: Checking = {"token": site.token, "branch": options.branch, "command": options.landing_command}
        terms |= {"tries": options.tries, "follow_ups": options.follow_ups}
        if site.red:
            terms["only"] = ["urgent"]
        if not may_run_agents:
            terms["only"] = [*terms.get("only", ()), "proposed"]
        return terms

    def more_may_come(self) -> bool:
        return self._held_back or bool(self._site.outlook()["more_may_come"])

    def _look_at_red_tip(self, is_stopping: Callable[[], bool]) -> None:
        site, now = self._site, time.monotonic()
        if (red := site.red) and now > self._looked_at + (_FETCH_SECONDS if site.options.push else _LOOK_SECONDS):
            self._looked_at = now
            with suppress(Blocked, GitFailed, Setback, Stopped):
                if site.tip() != red[0] or now > site.checked_at + RECHECK_SECONDS:
                    with site.landing_turn(is_stopping):
                        site.check_tip(site.tip(), lambda: 5 if is_stopping() else None)
