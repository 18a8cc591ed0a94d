"""What the console's buttons do. The store decides who may, and whether the form is about the task as it now is."""

from urllib.parse import urlencode

from fastapi import APIRouter, Request, Response

from taskdb.errors import Invalid
from taskdb.types import Written
from taskdb.web.console.decisions import Done, deciding
from taskdb.web.console.forms import Form
from taskdb.web.console.once import idempotency_key
from taskdb.web.console.outcomes import story_news
from taskdb.web.site import client_of

router = APIRouter(prefix="/tasks/{task_id}")

_VERDICTS = {"accept": "Accepted.", "retry": "Sent back.", "reject": "Rejected."}


@router.post("/verdict")
def verdict(request: Request, task_id: str, form: Form) -> Response:
    def decide() -> Done:
        if (choice := form.get("choice", "")) not in _VERDICTS:
            raise Invalid("no verdict was chosen", "Press one of the buttons.")
        task = client_of(request).verdict(
            task_id, choice == "accept", form.get("reason"), retry=choice == "retry", attempt=_number(form, "attempt")
        )
        return Done(" ".join([_VERDICTS[choice], *task["warnings"]]), f"/tasks/{task['id']}")

    return deciding(request, form, decide)


@router.post("/answer")
def answer(request: Request, task_id: str, form: Form) -> Response:
    def decide() -> Done:
        option, words = _number(form, "option"), form.get("answer")
        said, comment = (None, words) if option else (words, None)
        asked = client_of(request).answer(
            task_id, said, option=option, comment=comment, question=_number(form, "question")
        )
        outcome = f"Answered: {asked['options'][option - 1]}" if option else "Answered."
        if asked["kind"] == "approval" and option:
            outcome = "Approved. Its worker lands it." if option == 1 else "Sent back."
        return Done(outcome, f"/tasks/{asked['task_id']}")

    return deciding(request, form, decide)


@router.post("/note")
def note(request: Request, task_id: str, form: Form) -> Response:
    def add() -> Done:
        key = idempotency_key(request, form)
        added = client_of(request).note(task_id, form.get("text", ""), idempotency_key=key)
        return Done("Noted.", f"/tasks/{added['task_id']}")

    return deciding(request, form, add)


@router.post("/cancel")
def cancel(request: Request, task_id: str, form: Form) -> Response:
    def decide() -> Done:
        return _cancelled(client_of(request).cancel(task_id, form.get("reason"), revision=form.get("revision")))

    return deciding(request, form, decide)


@router.post("/retry")
def retry(request: Request, task_id: str, form: Form) -> Response:
    """A failed or held task's card has one note for both of its choices: to go on, or to `drop` the task."""

    def decide() -> Done:
        client, words, revision = client_of(request), form.get("note"), form.get("revision")
        if form.get("choice") != "drop":
            task = client.retry(task_id, words, revision=revision)
            return Done(" ".join(["Queued.", *task["warnings"]]), f"/tasks/{task['id']}")
        return _cancelled(client.cancel(task_id, words, revision=revision))

    return deciding(request, form, decide)


def _cancelled(task: Written) -> Done:
    counts = {"also": task["also_cancelled_total"], "unblocked": len(task["unblocked"]), "stuck": task["stuck_total"]}
    query = urlencode({name: count for name, count in counts.items() if count})
    labels = {"also": "Also cancelled", "stuck": "Stuck behind it"}
    effects = [f"{label}: {counts[name]:,}." for name, label in labels.items() if counts[name]]
    words = " ".join(["Cancelled.", *effects, *story_news(task), *task["warnings"]])
    return Done(words, f"/tasks/{task['id']}" + (query and f"?{query}"))


def _number(form: dict[str, str], name: str) -> int | None:
    return int(form[name][:10]) if form.get(name, "").isdecimal() else None
