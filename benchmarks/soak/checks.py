"""Holding the store to the agents' journals, and to its own rules."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from soak.agent import LEASE_SECONDS
from taskdb import Invalid
from taskdb.receipts import verify_receipt
from tests.support.invariants import broken_rules

Query = Callable[[str], Sequence[Any]]
_CLAIM = "format('%s took %s %s', session, task_id, number)"
_MARKS = f"""
    SELECT content FROM tasks_internal.all_tasks()
    UNION ALL SELECT text FROM tasks.task_notes
    UNION ALL SELECT payload ->> 'text' FROM tasks.task_messages
    UNION ALL SELECT unnest(ARRAY[question, answer]) FROM tasks.task_questions
    UNION ALL SELECT unnest(ARRAY[{_CLAIM}, summary, CASE status WHEN 'released' THEN reason END])
        FROM tasks.task_attempts
    UNION ALL SELECT format('%s %s %s', task_id, attempt, decision) FROM tasks.task_reviews
    UNION ALL SELECT reason FROM tasks.ledger_transfers WHERE kind = 'grant'
    UNION ALL SELECT reason FROM tasks.task_events JOIN tasks_internal.all_tasks() t ON t.id = task_id
        WHERE t.kind = 'story' AND (to_status = 'cancelled' OR task_events.kind = 'confirmed')
            AND reason <> 'all its slices are cancelled'"""
_CLAIMS = f"""
    SELECT session, {_CLAIM}, claimed_at, least(ended_at, claimed_at + interval '{LEASE_SECONDS}s')
    FROM tasks.task_attempts"""


def violations(sql: Query, acknowledged: set[str], claims_answered: Mapping[str, list[float]]) -> dict[str, list[str]]:
    """Each broken rule, with what breaks it."""
    stored = Counter(mark for (mark,) in sql(_MARKS) if mark)
    found = {
        "an acknowledged write is missing": sorted(acknowledged - stored.keys()),
        "a write is stored twice": [mark for mark, count in stored.items() if count > 1],
        "a claim was forgotten": _forgotten_claims(sql, acknowledged, claims_answered),
        "a receipt doesn't verify": _bad_receipts(sql),
    }
    found |= broken_rules(sql)
    return {rule: examples for rule, examples in found.items() if examples}


def _forgotten_claims(sql: Query, acknowledged: set[str], claims_answered: Mapping[str, list[float]]) -> list[str]:
    """Attempts that a session never heard of, although they were live when a claim of its was answered."""
    return [
        mark
        for session, mark, claimed_at, live_until in sql(_CLAIMS)
        if mark not in acknowledged
        and any(claimed_at.timestamp() < at < live_until.timestamp() for at in claims_answered.get(session, ()))
    ]


def _bad_receipts(sql: Query) -> list[str]:
    keys = [key for (key,) in sql("SELECT public_key FROM tasks.receipt_keys")]
    bad = []
    for (receipt,) in sql("SELECT tasks_internal.receipt_json(r) FROM tasks.receipts r"):
        try:
            verify_receipt(receipt, keys)
        except Invalid as error:
            bad.append(error.message)
    return bad
