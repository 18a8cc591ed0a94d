"""The facts that agents are told, by repository."""

from collections import defaultdict
from urllib.parse import urlencode

from fastapi import APIRouter, Request, Response

from taskdb.errors import Conflict, Forbidden, Invalid, NotFound, TaskDBError, TooLarge
from taskdb.web.console.forms import Form
from taskdb.web.console.outcomes import Line, go_back, go_to
from taskdb.web.rendering import page
from taskdb.web.site import client_of
from taskdb.wording.repos import repo_label

router = APIRouter(prefix="/facts")


@router.get("")
def facts(request: Request, repo: str = "", after: str | None = None) -> Response:
    return _page(request, repo.strip(), after)


@router.post("")
def remember(request: Request, form: Form) -> Response:
    text, repo = form.get("text", ""), form.get("repo", "").strip()
    try:
        fact = client_of(request).remember(text, repo or None)
    except (Invalid, TooLarge, Forbidden) as problem:
        return _page(request, "", None, problem, {"text": text, "repo": repo})
    words = "It was already remembered." if fact["existed"] else "Remembered."
    return go_to(request, "/facts", [Line(words, fact["text"])])


@router.post("/{fact_id}")
def forget_or_let_go(request: Request, fact_id: str, form: Form) -> Response:
    client = client_of(request)
    try:
        if form.get("action") == "forget":
            line = Line("Forgotten.", client.forget(fact_id)["text"])
        else:
            client.retry_many([fact_id])
            line = Line("Let go: agents are now told it.")
    except NotFound:
        line = Line("That fact has been forgotten meanwhile.", is_refusal=True)
    except (Conflict, Forbidden) as error:
        line = Line(f"Not changed: {error.message}. {error.hint}", is_refusal=True)
    return go_back(request, form, [line])


def _page(
    request: Request,
    repo: str,
    after: str | None,
    problem: TaskDBError | None = None,
    typed: dict[str, str] | None = None,
) -> Response:
    client = client_of(request)
    found, defaults = client.facts(repo or None, limit=100, after=after), client.call("task_defaults")
    # By short name: the owner's facts don't show their path, and belong beside the agents' own.
    by_repo = defaultdict(list)
    for fact in found["items"]:
        by_repo[(fact["repo"] or "").lower()].append({**fact, "place": repo_label(fact)})
    shown = {"by_repo": by_repo, "repo": repo, "repos": defaults["repos"], "problem": problem, "found": found}
    shown["typed"] = typed or {"text": "", "repo": repo or defaults["repo"] or ""}
    shown["following"] = found["next"] and urlencode({"repo": repo, "after": found["next"]})
    return page(request, "facts", 400 if problem else 200, **shown)
