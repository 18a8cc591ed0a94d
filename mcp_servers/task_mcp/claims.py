"""Claiming a task and ending the attempt. Every agent gets these."""

from threading import Event

from task_mcp import compact
from task_mcp.session import Session
from task_mcp.tool import ADDS, CHANGES, Object, Result, Tool, Words, described, one_of
from taskdb import Invalid
from taskdb.client.claims import CLAIMANT_LEFT
from taskdb.wording.prompt import context_of, task_prompt


class Claim(Tool):
    """Take the best ready task, or task_id, so that no other agent does it. End with task_submit."""

    name = "task_claim"
    hints = ADDS
    task_id: str | None = None
    types: Words | None = None
    tags: Words | None = None
    project: str | None = None
    team: str | None = None
    all_repos: bool = False
    take_over: bool | None = described("From a dead session of yours")
    wait: int | None = described("Seconds to wait for one", ge=0, le=50)
    lease: int | None = described("Seconds; a local server renews it")
    _taken: tuple[str, int | None] | None = None

    def run_until(self, abandoned: Event, client: Session) -> Result:
        if abandoned.is_set():
            return {"claimed": False}
        repo = None if self.task_id or self.all_repos else client.repo
        filters = self.given("task_id", "all_repos") | {"repo": repo, "give_up": abandoned}
        task = client.claim(self.task_id or None, start=True, another=not client.is_named, **filters)
        if task is None:
            return {"claimed": False}
        # A claim that the session already held is not this call's to give back.
        if task["changed"]:
            self._taken = (task["id"], task["attempt"])
        client.keep(task)
        prompt = task_prompt(task, task["definition"], context_of(task))
        inputs = [{"cid": item["cid"], "title": item["title"]} for item in task["artifacts"][:20]]
        return (
            compact.written(task)
            | {"claimed": True, "attempt": task["attempt"]}
            | compact.part("prompt", prompt, size=compact.PROMPT_BYTES)
            | ({"artifacts": inputs} if inputs else {})
        )

    def take_back(self, client: Session, result: Result) -> Result:
        if self._taken is None:
            return result
        task_id, attempt = self._taken
        client.let_go(task_id, attempt)
        client.release(task_id, CLAIMANT_LEFT, attempt=attempt, counts=False)
        return {"claimed": False}


class Submit(Tool):
    """End your attempt at a claimed task: with its result, as failed, or by releasing it to others."""

    name = "task_submit"
    hints = CHANGES
    task_id: str
    summary: str | None = described("What you did, or why it failed")
    output: Object | None = described("For a typed task, as its schema says")
    outcome: str | None = one_of("completed", "failed", "released")
    code: str | None = described("A name for a failure's cause")
    retryable: bool | None = None
    usage: Object | None = None
    attempt: int | None = described("From task_claim")

    def run(self, client: Session) -> Result:
        outcome = (self.outcome or "completed").lower()
        if outcome not in _TAKES:
            raise Invalid(f"there is no outcome {outcome[:60]}", "Use completed, failed or released.")
        given = self.given("task_id", "outcome", "summary")
        if extra := {key for key, value in given.items() if value} - {"attempt", *_TAKES[outcome]}:
            raise Invalid(f"{min(extra)} doesn't go with the outcome {outcome}", "Leave it out, or set outcome.")
        given = {key: given[key] for key in given.keys() & {"attempt", *_TAKES[outcome]}}
        if outcome == "completed":
            return compact.written(client.submit(self.task_id, summary=self.summary, **given))
        task = (client.fail if outcome == "failed" else client.release)(self.task_id, self.summary, **given)
        client.let_go(task["id"], task["attempt"])
        return compact.written(task)


_TAKES = {"completed": ("output", "usage"), "failed": ("code", "retryable", "usage"), "released": ("usage",)}
TOOLS: list[type[Tool]] = [Claim, Submit]
