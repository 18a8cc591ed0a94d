"""An order's terms and reviews as sentences, for terminals and for prompts."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from taskdb.brief import local_time

if TYPE_CHECKING:
    from taskdb.types import Criterion, Review, Terms

_CHECKS = {
    "contains": "the summary contains {}",
    "contains_any": "the summary contains one of {}",
    "min_length": "the summary has at least {} characters",
    "max_length": "the summary has at most {} characters",
    "has_url": "the summary has an https link to {}",
    "json_keys": "the output has the keys {}",
}


def conditions(terms: Terms) -> list[str]:
    found = (
        terms["price"] and f"price {terms['price']:,}",
        terms["bond"] and f"bond {terms['bond']:,}",
        terms["bids"] and "by bids",
        terms["deadline"] and f"deadline {local_time(terms['deadline'])}",
        terms["reviewer"] and f"reviewer {terms['reviewer']}",
        terms["require_output"] and "output required",
        terms["reassignable"] and "reassignable",
        not terms["allow_redelegate"] and "no re-delegation",
        terms["public"] and "public",
        terms["delegated_from"] and f"part of {terms['delegated_from'][:8]}",
    )
    return [condition for condition in found if isinstance(condition, str)]


def criteria_lines(criteria: list[Criterion], review: Review | None = None) -> Iterator[str]:
    results = {check["id"]: "[passed] " if check["ok"] else "[FAILED] " for check in review["checks"]} if review else {}
    results |= dict.fromkeys(unchecked_criteria(criteria) if review else (), "[unchecked] ")
    for criterion in criteria:
        line = f"{criterion['id']}. {results.get(criterion['id'], '')}{criterion['text']}"
        yield f"{line} (checked: {check_text(criterion['check'])})" if criterion["check"] else line


def unchecked_criteria(criteria: list[Criterion]) -> list[int]:
    """From the terms, because an early receipt doesn't list them."""
    return [criterion["id"] for criterion in criteria if not criterion["check"]]


def check_text(check: Mapping[str, Any]) -> str:
    argument = next((json.dumps(check[key], ensure_ascii=False) for key in check if key != "type"), "any site")
    return _CHECKS[check["type"]].format(argument)


def review_line(review: Review) -> str:
    failed = [str(check["id"]) for check in review["checks"] if not check["ok"]]
    unchecked = review.get("unchecked")
    evidence = (
        "reported a failure"
        if review["reported_failure"]
        else f"failed the check of criterion {', '.join(failed)}"
        if failed
        else "passed every check"
        if review["checks"]
        else "was submitted"
    )
    facts = (
        f"Attempt {review['attempt']} by {review['worker']} {evidence}",
        unchecked
        and not review["reported_failure"]
        and (f"criterion {', '.join(map(str, unchecked))} is unchecked" if review["checks"] else "it is unchecked"),
        review["opinion"] and f"a model says {review['opinion']['verdict']}",
        review["bond"] and f"bond {review['bond']}",
        f"{review['decision']} by {review['decided_by']}" if review["decision"] else "it awaits a verdict",
        review["decides_at"] and f"the sweep decides from {local_time(review['decides_at'])}",
    )
    return "; ".join(fact for fact in facts if isinstance(fact, str)) + (
        f": {review['reason']}" if review["reason"] else "."
    )
