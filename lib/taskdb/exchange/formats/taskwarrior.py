"""The output of `task export`."""

from collections.abc import Iterator

from taskdb.exchange.entry import Entry, as_list, names, sort_out
from taskdb.exchange.source import Source

_FIELDS = names(
    id="uuid",
    content="description",
    status="status",
    priority="priority",
    project="project",
    tags="tags",
    due="due",
    not_before="wait",
    created_at="entry",
    updated_at="modified",
    started_at="start",
    finished_at="end",
    notes="annotations",
    depends_on="depends",
    derived="id urgency",
)


def read(source: Source) -> Iterator[Entry]:
    for where, record in source.records():
        entry = sort_out(where, record, _FIELDS)
        fields = entry.fields
        if entry.ref:
            entry.key = entry.metadata["uuid"] = entry.ref.lower()
            entry.key_is_global = True
        if "started_at" in fields and str(fields.get("status", "pending")).strip().lower() == "pending":
            fields["status"] = "in_progress"
        entry.depends_on = as_list(fields.pop("depends_on", None))
        entry.add_notes(fields.pop("notes", []))
        yield entry
