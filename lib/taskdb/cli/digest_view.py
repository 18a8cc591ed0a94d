"""The digest as one page. What needs the owner comes first, and each section says how much it leaves out.

Stored text follows an id or stands behind a bar, so none of it can pass for a command of ours.
"""

from __future__ import annotations

import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from taskdb.base.terminal_text import clip, one_line
from taskdb.brief.troubles import trouble_advice, trouble_headline
from taskdb.cli import fact_views
from taskdb.cli.output import count, paint
from taskdb.cli.quoting import INDENT, quote
from taskdb.cli.table import Cell, screen_width, table
from taskdb.wording.usage import usage_text
from taskdb.wording.workers import clock_time, trouble_of, worker_name, worker_state

if TYPE_CHECKING:
    from taskdb.owner_types import CompletedItem, Digest, DigestItem, FailedItem, HeldFact, StuckItem, WaitingItem

_MOST = {"alerts": 3, "waiting": 8, "held_facts": 5, "failed": 6, "completed": 25, "running": 8, "workers": 4}
_NEEDS = {
    "answer": "asks",
    "approval": "needs approval",
    "verdict": "in review",
    "landing": "ready to land",
    "release": "held follow-up",
}


def digest_page(digest: Digest, everything: bool = False) -> Iterator[str]:
    most = dict.fromkeys(_MOST) if everything else _MOST
    totals = digest["totals"]

    def section(title: str, total: int, shown: int, body: Iterator[str]) -> Iterator[str]:
        if total:
            yield from ("", paint(f"{title} ({total:,})", "bold"), *body)
        if total > shown:
            yield paint(f"… and {total - shown:,} more. --all shows every one.", "dim")

    alerts, workers = digest["alerts"][: most["alerts"]], digest["workers"][: most["workers"]]
    waiting, failed = digest["waiting"][: most["waiting"]], digest["failed"][: most["failed"]]
    completed, running = digest["completed"][: most["completed"]], digest["running"][: most["running"]]
    facts = digest["held_facts"][: most["held_facts"]]
    shown = digest | {"alerts": alerts, "workers": workers, "running": running}

    yield from _summary(digest)
    for trouble in digest["notify_troubles"]:
        yield from ("", paint(trouble_headline(trouble), "red"), *quote(trouble_advice(trouble), 12))
    yield from section("Alerts", totals["alerts"], len(alerts), _alerts(shown))
    yield from section("Waiting for you", totals["waiting"], len(waiting), _waiting(waiting, digest["profile"]))
    yield from section("Failed", totals["failed"], len(failed), (line for item in failed for line in _failure(item)))
    if failed:
        yield paint("Add --note TEXT to steer a retry. `task-db cancel ID` gives a task up.", "dim")
    yield from section("Facts to let go or forget", totals["held_facts"], len(facts), _held_facts(facts))
    yield from section("Completed", totals["completed"], len(completed), _completed(completed))
    yield from section("Running", totals["running"], len(running), _running(shown))
    yield from section("Workers", totals["workers"], len(workers), _workers(shown))


def _summary(digest: Digest) -> Iterator[str]:
    totals, usage = digest["totals"], digest["usage"]
    whose = "" if digest["profile"] == "owner" else f", as {digest['profile']} sees it"
    yield paint(f"Digest since {clock_time(digest['since'])}{whose}", "bold")
    checked = f" ({totals['checked']:,} checked)" if totals["checked"] else ""
    figures = (
        (totals["waiting"], " waiting for you"),
        (totals["failed"], " failed"),
        (totals["held_facts"], f" held fact{'s' * (totals['held_facts'] != 1)}"),
        (totals["completed"], f" completed{checked}"),
        (totals["running"], " running"),
        (totals["pending"], "+" * totals["pending_capped"] + " still to do"),
    )
    yield (
        ", ".join(f"{number:,}{words}" for number, words in figures if number) or "Nothing was done or is left"
    ) + "."
    if spent := usage_text(usage):
        unknown = f"; {usage['unpriced']:,} reported no cost" if usage["unpriced"] else ""
        yield f"Spent {spent} in {count(usage['attempts'], 'attempt')}{unknown}."
    elif usage["unpriced"]:
        yield f"The cost of {count(usage['unpriced'], 'attempt')} is unknown: none was reported."
    if troubles := Counter(filter(None, map(trouble_of, digest["workers"]))):
        yield paint(
            ", ".join(f"{count(n, 'worker')} {trouble}" for trouble, n in troubles.items()) + "; see below.", "red"
        )
    elif not (
        totals["waiting"] or totals["failed"] or totals["held_facts"] or totals["alerts"] or digest["notify_troubles"]
    ):
        yield "Nothing needs you."


def _alerts(digest: Digest) -> Iterator[str]:
    for alert in digest["alerts"]:
        yield _fitted(f"{clock_time(alert['at'])}  from the worker of {alert['profile']} on {alert['host'] or '?'}")
        yield from quote(alert["text"], 4)


