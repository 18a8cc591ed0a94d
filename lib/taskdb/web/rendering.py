"""The console's templates. All that they print is escaped."""

import json
import re
import secrets
from datetime import UTC, datetime
from hashlib import sha256

from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context
from starlette.requests import Request
from starlette.responses import HTMLResponse

from taskdb.base.terminal_text import defused, lines
from taskdb.brief import PRIORITY_NAMES
from taskdb.brief.troubles import trouble_advice, trouble_headline
from taskdb.trouble_types import NotifyTrouble
from taskdb.web.console.outcomes import address_of, outcome_for
from taskdb.web.console.times import time_in, with_times_in, zone_of
from taskdb.web.links import linked
from taskdb.wording.facts import every_words, field_facts, judgment_words, link_words, wait_mark
from taskdb.wording.outcomes import decision_words
from taskdb.wording.proof import proof_text
from taskdb.wording.retention import removed_text
from taskdb.wording.stories import attention_advice, attention_mark
from taskdb.wording.terms_text import check_text, conditions, review_line, unchecked_criteria
from taskdb.wording.usage import usage_text
from taskdb.wording.workers import clock_time, trouble_of, worker_name, worker_state

_UNITS = (("d", 86400), ("h", 3600), ("min", 60))
_COLOURS = re.compile(r"\x1b\[[0-9;]*[mK]")


def ago(moment: str) -> str:
    seconds = (datetime.now(UTC) - datetime.fromisoformat(moment)).total_seconds()
    for unit, size in _UNITS:
        if abs(seconds) >= size:
            span = f"{int(abs(seconds) // size)} {unit}"
            return f"{span} ago" if seconds > 0 else f"in {span}"
    return "just now"


def plain(text: str) -> str:
    """Without a terminal's colours, and with nothing that could hide or reorder a part of it."""
    return "\n".join(lines(_COLOURS.sub("", text)))


def _printed(value: object) -> object:
    """The same for every text that a template prints. A field's value must come back as it was, so it has `| e`."""
    return defused(_COLOURS.sub("", value)) if type(value) is str else value


def form_key(request: Request) -> str:
    """Only a page that was served with this cookie knows it."""
    return sha256(f"form {request.state.token}".encode()).hexdigest()[:32]


_templates = Environment(
    loader=PackageLoader("taskdb.web"),
    finalize=_printed,
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters |= {
    "ago": ago,
    "trouble_headline": trouble_headline,
    "trouble_advice": trouble_advice,
    "plain": plain,
    "counted": lambda number, noun: f"{number:,} {noun}{'s' * (number != 1)}",
    "clock_time": clock_time,
    "trouble_of": trouble_of,
    "worker_name": worker_name,
    "worker_state": worker_state,
    "proof_text": proof_text,
    "removed_text": removed_text,
    "usage_text": usage_text,
    "every_words": every_words,
    "link_words": link_words,
    "judgment_words": judgment_words,
    "unchecked": unchecked_criteria,
    "wait_mark": pass_context(lambda page, task: wait_mark(with_times_in(task, page.get("zone")))),
    "attention_mark": attention_mark,
    "attention_advice": attention_advice,
    "facts": pass_context(lambda page, task: list(field_facts(with_times_in(task, page.get("zone"))))),
    "local_time": pass_context(lambda page, moment: time_in(moment, page.get("zone"))),
    "linked": lambda text: linked(defused(_COLOURS.sub("", text))),
    "decision_words": decision_words,
    "priority": PRIORITY_NAMES.__getitem__,
    "pretty": lambda value: json.dumps(value, ensure_ascii=False, indent=2),
    "conditions": conditions,
    "check_text": check_text,
    "review_line": review_line,
    "words": lambda name: name.replace("_", " "),
}


def troubles_banner(request: Request, troubles: list[NotifyTrouble]) -> str:
    return _templates.get_template("troubles.html").render(troubles=troubles, zone=zone_of(request))


def page(request: Request, name: str, status: int = 200, **values: object) -> HTMLResponse:
    agent = getattr(request.state, "agent", None)
    shared = {"me": agent and agent["name"], "form_key": agent and form_key(request), "path": request.scope["path"]}
    shared |= {"here": address_of(request), "outcome": agent and outcome_for(request), "zone": zone_of(request)}
    shared["troubles"] = getattr(request.state, "troubles", [])
    text = _templates.get_template(f"{name}.html").render(
        {"query": "", "once": secrets.token_hex(16), **shared, **values}
    )
    return HTMLResponse(text.encode(errors="replace"), status)
