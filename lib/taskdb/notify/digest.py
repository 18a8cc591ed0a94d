"""The digest as one message. What needs the owner comes first, numbered like its buttons."""

from collections.abc import Iterator
from itertools import count
from typing import Any

from taskdb.notify.buttons import Press
from taskdb.notify.messages import LIMIT, Buttons, shortened, units
from taskdb.wording.usage import usage_text
from taskdb.wording.workers import clock_time, trouble_of, worker_name, worker_state

Json = dict[str, Any]

_MOST = {"alerts": 3, "workers": 4, "waiting": 8, "failed": 6, "held_facts": 3, "completed": 12, "running": 4}
# Where the message is too long, these lose entries in this order, each down to so many.
_GIVES_WAY = (
    *(("running", 0), ("completed", 3), ("workers", 2), ("held_facts", 1), ("alerts", 1), ("failed", 3)),
    *(("completed", 0), ("waiting", 3), ("held_facts", 0), ("workers", 0), ("failed", 1), ("waiting", 1)),
    *(("alerts", 0), ("failed", 0)),
)
_NEEDS = {
    "answer": ("Question", "Answer"),
    "approval": ("Approval", "Review"),
    "verdict": ("Verdict", "Review"),
    "release": ("Held follow-up", "Let go"),
}
_BUTTONS_IN_A_ROW = 3


def digest_message(digest: Json, is_heard: bool) -> tuple[str, Buttons]:
    """Where presses are not heard, each item has a link or a command in place of its button."""
    most = dict(_MOST)
    text, buttons = _Message(digest, most, is_heard).whole()
    for name, least in _GIVES_WAY:
        while units(text) > LIMIT and most[name] > least:
            most[name] -= 1
            text, buttons = _Message(digest, most, is_heard).whole()
    return text, buttons


def status_text(digest: Json) -> str:
    workers = [worker for worker in digest["workers"] if worker["state"] != "stopped"] or digest["workers"][:1]
    lines = [_figures(digest), *([] if workers else ["No worker has run in the past day."])]
    lines += [*map(_worker, workers[:4]), *map(_running, digest["running"][:6])]
    if digest["totals"]["waiting"] or digest["totals"]["failed"]:
        lines.append("/digest shows what needs you.")
    return "\n".join(lines)


