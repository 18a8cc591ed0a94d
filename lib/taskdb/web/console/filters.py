"""The filters of the pages that list tasks. The chosen repository follows the reader from page to page."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

from fastapi import Request, Response
from fastapi.responses import RedirectResponse

from taskdb.owner_types import Repository
from taskdb.web.console.figures import figures_of
from taskdb.web.rendering import page
from taskdb.web.site import site_of
from taskdb.wording.repos import repo_label

_COOKIE = "taskdb_repo"
_AS_TYPED = ("project", "repo", "assignee", "created_by", "team", "type", "kind")


@dataclass(frozen=True)
class Filters:
    # What the address says, without empty values and without the place in the list.
    given: dict[str, str]

    @property
    def of_tasks(self) -> dict[str, Any]:
        """As the client's methods take them."""
        tags = {"tags": self.given["tag"].replace(",", " ").split()} if "tag" in self.given else {}
        return {name: self.given[name] for name in _AS_TYPED if name in self.given} | tags

    @property
    def blocked(self) -> bool | None:
        return True if self.given.get("blocked", "0") not in ("0", "false", "no") else None

    def address(self, path: str, **changes: object) -> str:
        query = urlencode({name: value for name, value in (self.given | changes).items() if value is not None})
        return f"{path}?{query}" if query else path


def filtered_page(request: Request, name: str, values: Callable[[Filters], dict[str, Any]]) -> Response:
    """The repository is always in the address, so that a link, a live update and a second tab each show their own."""
    given = {key: value.strip() for key, value in request.query_params.items() if value.strip() and key != "after"}
    is_visit = "text/html" in request.headers.get("accept", "")
    names_repo = "repo" in request.query_params
    if is_visit and not names_repo and (remembered := request.cookies.get(_COOKIE)):
        return RedirectResponse(
            f"{request.scope['path']}?{request.url.include_query_params(repo=remembered).query}", 303
        )
    filters = Filters(given)
    choices = _repo_choices(figures_of(request).repositories(request), given.get("repo"))
    response = page(request, name, filters=filters, repo_choices=choices, **values(filters))
    if is_visit and "repo" in given:
        response.set_cookie(_COOKIE, given["repo"], httponly=True, secure=site_of(request).is_secure)
    elif is_visit and names_repo:
        response.delete_cookie(_COOKIE)
    return response


def _repo_choices(known: list[Repository], chosen: str | None) -> list[tuple[str, str, bool]]:
    """Each one's value, its label, and whether it is the chosen one."""
    namesakes = Counter((each["repo"] or "").lower() for each in known)
    labels: dict[str, str] = {}
    for each in known:
        if (name := each["repo"]) and (value := each["filter"]):
            labels[value] = repo_label(each)
            if labels[value] == name and namesakes[name.lower()] > 1:
                # A name alone selects every repository of that name, and a veiled path shows only its digest.
                labels[value] += f" ({value[2:8]})" if each["repo_path"] else " (all of that name)"
    if chosen and chosen.lower() not in map(str.lower, labels):
        labels[chosen] = chosen
    return [(value, label, value.lower() == (chosen or "").lower()) for value, label in labels.items()]
