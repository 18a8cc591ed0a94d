"""What the console's buttons do. The store decides who may."""

from urllib.parse import urlencode

from fastapi import APIRouter, Request, Response
from starlette.responses import RedirectResponse

from taskdb.errors import Invalid
from taskdb.web.console.forms import Form
from taskdb.web.site import client_of

router = APIRouter(prefix="/tasks/{task_id}")


@router.post("/verdict")
def verdict(request: Request, task_id: str, form: Form) -> Response:
    if (choice := form.get("choice")) not in ("accept", "retry", "reject"):
        raise Invalid("no verdict was chosen", "Press one of the buttons.")
    task = client_of(request).verdict(
        task_id, choice == "accept", form.get("reason"), retry=choice == "retry", attempt=_number(form, "attempt")
    )
    return _back(form, task["id"])


@router.post("/answer")
def answer(request: Request, task_id: str, form: Form) -> Response:
    asked = client_of(request).answer(
        task_id, form.get("answer"), option=_number(form, "option"), question=_number(form, "question")
    )
    return _back(form, asked["task_id"])


@router.post("/note")
def note(request: Request, task_id: str, form: Form) -> Response:
    return _back(form, client_of(request).note(task_id, form.get("text", ""))["task_id"])


@router.post("/cancel")
def cancel(request: Request, task_id: str, form: Form) -> Response:
    task = client_of(request).cancel(task_id, form.get("reason"))
    counts = {"also": task["also_cancelled_total"], "unblocked": len(task["unblocked"]), "stuck": task["stuck_total"]}
    if query := urlencode({name: count for name, count in counts.items() if count}):
        return RedirectResponse(f"/tasks/{task['id']}?{query}", 303)
    return _back(form, task["id"])


@router.post("/retry")
def retry(request: Request, task_id: str, form: Form) -> Response:
    return _back(form, client_of(request).retry(task_id, form.get("note"))["id"])


def _number(form: dict[str, str], name: str) -> int | None:
    return int(form[name][:10]) if form.get(name, "").isdecimal() else None


def _back(form: dict[str, str], task_id: str) -> Response:
    return RedirectResponse("/" if form.get("from") == "/" else f"/tasks/{task_id}", 303)
