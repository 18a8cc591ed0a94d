"""The routes of orders that aren't one plain call: what may be public, and choosing a bid."""

from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Any

from fastapi import APIRouter, Body, Request, Response

from taskdb.client import Client
from taskdb.errors import NotFound
from taskdb.web.api import documented
from taskdb.web.errors import json_response
from taskdb.web.site import Unauthorized, client_of, site_of

router = APIRouter()

_TOKEN_IS_OPTIONAL: dict[str, Any] = {"security": [{"token": []}, {}]}


def _own_or_public(request: Request, own: Callable[[Client], object], function: str, **args: object) -> Response:
    """Without a token, a private order answers as a missing one does."""
    refusal: Exception = Unauthorized()
    if request.state.agent:
        try:
            return json_response(own(client_of(request)))
        except NotFound as error:
            refusal = error
    with suppress(NotFound):
        return json_response(site_of(request).admin.call(function, args))
    raise refusal


@router.get("/tasks/{id}/order", tags=["Orders"], openapi_extra=_TOKEN_IS_OPTIONAL, response_model=dict[str, Any])
def order(request: Request, id: str) -> Response:
    """Show an order with its bids and reviews. Whoever can't see a public one gets its terms, by its whole id."""
    return _own_or_public(request, lambda client: client.order(id), "public_order", id=id)


@router.get("/tasks/{id}/receipt", openapi_extra=_TOKEN_IS_OPTIONAL, **documented(Client.receipt, "Orders"))
def receipt(request: Request, id: str, chain: bool = False) -> Response:
    return _own_or_public(request, lambda client: client.receipt(id, chain=chain), "public_receipt", id=id, chain=chain)


@router.get("/receipt-keys", openapi_extra=_TOKEN_IS_OPTIONAL, **documented(Client.receipt_keys, "Orders"))
def receipt_keys(request: Request) -> Response:
    return json_response(site_of(request).admin.call("receipt_key_list")["items"])


@router.post("/tasks/{id}/bids/{bid}/choose", **documented(Client.choose, "Orders"))
def choose(
    request: Request,
    id: str,
    bid: str,
    reason: str = "",
    reason_in_body: Annotated[str, Body(alias="reason", embed=True)] = "",
) -> Response:
    return json_response(client_of(request).choose(id, bid, reason or reason_in_body))
