"""Going back to the page that a form came from, and saying there, once, what the form did."""

import re
import secrets
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from typing import NamedTuple
from urllib.parse import parse_qsl, quote, urlencode

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from taskdb.types import Written

_MOST_UNREAD = 200
# A browser takes "//host" and "/\host" for another site.
_OWN_PATH = re.compile(r"/(?!/)[\w./%-]*", re.ASCII)


class Line(NamedTuple):
    words: str
    title: str | None = None
    task_id: str | None = None
    is_refusal: bool = False


# By sign-in and a random key. Only the key is in the address, so no link can put words on a page.
_unread: OrderedDict[tuple[str, str], Sequence[Line]] = OrderedDict()


def go_back(request: Request, form: Mapping[str, str], lines: Sequence[Line]) -> Response:
    return go_to(request, way_back(form), lines)


def way_back(form: Mapping[str, str]) -> str:
    address = form.get("back") or form.get("from", "/")
    return address if _OWN_PATH.fullmatch(address.partition("?")[0]) else "/"


def go_to(request: Request, address: str, lines: Sequence[Line]) -> Response:
    key = secrets.token_hex(6)
    _unread[request.state.token, key] = lines
    if len(_unread) > _MOST_UNREAD:
        _unread.popitem(last=False)
    path, _, query = address.partition("?")
    return RedirectResponse(f"{path}?{urlencode([*parse_qsl(query), ('outcome', key)])}", 303)


def outcome_for(request: Request) -> Sequence[Line]:
    return _unread.pop((request.state.token, request.query_params.get("outcome", "")), ())


def address_of(request: Request) -> str:
    """The page's own path and query, for a form to come back to."""
    query = urlencode([pair for pair in request.query_params.multi_items() if pair[0] != "outcome"])
    return quote(request.scope["path"]) + (query and f"?{query}")


def story_news(task: Written) -> list[str]:
    """Giving up on a story's last slice completes the story, and starts whatever waited for that."""
    story = task.get("story")
    return ["That completes its story."] if story and story["status"] == "completed" else []