def _waiting(items: Sequence[WaitingItem], reader: str) -> Iterator[str]:
    for item, following in zip(items, [*items[1:], None], strict=True):
        need = "approved, not landed" if item["needs"] == "landing" and item["approved"] else _NEEDS[item["needs"]]
        yield from table((), [[(item["id"][:8], "dim"), (need, "yellow"), _title(item)]])
        yield from quote(item["words"], 4)
        if item["options"]:
            options = (f"{number}. {clip(one_line(text), 40)}" for number, text in enumerate(item["options"], 1))
            yield from quote("   ".join(options), 4)
        yield from _facts(_behind(item))
        if item["needs"] == "approval":
            yield _command(f"{'AGENT_NAME=owner ' * (reader == 'owner')}task-db show {item['id'][:8]} --diff")
        if not item["command"]:
            yield from _facts("The next run of its worker lands it")
        # One run of a worker lands all that is ready.
        elif not (following and following["command"] == item["command"]):
            yield _command(item["command"])


def _held_facts(facts: Sequence[HeldFact]) -> Iterator[str]:
    for fact in facts:
        yield from (*fact_views.entry(fact), _command(fact["command"]), _command(fact["forget_command"]))


def _failure(item: FailedItem) -> Iterator[str]:
    cause = "expired" if item["status"] == "expired" else clip(item["code"] or "failed", 24).replace("_", " ")
    yield from table((), [[(item["id"][:8], "dim"), (cause, "red"), _title(item)]])
    yield from quote(item["words"], 3)
    yield from _facts(
        clock_time(item["at"]),
        count(item["usage"]["attempts"], "attempt") if item["usage"]["attempts"] > 1 else None,
        usage_text(item["usage"], brief=True),
        item["branch"] and f"branch {item['branch']}",
        _behind(item),
    )
    yield _command(item["command"] or "")


def _completed(items: Sequence[CompletedItem]) -> Iterator[str]:
    """Those on somebody's word come first, since they are the ones to look at."""
    rows: list[list[Cell]] = [
        [(item["id"][:8], "dim"), _proof(item), usage_text(item["usage"], brief=True), _title(item)]
        for item in sorted(items, key=lambda item: (item["checked"], item["at"]))
    ]
    yield from table((), rows)


def _proof(item: CompletedItem) -> Cell:
    if item["checked"]:
        place = f"{clip(item['branch'] or '?', 24)} {(item['commit'] or '')[:8]}"
        if not item["checks"]:
            return f"landed on {place}, no checks" if item["landed"] else f"no checks, on {place}", "yellow"
        return f"landed on {place}" if item["landed"] else f"checked, on {place}", "green"
    if item["accepted"]:
        return "accepted by a verdict", None
    return f"on the word of {item['by'] or 'somebody'}", "yellow"


def _running(digest: Digest) -> Iterator[str]:
    rows: list[list[Cell]] = [
        [
            (item["id"][:8], "dim"),
            f"{item['by']}, since {clock_time(item['at'])}",
            (clip(item["stage"] or item["words"] or "stale" * item["stale"], 30), "cyan"),
            _title(item),
        ]
        for item in digest["running"]
    ]
    yield from table((), rows)


def _workers(digest: Digest) -> Iterator[str]:
    for worker in digest["workers"]:
        facts = (worker_name(worker), f"with {', '.join(worker['agents'])}" if worker["agents"] else None)
        spent = usage_text({key: value for key, value in (worker["usage"] or {}).items() if len(str(value)) < 24})
        yield _fitted(f"{worker['id'][:8]}  " + ", ".join(filter(None, (*facts, spent))))
        state = worker_state(worker)
        yield from quote(state[0].upper() + state[1:], 3)


def _title(item: DigestItem) -> str:
    return "[untrusted] " * item["untrusted"] + item["content"]


def _behind(item: StuckItem) -> str | None:
    if not item["behind"]:
        return None
    named, total = item["behind"][:3], item["behind_total"]
    more = f" and {total - len(named)}{'+' * item['behind_capped']} more" if total > len(named) else ""
    return f"holds up {', '.join(other[:8] for other in named)}{more}"


def _facts(*facts: str | None) -> Iterator[str]:
    if any(facts):
        yield paint(_fitted(INDENT + " · ".join(filter(None, facts))), "dim")


def _command(command: str) -> str:
    """Whole, so that it can be pasted. A check of several lines is spelled with the shell's escapes."""
    if not command.isprintable():
        try:
            command = " ".join(_escaped(word) for word in shlex.split(command))
        except ValueError:
            command = one_line(command)
    return INDENT + paint(command, "cyan")


def _escaped(word: str) -> str:
    if word.isprintable():
        return shlex.quote(word)
    spelled = (c if c.isprintable() and c not in "\\'" else "".join(f"\\x{b:02x}" for b in c.encode()) for c in word)
    return f"$'{''.join(spelled)}'"


def _fitted(line: str) -> str:
    return clip(one_line(line), screen_width())
