"""Our errors as responses: JSON for programs, and a page for people."""

import json

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from taskdb.base.json_limits import too_deep
from taskdb.db.failures import NoAnswer
from taskdb.errors import Invalid, NotFound, TaskDBError
from taskdb.web.rendering import page
from taskdb.web.return_address import sign_in_address
from taskdb.web.site import Unauthorized

_STATUSES = {"invalid": 400, "forbidden": 403, "not_found": 404, "conflict": 409, "lease_lost": 409, "too_large": 413}
_SEE_THE_SCHEMA = "/v1/openapi.json describes each route."


def json_response(result: object, status: int = 200) -> Response:
    # ASCII, because a message may repeat half of a character that a caller sent.
    return Response(json.dumps(result, separators=(",", ":")), status, media_type="application/json")


def is_for_programs(request: Request) -> bool:
    return str(request.scope["path"]).split("/")[1:2] in (["v1"], ["mcp"], ["openapi.json"])


def error_response(request: Request, error: Exception) -> Response:
    status, headers = None, {}
    if isinstance(error, RequestValidationError):
        error = _first_problem(error)
    elif isinstance(error, HTTPException) and isinstance(error.__cause__, RecursionError):
        error = too_deep("the body")
    elif isinstance(error, HTTPException):
        status, headers = error.status_code, dict(error.headers or {})
        error = (NotFound if status == 404 else Invalid)(str(error.detail).lower(), _SEE_THE_SCHEMA)
    if not isinstance(error, TaskDBError):
        status, error = 500, TaskDBError("unexpected error", "The server's log has the cause. Please report it.")
    if isinstance(error, Unauthorized):
        if not is_for_programs(request):
            return RedirectResponse(sign_in_address(request), 303)
        status, headers = 401, {"WWW-Authenticate": "Bearer"}
    status = status or _STATUSES.get(error.code, 503)
    # A form is never sent again unasked: its change may have been made.
    retries = status == 503 and request.method == "GET"
    # The hint for a call without an answer is about a change, and reading a page makes none.
    hint = "" if isinstance(error, NoAnswer) else error.hint
    response = (
        json_response(error.as_json(), status)
        if is_for_programs(request)
        else page(request, "error", status, error=error, retries=retries, hint=hint)
    )
    response.headers.update(headers)
    return response


def _first_problem(error: RequestValidationError) -> Invalid:
    first = error.errors()[0]
    if first["type"] == "json_invalid" or (first["loc"] == ("body",) and first["type"] != "missing"):
        return Invalid("the body is not a JSON object", "Send one, with `Content-Type: application/json`.")
    # A union's branches are named in the path too.
    steps = [
        str(step)[:60] for step in first["loc"][1:] if step not in ("str", "int", "float") and "[" not in str(step)
    ]
    problem = "unknown key" if first["type"] == "extra_forbidden" else first["msg"]
    return Invalid(f"{'.'.join(steps) or first['loc'][0]}: {problem}", _SEE_THE_SCHEMA)
