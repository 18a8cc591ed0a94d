"""The routes that are one call of `Client`, whose signature gives their arguments and results."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any

from fastapi import APIRouter, Body, Query, Request, Response
from pydantic import BaseModel

from taskdb.client import Client
from taskdb.web.errors import json_response
from taskdb.web.shapes import body_model, query_model, result_shape
from taskdb.web.site import client_of

# A path's parameters are the method's first ones, in order.
ROUTES: dict[str, dict[str, Callable[..., Any]]] = {
    "Tasks": {
        "POST /tasks": Client.add,
        "GET /tasks": Client.list,
        "PATCH /tasks": Client.update_many,
        "GET /tasks/{id}": Client.show,
        "PATCH /tasks/{id}": Client.update,
        "POST /tasks/{id}/start": Client.start,
        "POST /tasks/{id}/done": Client.done,
        "POST /tasks/{id}/cancel": Client.cancel,
        "POST /tasks/{id}/retry": Client.retry,
        "POST /retries": Client.retry_many,
        "POST /tasks/{id}/switch": Client.switch,
        "POST /tasks/{id}/notes": Client.note,
        "POST /tasks/{id}/dependencies": Client.add_dependency,
        "DELETE /tasks/{id}/dependencies/{on}": Client.remove_dependency,
        "GET /tasks/{id}/graph": Client.graph,
        "POST /plans": Client.plan,
        "GET /tasks/{id}/events": Client.events,
        "GET /ready": Client.ready,
        "GET /board": Client.board,
        "GET /search": Client.search,
        "GET /activity": Client.activity,
        "GET /workload": Client.workload,
        "GET /repos": Client.repos,
    },
    "Sessions": {
        "GET /whoami": Client.whoami,
        "GET /brief": Client.brief,
        "GET /pending": Client.pending,
        "POST /restore": Client.restore,
        "POST /save-end": Client.save_end,
        "POST /prune": Client.prune,
        "POST /inbox": Client.receive,
    },
    "Facts": {"POST /facts": Client.remember, "GET /facts": Client.facts, "DELETE /facts/{id}": Client.forget},
    "Sharing": {"POST /shares": Client.share, "GET /shares": Client.shares},
    "Queue": {
        "POST /tasks/{id}/heartbeat": Client.heartbeat,
        "POST /tasks/{id}/submit": Client.submit,
        "POST /tasks/{id}/fail": Client.fail,
        "POST /tasks/{id}/release": Client.release,
        "POST /tasks/{id}/continue": Client.continue_task,
        "GET /tasks/{id}/attempts": Client.attempts,
        "GET /tasks/{id}/background": Client.background,
        "GET /tasks/{id}/diff": Client.diff,
        "GET /tasks/{id}/messages": Client.messages,
        "POST /tasks/{id}/messages": Client.add_messages,
        "GET /tasks/{id}/artifacts": Client.artifacts,
        "GET /tasks/{id}/schema": Client.schema_of,
        "POST /heartbeats": Client.heartbeat_many,
        "POST /submissions": Client.submit_many,
        "GET /schemas": Client.schemas,
        "POST /schemas": Client.add_schema,
        "GET /schemas/{name}": Client.schema,
    },
    "Orders": {
        "POST /tasks/{id}/decline": Client.decline,
        "POST /tasks/{id}/verdict": Client.verdict,
        "POST /tasks/{id}/opinion": Client.give_opinion,
        "POST /tasks/{id}/suspend": Client.suspend,
        "POST /tasks/{id}/resume": Client.resume,
        "POST /tasks/{id}/bids": Client.bid,
        "GET /tasks/{id}/projection": Client.projection,
        "GET /ledger/balance": Client.balance,
        "GET /ledger/transfers": Client.transfers,
    },
    "Owner": {
        "GET /digest": Client.digest,
        "GET /workers": Client.workers,
        "GET /questions": Client.questions,
        "GET /tasks/{id}/questions": Client.questions,
        "POST /tasks/{id}/answer": Client.answer,
        "POST /redactions": Client.redact,
    },
    "Model runs": {"GET /runs": Client.runs, "GET /runs/{id}": Client.show_run},
}


def arguments_of(given: BaseModel | None) -> dict[str, Any]:
    return given.model_dump(exclude_unset=True) if given else {}


def documented(method: Callable[..., Any], tag: str) -> dict[str, Any]:
    """The keywords that describe a route by its method."""
    return {
        "tags": [tag],
        "summary": method.__name__.replace("_", " ").capitalize(),
        "description": inspect.getdoc(method),
        "response_model": result_shape(method),
    }


def build_router() -> APIRouter:
    router = APIRouter()
    for tag, routes in ROUTES.items():
        for route, method in routes.items():
            verb, path = route.split()
            router.add_api_route(path, _endpoint(verb, path, method), methods=[verb], **documented(method, tag))
    return router


def _endpoint(verb: str, path: str, method: Callable[..., Any]) -> Callable[..., Response]:
    in_path = [part.strip("{}") for part in path.split("/") if part.startswith("{")]
    taken = list(inspect.signature(method).parameters)[1 : 1 + len(in_path)]

    def endpoint(request: Request, given: BaseModel | None = None, **named: str) -> Response:
        result = method(client_of(request), *(named[name] for name in in_path), **arguments_of(given))
        is_new = isinstance(result, dict) and result.get("existed") is False
        return json_response(vars(result) if hasattr(result, "__dict__") else result, 201 if is_new else 200)

    def parameter(name: str, annotation: object, default: object = inspect.Parameter.empty) -> inspect.Parameter:
        return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, annotation=annotation, default=default)

    parameters = [parameter("request", Request), *(parameter(name, str) for name in in_path)]
    model = (query_model if verb in ("GET", "DELETE") else body_model)(method, taken)
    if verb in ("GET", "DELETE"):
        parameters += [parameter("given", Annotated[model, Query()])] if model.model_fields else []
    elif any(field.is_required() for field in model.model_fields.values()):
        parameters.append(parameter("given", Annotated[model, Body()]))
    else:
        parameters.append(parameter("given", Annotated[model, Body()], None))
    endpoint.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    endpoint.__name__ = method.__name__
    return endpoint
