"""Whether notifications get through, the sweep and the workers run, and orders are settled."""

from collections.abc import Iterator
from typing import Any

from taskdb.brief.troubles import trouble_text
from taskdb.client import Admin
from taskdb.doctor.finding import Finding
from taskdb.errors import Invalid
from taskdb.notify.config import NotifyConfig
from taskdb.notify.telegram import Telegram
from taskdb.wording.workers import worker_name, worker_state

BACKLOG_SECONDS = 10 * 60
SWEEP_SECONDS = 60 * 60


def notifications(store: Admin, facts: dict[str, Any]) -> Iterator[Finding]:
    config = None
    try:
        if store.settings.get("TELEGRAM_BOT_TOKEN") or store.settings.get("TELEGRAM_CHAT_ID"):
            config = NotifyConfig.load(store.settings)
            store.call("notify_take", {"chat": config.chat, "mute": config.mute, "peek": True})
        yield _telegram(config, facts)
    except Invalid as error:
        yield Finding.from_error("telegram", "warn", error)

    is_quiet = config and config.is_quiet_now()
    troubles = {trouble["kind"]: trouble for trouble in facts["notify_troubles"]}
    if "stalled" in troubles and not is_quiet:
        yield Finding("outbox", "warn", trouble_text(troubles["stalled"]))
    elif "sending" in troubles and (facts["waiting_seconds"] or 0) > BACKLOG_SECONDS:
        yield Finding(
            "outbox",
            "warn",
            f"Changes waiting: {facts['waiting']}, the oldest for {_span(facts['waiting_seconds'])}. "
            "Send them with `task-db notify --once`, or stop queueing with `task-db notify --off`.",
        )
    else:
        yield Finding("outbox", "ok", f"Changes waiting: {facts['waiting']}.")


def stale_inbox(facts: dict[str, Any]) -> Finding:
    if stuck := facts["stale_inbox"]:
        message = f"Inbox tasks in progress beyond TASKS_STALE_HOURS: {stuck}. Run `task-db sweep` to pause them."
        return Finding("stale_inbox", "warn", message)
    return Finding("stale_inbox", "ok", "No inbox task is stuck in progress.")


def sweep(facts: dict[str, Any]) -> Finding:
    since = facts["seconds_since_sweep"]
    last = "has never run" if since is None else f"last ran {_span(since)} ago"
    if since is None or since > SWEEP_SECONDS:
        return Finding("sweep", "warn", f"The sweep {last}. Run `task-db sweep` from cron, or `task-db daemon`.")
    return Finding("sweep", "ok", f"The sweep {last}. Tasks flagged as stale: {facts['flagged']}.")


def workers(facts: dict[str, Any]) -> Finding:
    found = facts.get("workers", [])
    if not (troubled := [worker for worker in found if worker["state"] != "running"]):
        return Finding("workers", "ok", f"Workers running: {len(found)}.")
    named = " ".join(f"{worker_name(worker)}: {worker_state(worker)[:200].rstrip('.')}." for worker in troubled[:3])
    return Finding("workers", "warn", f"Not working: {len(troubled)} of {len(found)}. {named} See `task-db digest`.")


def orders(facts: dict[str, Any]) -> Iterator[Finding]:
    if facts["ledger_is_balanced"]:
        yield Finding("ledger", "ok", "The balances match the transfers.")
    else:
        fix = "Someone has written to its tables by hand. Set them right from tasks.ledger_transfers."
        yield Finding("ledger", "fail", f"A balance or an open hold differs from the transfers. {fix}")
    if unsigned := facts["unsigned_receipts"]:
        fix = "Run the owner's `task-db sweep` where the key is; if it is lost, `task-db receipt-key --rotate`."
        yield Finding("receipts", "warn", f"Receipts unsigned for over ten minutes: {unsigned}. {fix}")
    else:
        yield Finding("receipts", "ok", "No receipt has been left unsigned.")


def _telegram(config: NotifyConfig | None, facts: dict[str, Any]) -> Finding:
    reply = Telegram(config).check() if config else None
    problems = [trouble_text(found) for found in facts["notify_troubles"] if found["kind"] in ("sending", "receiving")]
    if reply and reply.kind not in ("ok", "slow_down") and reply.problem not in " ".join(problems):
        problems.append(f"The check failed: {reply.problem}. {reply.fix}")
    if problems:
        return Finding("telegram", "warn", " ".join(problems))
    if facts["refused"]:
        message = f"Messages set aside: {facts['refused']}. {facts['refusal']}. `task-db events` has the changes."
        return Finding("telegram", "warn", f"{message} The sweep clears this after a week.")
    if config is None and facts["subscribed"]:
        return Finding("telegram", "ok", "Set up elsewhere, and no notifier has reported a failure.")
    if config and config.owner is None:
        return Finding("telegram", "ok", "The token works. Set TELEGRAM_OWNER_ID to answer from this chat too.")
    return Finding("telegram", "ok", "The token works, and the bot knows the chat." if config else "Not set up here.")


def _span(seconds: float) -> str:
    return f"{seconds / 3600:.0f} h" if seconds >= 7200 else f"{seconds / 60:.0f} min"
