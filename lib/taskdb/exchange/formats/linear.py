"""Linear's CSV export. Teams name their own statuses, so the times say what happened to an issue."""

from collections.abc import Iterator

from taskdb.exchange.dates import instant_of
from taskdb.exchange.entry import Entry, as_list, as_text, squeezed
from taskdb.exchange.formats import spreadsheet
from taskdb.exchange.source import Source
from taskdb.exchange.values import ENDED, meaning_of

COLUMNS = {"id", "title", "status", "completed", "canceled"}
_OWN_COLUMNS = ("status", "completed", "uuid")
_LINKS = {"relatedto": "relates", "duplicateof": "duplicates"}
_NOT_ACCEPTED = ("triage", "icebox")


def read(source: Source) -> Iterator[Entry]:
    for where, record in spreadsheet.records(source, ("id", "title", "status")):
        row = {squeezed(label): cell.strip() for label, cell in record.items()}
        # The spreadsheet reader knows the other columns.
        rest = {label: cell for label, cell in record.items() if squeezed(label) not in _OWN_COLUMNS}
        entry = spreadsheet.entry_of(where, rest, set())
        if entry.is_task:
            entry.formerly = ("csv", entry.ref, as_text(entry.fields.get("content")))
            if uuid := row.get("uuid"):
                entry.key, entry.key_is_global = uuid.lower(), True
                entry.metadata["uuid"] = entry.alias = uuid
            _take_status(entry, row)
            entry.links = [(kind, ref) for column, kind in _LINKS.items() for ref in as_list(row.get(column))]
            # Medium and low are one priority here, so the order keeps them apart.
            if row.get("priority", "").lower() == "medium":
                entry.rank = instant_of(row.get("created"))
        yield entry


def _take_status(entry: Entry, row: dict[str, str]) -> None:
    word, fields = row.get("status", ""), entry.fields
    meaning = meaning_of(word)
    if word:
        entry.keep("status", word)
    if row.get("canceled") or row.get("completed"):
        fields["status"] = "cancelled" if row.get("canceled") else "completed"
        fields["finished_at"] = row.get("canceled") or row["completed"]
    # A team's "Resolved" or "Rejected" may be a stage of started work, which has neither time yet.
    elif meaning in ENDED and not row.get("started"):
        fields["status"] = meaning
    elif row.get("archived"):
        fields |= {"status": "cancelled", "finished_at": row["archived"]}
        entry.repairs.append("It was archived unfinished, so it is cancelled.")
    elif meaning == "paused" or squeezed(word) in _NOT_ACCEPTED:
        entry.hold(f"its status was {word[:40]!r}")
    elif squeezed(word) not in ("todo", "backlog") and row.get("started"):
        fields["status"] = "in_progress"
    else:
        fields["status"] = meaning or "pending"
