"""The first page: what needs the reader, and what was done and spent.

Loading it is no reading, or a tab that is left open would use up the night. Only its "Mark as read" button is.
"""

from collections import defaultdict
from typing import Annotated, Final

from fastapi import APIRouter, Query, Request, Response

from taskdb.client.since import since_arg
from taskdb.errors import Invalid
from taskdb.owner_types import WaitingItem
from taskdb.web.console.cards import digest_cards, shown_cards
from taskdb.web.console.decisions import Done, deciding
from taskdb.web.console.forms import Form
from taskdb.web.console.times import zone_of
from taskdb.web.rendering import page
from taskdb.web.site import client_of

router = APIRouter()

_LISTS: Final = ("waiting", "failed", "held_facts", "completed", "running", "workers", "alerts")
_PAGE = 25
_LARGEST_PAGE = 10_000


@router.get("/")
def digest(request: Request, since: str = "", limit: Annotated[int, Query(ge=1)] = _PAGE) -> Response:
    client, since, problem = client_of(request), since.strip(), None
    size = min(limit, _LARGEST_PAGE)
    try:
        found = client.digest(since_arg(since or None, zone_of(request)).get("since"), limit=size, all=limit > size)
    except Invalid as error:
        found, problem = client.digest(limit=size, all=limit > size), error
    to_land: dict[str | None, list[WaitingItem]] = defaultdict(list)
    for item in found["waiting"]:
        if item["needs"] == "landing":
            to_land[item["command"]].append(item)
    totals = found["totals"]
    return page(
        request,
        "digest",
        400 if problem else 200,
        digest=found,
        cards=list(digest_cards(client, found, shown_cards(request))),
        needed=totals["waiting"] + totals["failed"] + totals["held_facts"] - sum(map(len, to_land.values())),
        to_land=to_land,
        left_out={name: totals[name] - len(found[name]) for name in _LISTS},
        more="/?" + request.url.include_query_params(limit=2 * limit).query,
        since=since,
        problem=problem,
    )


@router.post("/digest/read")
def mark_read(request: Request, form: Form) -> Response:
    def read() -> Done:
        client_of(request).digest(limit=1, mark_read=True)
        return Done("Read. This digest stays for an hour, and the next one begins now.", "/")

    return deciding(request, form, read)


@router.post("/digest/facts/{fact_id}")
def decide_fact(request: Request, fact_id: str, form: Form) -> Response:
    def decide() -> Done:
        if form.get("choice") == "forget":
            client_of(request).forget(fact_id)
            return Done("Forgotten.", "/")
        if form.get("choice") != "release":
            raise Invalid("nothing was chosen", "Press one of the buttons.")
        client_of(request).retry_many([fact_id])
        return Done("Let go. Agents are told it from now on.", "/")

    return deciding(request, form, decide)
