"""GitHub issues from `gh issue list --json`, with whichever fields were asked for, or from `gh api`."""

from collections.abc import Iterator
from typing import Any

from taskdb.errors import Invalid
from taskdb.exchange.entry import Entry, as_list, as_text, names, skipped, sort_out, squeezed
from taskdb.exchange.source import Source

_FIELDS = names(
    content="title",
    description="body",
    tags="labels",
    created_at="createdAt",
    updated_at="updatedAt",
    finished_at="closedAt",
    comments="comments",
    blocked_by="blockedBy",
    parent="parent",
    derived="blocking subIssues subIssuesSummary reactionGroups",
)
UNTRUSTED = (
    "Anyone may have written it, so it is untrusted, and a worker takes it only with --include-untrusted. "
    "A first import with --trust makes ordinary tasks."
)
_NOT_DONE = ("notplanned", "duplicate")


def is_issue(record: dict[str, Any]) -> bool:
    issue = _plain(record)
    is_of_github = "/issues/" in as_text(issue.get("url")) or as_text(issue.get("id")).startswith("I_")
    has_only_its_fields = issue.keys() <= {"title", "body", "state", "statereason", "labels", "assignees", "milestone"}
    return "title" in issue and (
        is_of_github
        or ("number" in issue and (len(issue) == 2 or bool(issue.keys() & {"state", "body", "labels", "closed"})))
        or (has_only_its_fields and issue.get("state") in ("OPEN", "CLOSED"))
    )


def read(source: Source, trust: bool = False) -> Iterator[Entry]:
    # An issue may be named only by the other end of a link, before or after it.
    present: set[str] = set()
    blockers: dict[str, list[str]] = {}
    parents: dict[str, str] = {}
    has_urls = False
    for _, record in source.records():
        issue = _plain(record)
        has_urls |= "url" in issue
        present.add(ref := _ref(issue, has_urls))
        for other in _linked(issue.get("blocking")):
            blockers.setdefault(_ref(other, has_urls), []).append(ref)
        parents |= {_ref(other, has_urls): ref for other in _linked(issue.get("subissues"))}
    for where, record in source.records():
        issue = _plain(record)
        ref = _ref(issue, has_urls)
        if "title" not in issue:
            raise Invalid(f"{source.name}, {where}: it has no title", "Add title to the fields after --json.")
        if issue.get("pullrequest") or "/pull/" in as_text(issue.get("url")):
            yield skipped(where, "it is a pull request", ref)
            continue
        entry = sort_out(f"issue {as_text(issue['number'])}" if "number" in issue else where, record, _FIELDS)
        entry.ref, fields = ref, entry.fields
        if has_urls:
            entry.key, entry.key_is_global = ref, True
        fields["status"] = _status(issue)
        if not trust:
            fields["source"] = "inbox"
        if "tags" in fields:
            fields["tags"] = as_list(fields["tags"])
        _add_comments(entry, fields.pop("comments", None))
        parent = _linked(fields.pop("parent", None))
        entry.parent = _ref(parent[0], has_urls) if parent else parents.get(ref, "")
        entry.depends_on = blockers.get(ref, []).copy() if ref else []
        for other in _linked(fields.pop("blocked_by", None)):
            if (name := _ref(other, has_urls)) in present:
                entry.depends_on.append(name)
            elif _status(other) == "pending":
                entry.hold(f"it is blocked by {name[:200]}, which is not in the file")
        yield entry


def _plain(record: dict[str, Any]) -> dict[str, Any]:
    issue = {squeezed(key): value for key, value in record.items()}
    # The REST API's `url` is its own address for the issue.
    return issue | {"url": issue["htmlurl"]} if "htmlurl" in issue else issue


def _ref(issue: dict[str, Any], by_url: bool) -> str:
    return as_text((by_url and issue.get("url")) or issue.get("number")).strip().lower()


def _linked(value: object) -> list[dict[str, Any]]:
    """One issue, a list of them, or a list under "nodes"."""
    found = value.get("nodes", [value]) if isinstance(value, dict) else value
    return [_plain(other) for other in found if other and isinstance(other, dict)] if isinstance(found, list) else []


def _status(issue: dict[str, Any]) -> str:
    state, reason = squeezed(as_text(issue.get("state"))), squeezed(as_text(issue.get("statereason")))
    seems_closed = issue.get("closed", issue.get("closedat") or reason in ("completed", *_NOT_DONE))
    if state == "closed" or (not state and seems_closed and reason != "reopened"):
        return "cancelled" if reason in _NOT_DONE else "completed"
    return "pending" if state in ("", "open") else state


def _add_comments(entry: Entry, comments: object) -> None:
    for comment in _linked(comments):
        author = comment.get("author")
        note = {"text": comment.get("body"), "author": author.get("login") if isinstance(author, dict) else author}
        # A maintainer hid it, perhaps as spam.
        if comment.get("isminimized"):
            entry.metadata.setdefault("hidden_comments", []).append(note)
        elif note["text"]:
            entry.add_notes(note | {"created_at": comment.get("createdat")})
