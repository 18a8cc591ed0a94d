"""The second half of a checked attempt: the work is put on the current tip, checked, judged, approved and landed."""

import re
from functools import partial

from taskdb.base.terminal_text import one_line
from taskdb.landing.agent_step import with_commit
from taskdb.landing.change import Change, merged_tree, named, to_merge_with
from taskdb.landing.judging import Verdict, judge_prompt, verdict_in
from taskdb.landing.record import Record
from taskdb.landing.setback import Setback, Stopped
from taskdb.landing.site import Site
from taskdb.types import Landing
from taskdb.worker.runs import Assignment
from taskdb.worker.supervision import seconds_to_stop

# How often the branch may move under one attempt, before the task steps back for a while.
_ROUNDS = 5
_MOST_DIFF = 500_000


class LandingStep:
    def __init__(self, site: Site, assignment: Assignment, branch: str, record: Record, state: Landing) -> None:
        self._branch = branch
        self._site, self._assignment, self._record, self._state = site, assignment, record, state
        self._job, self._task = assignment.job, assignment.task
        self._work = state["work_commit"] or ""
        self._stage = partial(site.runner.board.stage, self._job)
        self._stop_within = partial(seconds_to_stop, self._job)

    def run(self) -> None:
        """Returns once the task is completed, or an order is in review."""
        self._site.branch.share(self._branch, self._work)
        self._stage("waiting for its turn")
        with self._site.landing_turn(lambda: self._job.stop_reason):
            if self._site.options.branch is None:
                return self._check_in_place()
            for _ in range(_ROUNDS):
                if self._land():
                    return None
        raise Setback("cant_land", f"{self._site.branch.name} moved {_ROUNDS} times while the checks ran.")

    def _check_in_place(self) -> None:
        git, tip = self._site.git, self._site.tip()
        base = self._state["tip_commit"] or git.run("merge-base", tip, self._work)[1].strip() or tip
        if change := self._change(base, git("rev-parse", f"{self._work}^{{tree}}")):
            self._vet(tip, self._work, change)
        self._record.finish()

    def _land(self) -> bool:
        """False if the branch moved meanwhile."""
        site, job = self._site, self._job
        tip = site.tip()
        if job.id in job.patiently(lambda: site.settle_candidates(tip)):
            return True
        onto = to_merge_with(site.git, tip, self._state["tip_commit"])
        tree, conflicts = merged_tree(site.git, onto, self._work)
        if conflicts:
            raise Setback("conflict", f"The change conflicts with {site.branch.name} in: {named(conflicts)}")
        if not (change := self._change(onto, tree)):
            self._record.finish()
            return True
        candidate = site.git("commit-tree", "-p", tip, tree, stdin=self._message())
        self._vet(tip, candidate, change)

        output = with_commit(self._task["type"], self._state["output"], site.branch.name, candidate, self._message())
        self._record.step(candidate=candidate, result={"summary": self._state["summary"], "output": output})
        if not site.branch.move(tip, candidate):
            return False
        site.note_landed(candidate)
        self._stage(f"landed on {site.branch.name} as {candidate[:12]}")
        job.patiently(lambda: site.settle(job.id, candidate))
        return True

    def _change(self, base: str, tree: str) -> Change | None:
        """None if a recurring task found nothing to do this time."""
        git, prerequisites = self._site.git, self._state["base_commit"]
        change = Change.between(git, base, tree)
        is_only_theirs = (
            prerequisites and git.commit_at(prerequisites) and merged_tree(git, base, prerequisites)[0] == tree
        )
        if not change.paths or is_only_theirs:
            if self._task["every"] or self._task["series"]:
                self._record.step(diff="")
                return None
            raise Setback("no_change", f"The agent changed nothing. It said: {self._state['summary']}")
        patch = self._site.runner.secrets.masked(change.patch[: 2 * _MOST_DIFF])
        self._record.step(diff=patch[:_MOST_DIFF], diff_is_cut=len(change.patch) > _MOST_DIFF)
        if files := change.with_markers():
            raise Setback("bad_change", f"Conflict markers are left in: {named(files)}")
        if change.new_gitlinks:
            raise Setback(
                "bad_change", f"It adds a repository or a submodule, which can't land: {named(change.new_gitlinks)}"
            )
        return change

    def _vet(self, tip: str, commit: str, change: Change) -> None:
        """Returns only if the commit may land."""
        site, judge = self._site, self._site.options.judge
        if judge and site.runner.parking.is_parked(judge) and not self._known_verdict(change):
            raise Setback("cant_land", site.runner.parking.reasons([judge]))
        if failure := site.prover.prove(commit, self._stop_within, self._stage, partial(self._record.evidence, commit)):
            self._stage(f"checking {site.branch.name} itself")
            if site.check_tip(tip, self._stop_within) is None:
                raise Setback("check_failed", failure.account())
            # An urgent task may be the repair, so its agent goes on. Any other's work waits as it is.
            raise Setback("still_red" if self._task["effective_priority"] == 3 else "red_tip", failure.account())
        if self._state["approved"]:
            return

        reasons = []
        if judge and self._judge(change) is None:
            reasons.append("The judge gave no verdict.")
        if self._task["untrusted"]:
            reasons.append("The task came from the inbox.")
        if paths := change.touching(site.options.approve):
            reasons.append(f"It touches {named(paths, 10)}.")
        if reasons:
            question = f"Land this on {site.branch.name}?" if site.options.branch else "Accept this change?"
            passed = "Its checks pass." if site.options.checks else "No checks were run."
            shown = f"`task-db show {self._job.id[:8]} --diff` has the change. The agent said: {self._state['summary']}"
            raise Setback("needs_approval", " ".join([question, passed, *reasons, shown]))

    def _known_verdict(self, change: Change) -> Verdict | None:
        judgment = self._state["judgment"]
        return judgment["verdict"] if judgment and judgment["change"] == change.identity() else None

    def _judge(self, change: Change) -> Verdict | None:
        site, judge = self._site, self._site.options.judge
        if judge and not self._known_verdict(change):
            self._stage(f"{judge.name} judges")
            prompt = site.runner.secrets.masked(judge_prompt(self._assignment, change.patch, site.options.checks))
            ran = site.runner.consult(judge, self._job, prompt, site.prover.folder, site.commands.environment)
            if self._job.stop_reason:
                raise Stopped
            if ran.code == "usage_limit":
                raise Setback("cant_land", ran.reason)
            verdict, words = (None, ran.reason) if ran.code else verdict_in(ran.report)
            words = site.runner.secrets.masked(words)[-3500:]
            self._state = self._record.step(judgment={"change": change.identity(), "verdict": verdict, "words": words})
        if (verdict := self._known_verdict(change)) == "no" and (judgment := self._state["judgment"]):
            raise Setback("judge_refused", f"The judge said no: {judgment['words']}")
        return verdict

    def _message(self) -> str:
        title = one_line(self._site.runner.secrets.masked(self._task["content"]).strip().partition("\n")[0])
        # Indented, so that no line of the agent's passes for the trailer.
        body = re.sub(r"(?im)^(?=task\s*:|---)", "  ", self._state["summary"] or "")
        return f"{title[:99] + '…' if len(title) > 100 else title}\n\n{body}\n\nTask: {self._job.id}\n"
