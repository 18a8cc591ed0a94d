"""Answering a decision's form: in words for a card that stays on its page, or else with the page to go to."""

from collections.abc import Callable
from typing import NamedTuple

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from taskdb.errors import Conflict, NotFound, TaskDBError, Unavailable
from taskdb.web.errors import json_response


class Done(NamedTuple):
    words: str
    address: str


def deciding(request: Request, form: dict[str, str], decide: Callable[[], Done]) -> Response:
    is_in_place = request.headers.get("accept") == "application/json"
    try:
        done = decide()
    except TaskDBError as error:
        if not is_in_place:
            if isinstance(error, Conflict):
                raise Conflict(f"nothing was done: {error.message}", error.hint) from error
            raise
        if isinstance(error, Conflict | NotFound):
            return json_response({"words": f"Out of date, so nothing was done: {error.message}."}, 409)
        verdict = "It may not have gone through" if isinstance(error, Unavailable) else "Not sent"
        return json_response({"words": f"{verdict}: {error.message}. {error.hint}"}, 422)
    if is_in_place:
        return json_response({"words": done.words})
    return RedirectResponse("/" if form.get("from") == "/" else done.address, 303)
