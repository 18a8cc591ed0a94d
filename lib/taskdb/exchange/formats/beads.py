"""The JSON Lines of `bd export`."""

from collections.abc import Iterator

from taskdb.exchange.dates import instant_of
from taskdb.exchange.entry import Entry, as_text, names, sort_out, squeezed
from taskdb.exchange.source import Source

_FIELDS = names(
    id="id",
    content="title",
    description="description body",
    status="status state",
    priority="priority",
    tags="labels",
    due="due_at",
    not_before="defer_until",
    created_at="created_at",
    updated_at="updated_at",
    started_at="started_at",
    finished_at="closed_at deleted_at",
    notes="notes",
    comments="comments",
    links="dependencies",
    derived="_type dependency_count dependent_count comment_count content_hash",
)
_LINK_TYPES = {
    "related": "relates",
    "relatesto": "relates",
    "discoveredfrom": "discovered-from",
    "duplicates": "duplicates",
}


def read(source: Source) -> Iterator[Entry]:
    for where, record in source.records():
        if (kind := as_text(record.get("_type") or "issue")).lower() != "issue":
            what = as_text(record.get("value"))[:200]
            yield Entry(where, is_task=False, repairs=[f"Skipped a {kind[:40]}, which is not a task: {what!r}."])
            continue
        entry = sort_out(where, record, _FIELDS)
        fields = entry.fields
        entry.metadata["id"] = entry.ref
        # Two projects may each have a bd-1.
        entry.key = entry.ref and f"{entry.ref} {instant_of(fields.get('created_at'))}"
        fields["acceptance"] = entry.metadata.get("acceptance_criteria")
        # Its 0 is the most urgent, as P0 is.
        if (priority := str(fields.get("priority")).removesuffix(".0")).isdigit():
            fields["priority"] = f"P{priority}"
        if str(entry.metadata.get("issue_type")).lower() == "epic":
            fields["kind"] = "story"
        entry.add_notes(fields.pop("notes", []))
        entry.add_notes(fields.pop("comments", []))
        links = fields.pop("links", [])
        for link in links if isinstance(links, list) else [links]:
            _add_link(entry, link)
        yield entry


def _add_link(entry: Entry, link: object) -> None:
    given = {squeezed(key): value for key, value in link.items()} if isinstance(link, dict) else {"id": link}
    other = as_text(given.get("dependsonid") or given.get("id")).strip()
    kind = as_text(given.get("type") or given.get("dependencytype") or "blocks")
    if squeezed(kind) == "blocks":
        entry.depends_on.append(other)
    elif squeezed(kind) == "parentchild" and not entry.parent:
        entry.parent = other
    else:
        entry.metadata.setdefault("dependencies", []).append({"type": kind, "id": other})
        if link_type := _LINK_TYPES.get(squeezed(kind)):
            entry.links.append((link_type, other))