class _Message:
    def __init__(self, digest: Json, most: dict[str, int], is_heard: bool) -> None:
        self._digest, self._most, self._is_heard = digest, most, is_heard
        self._numbers = count(1)
        self._buttons: list[dict[str, str]] = []

    def whole(self) -> tuple[str, Buttons]:
        text, row = "\n".join(self._lines()), _BUTTONS_IN_A_ROW
        return text, [self._buttons[start : start + row] for start in range(0, len(self._buttons), row)]

    def _lines(self) -> Iterator[str]:
        digest, usage = self._digest, self._digest["usage"]
        yield f"Digest since {clock_time(digest['since'])}"
        yield _figures(digest)
        if spent := usage_text(usage):
            yield f"Spent {spent}" + (f"; attempts with no cost: {usage['unpriced']:,}." if usage["unpriced"] else ".")
        for trouble in digest.get("notify_troubles", ()):
            if trouble["kind"] == "receiving":
                yield f"⚠ Answers don't get through: {shortened(trouble['problem'], 120)}. See `task-db doctor`."
        troubled = [worker for worker in digest["workers"] if trouble_of(worker)][:2]
        yield from (f"⚠ {_worker(worker)}" for worker in troubled)
        for name, title, describe in (
            ("waiting", "Waiting for you", self._waiting),
            ("alerts", "Alerts", lambda alert: f"⚠ {_short(alert['text'], 240)}"),
            ("failed", "Failed", self._failed),
            ("held_facts", "Facts to keep or forget", self._fact),
            ("completed", "Completed", _completed),
            ("running", "Running", _running),
            ("workers", "Workers", _worker),
        ):
            named = troubled if name == "workers" else []
            shown = [item for item in digest[name] if item not in named][: self._most[name]]
            if total := digest["totals"][name] - len(named):
                yield from ("", f"{title} ({total:,})", *map(describe, shown))
            if shown and total > len(shown):
                yield f"… and {total - len(shown):,} more"
        yield from ("", f"All of it: {digest['url'] or '`task-db digest`'}")

    def _waiting(self, item: Json) -> str:
        if item["needs"] == "landing":
            how = "Start its worker again to land it; `task-db digest` has the command."
            return f"• {'Approved' if item['approved'] else 'Ready'}, not landed: {_title(item)}\n   {how}"
        need, verb = _NEEDS[item["needs"]]
        if item["needs"] == "release":
            return self._item(need, item, "retry", {verb: Press("retry", item["id"], item["attempt"] or 0)})
        return self._item(need, item, "show", {verb: Press("open", item["id"])})

    def _failed(self, item: Json) -> str:
        cause = "Expired" if item["status"] == "expired" else _short(item["code"] or "failed", 24).replace("_", " ")
        # An order that has ended is never reopened.
        if item["is_order"]:
            return self._item("Order", item, "order", {})
        return self._item(
            cause.capitalize(), item, "retry", {"Retry": Press("retry", item["id"], item["attempt"] or 0)}
        )

    def _fact(self, fact: Json) -> str:
        presses = {choice.capitalize(): Press("fact", fact["id"], choice=choice) for choice in ("keep", "forget")}
        return self._numbered(_short(fact["text"], 300), presses, f"`task-db retry {fact['id'][:8]}` keeps it")

    def _item(self, label: str, item: Json, command: str, presses: dict[str, Press]) -> str:
        lines = [f"{label}: {_title(item)}"]
        # A phone can't run the command, and it would take the room of what the agent said.
        if words := (item["words"] or "").replace(f" `task-db show {item['id'][:8]} --diff` has the change.", ""):
            lines.append(f"   │ {_short(words, 140)}")
        if item["behind_total"]:
            lines.append(f"   Holds up {item['behind_total']}{'+' * item['behind_capped']} more.")
        return self._numbered("\n".join(lines), presses, item["url"] or f"`task-db {command} {item['id'][:8]}`")

    def _numbered(self, text: str, presses: dict[str, Press], otherwise: str) -> str:
        if not (presses and self._is_heard):
            return f"• {text}\n   {otherwise}"
        number = next(self._numbers)
        self._buttons += [press.button(f"{number}. {verb}") for verb, press in presses.items()]
        return f"{number}. {text}"


def _figures(digest: Json) -> str:
    totals = digest["totals"]
    figures = (
        (totals["waiting"], " waiting for you"),
        (totals["failed"], " failed"),
        (totals["completed"], " completed"),
        (totals["running"], " running"),
        (totals["pending"], "+" * totals["pending_capped"] + " still to do"),
    )
    said = ", ".join(f"{number:,}{words}" for number, words in figures if number) or "Nothing was done or is left"
    needs = [totals[name] for name in ("waiting", "failed", "held_facts", "alerts")]
    return f"{said}." if any([*needs, *map(trouble_of, digest["workers"])]) else f"{said}. Nothing needs you."


def _completed(item: Json) -> str:
    if item["landed"]:
        proof = f"landed on {_short(item['branch'] or '?', 24)}" + ", no checks" * (not item["checks"])
    elif item["checked"]:
        proof = "checked" if item["checks"] else "no checks"
    else:
        proof = "accepted" if item["accepted"] else f"on the word of {item['by'] or 'somebody'}"
    return f"✓ {_title(item)}: {', '.join(filter(None, (proof, usage_text(item['usage'], brief=True))))}"


def _running(item: Json) -> str:
    stage = f", {_short(item['stage'], 40)}" if item["stage"] else ""
    return f"▸ {_title(item)}: {item['by']} since {clock_time(item['at'])}{stage}"


def _worker(worker: Any) -> str:
    spent = usage_text({key: value for key, value in (worker["usage"] or {}).items() if len(str(value)) < 24}, True)
    return f"{_short(worker_name(worker), 70)}{f' ({spent})' if spent else ''}: {_short(worker_state(worker), 160)}"


def _title(item: Json) -> str:
    return f"{'[untrusted] ' * item['untrusted']}{_short(item['content'], 70)} ({item['id'][:8]})"


def _short(text: str, length: int) -> str:
    """On one line, so that stored text can't pass for an item."""
    return shortened(" ".join(text.split()), length)
