"""A Trello board, exported as JSON. A card has no status, so its list's name stands in."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from taskdb.errors import Invalid
from taskdb.exchange.entry import Entry, as_text, folded, skipped, squeezed
from taskdb.exchange.source import Source

Record = dict[str, Any]
_DONE = "done|completed?|finished|shipped|released|deployed|closed|published"
# The first that fits a list's name counts, so those that qualify a word such as "done" stand above the word itself.
_LISTS = (
    ("cancelled", r"cancell?ed|dropped|rejected|abandoned|won.?t (do|fix)|not doing|trash"),
    ("paused", r"definition of \w+"),
    ("pending", rf"(not|never) (yet )?({_DONE}|started|blocked|in.progress)|to (be|get) \w+"),
    ("in_progress", rf"(almost|nearly|half|partly|partially|mostly|being|getting)\W+({_DONE})"),
    ("completed", _DONE),
    ("paused", r"on hold|blocked|waiting|someday|maybe|ice ?box|parked|parking lot|paused|deferred|ideas?|resources"),
    ("in_progress", r"doing|in.progress|wip|started|working|ongoing|review|reviewing|testing|qa"),
)


def is_board(record: Record) -> bool:
    return {"cards", "lists"} <= set(map(squeezed, record))


def read(source: Source) -> Iterator[Entry]:
    document = source.json()
    if not (isinstance(document, dict) and is_board(document)):
        raise Invalid(f'{source.name} has no "cards" and "lists"', "Export the board from Trello as JSON.")
    board = _one(document)
    lists = {as_text(column.get("id")): column for column in _all(board.get("lists"))}
    labels = {as_text(label.get("id")): label for label in _all(board.get("labels"))}
    members = {as_text(member.get("id")): member.get("username") for member in _all(board.get("members"))}
    checklists, comments = defaultdict[str, list[Record]](list), defaultdict[str, list[Record]](list)
    for checklist in sorted(_all(board.get("checklists")), key=_position):
        checklists[as_text(checklist.get("idcard"))].append(checklist)
    # Trello lists the newest first.
    for action in reversed(_all(board.get("actions"))):
        if squeezed(as_text(action.get("type"))) == "commentcard":
            data, author = _one(action.get("data")), _one(action.get("membercreator")).get("username")
            comment = {"text": data.get("text"), "author": author, "created_at": action.get("date")}
            comments[as_text(_one(data.get("card")).get("id"))].append(comment)
    cards = [(lists.get(as_text(card.get("idlist")), {}), card) for card in _all(board.get("cards"))]
    for rank, (column, card) in enumerate(sorted(cards, key=lambda pair: (_position(pair[0]), _position(pair[1])))):
        ref, where = as_text(card.get("id")), f"card {as_text(card.get('idshort')) or rank + 1}"
        role = "template" if card.get("istemplate") else as_text(card.get("cardrole"))
        if role in ("template", "separator", "board", "mirror"):
            yield skipped(where, f"it is a {role} card: {as_text(card.get('name'))[:80]!r}")
            continue
        entry = Entry(where, key=ref or None, key_is_global=True, rank=rank)
        entry.fields = {"content": card.get("name"), "description": card.get("desc"), "due": card.get("due") or None}
        entry.fields["updated_at"] = card.get("datelastactivity") or None
        given = _all(card.get("labels")) or [labels[key] for key in _ids(card.get("idlabels")) if key in labels]
        entry.fields["tags"] = [label.get("name") or label.get("color") for label in given]
        kept = {"id": ref, "list": column.get("name"), "url": card.get("shorturl"), "start": card.get("start")}
        kept["members"] = [members.get(member, member) for member in _ids(card.get("idmembers"))]
        kept["custom_fields"] = card.get("customfielditems")
        entry.metadata = {name: value for name, value in kept.items() if value}
        _take_status(entry, card, column, bool(board.get("closed")))
        _take_checklists(entry, checklists[ref])
        files = (f"- {as_text(file.get('name'))}: {as_text(file.get('url'))}" for file in _all(card.get("attachments")))
        entry.describe("Attachments", "\n".join(files))
        entry.add_notes(comments[ref])
        yield entry


def _take_status(entry: Entry, card: Record, column: Record, board_is_closed: bool) -> None:
    name = as_text(column.get("name"))
    status = next((status for status, words in _LISTS if re.search(rf"\b({words})\b", folded(name))), "pending")
    if card.get("duecomplete"):
        status = "completed"
    elif status != "completed" and (card.get("closed") or column.get("closed")):
        status = "cancelled"
        entry.repairs.append(f"{'It' if card.get('closed') else 'Its list'} was archived, so it is cancelled.")
    elif status == "paused":
        entry.hold(f"it was in the list {name[:80]!r}")
    elif board_is_closed:
        entry.hold("its board is closed")
    entry.fields["status"] = status


def _take_checklists(entry: Entry, checklists: list[Record]) -> None:
    items = [item for checklist in checklists for item in sorted(_all(checklist.get("checkitems")), key=_position)]
    done, to_do = [], []
    for item in items:
        if as_text(item.get("state")).lower() == "complete":
            done.append(f"- {as_text(item.get('name'))}")
        else:
            to_do.append(item.get("name"))
    entry.fields["acceptance"] = to_do or None
    entry.describe("Already done", "\n".join(done))


def _one(value: object) -> Record:
    return {squeezed(key): item for key, item in value.items()} if isinstance(value, dict) else {}


def _all(value: object) -> list[Record]:
    return [_one(item) for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _ids(value: object) -> list[str]:
    return list(map(as_text, value)) if isinstance(value, list) else []


def _position(record: Record) -> float:
    try:
        return float(as_text(record.get("pos")))
    except ValueError:
        return 0
