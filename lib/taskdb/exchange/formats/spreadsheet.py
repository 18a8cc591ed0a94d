"""CSV: anyone's, by the names in its header, and our own, in which no cell can become a formula."""

import csv
import io
import json
import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any, NamedTuple

from taskdb.base.json_limits import check_depth, too_deep
from taskdb.errors import Invalid
from taskdb.exchange.entry import EMPTY, Entry, as_text, names, sort_out, squeezed
from taskdb.exchange.formats import native
from taskdb.exchange.source import MAX_BYTES, MAX_FILE_DEPTH, Source

# Counting apostrophes too makes the guard reversible for text that already starts with one.
_FORMULA = re.compile(r"'*(?:[\t\r\n]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20])")
_HEADER_WITHIN = 50
# The likeliest first: beside "Task", a column "Name" is a person's.
_TITLES = "title content summary task task_name card_name todo subject name item"
_TITLE_RANKS = {squeezed(word): rank for rank, word in enumerate(_TITLES.split())}
_SEPARATOR = re.compile(r"([,;|\n])")
# The most separated parts that are tried as one title.
_TITLE_PARTS = 10
_REPEAT = re.compile(r" \(\d+\)$")
# The columns of our own export that hold JSON.
_JSON_CELLS = ("notes", "metadata", "acceptance", "links")
_ACCEPTANCE = ("acceptance", "acceptancecriteria")
_FIELDS = names(
    id="id key issue_key task_id card_id uuid",
    content=_TITLES,
    description="description card_description details body",
    status="status state",
    done="done completed complete due_complete",
    priority="priority",
    project="project project_name",
    repo="repo repository",
    tags="tags tag labels label",
    due="due due_date due_at due_on deadline",
    created_at="created created_at created_date created_on date_created",
    updated_at="updated updated_at updated_date modified last_modified",
    started_at="started started_at",
    finished_at="finished finished_at completed_at completed_on closed_at resolved",
    parent="parent parent_id parent_task parent_issue story",
    depends_on="depends_on depends dependencies blocked_by inward_issue_link_blocks",
    notes="notes note comments comment",
)
_IDS = {"issueid", *(spelling for spelling, name in _FIELDS.items() if name == "id")}


class Header(NamedTuple):
    known: int
    line: int
    delimiter: str


def write(tasks: Iterable[dict[str, Any]]) -> Iterator[str]:
    for row in chain([list(native.KEYS)], ([_cell(key, task.get(key)) for key in native.KEYS] for task in tasks)):
        text = io.StringIO()
        # All in quotes, so that a spreadsheet that expects another separator doesn't start a cell mid-text.
        csv.writer(text, quoting=csv.QUOTE_ALL).writerow(row)
        yield text.getvalue()


def _cell(key: str, value: Any) -> str:
    if value in EMPTY:
        return ""
    text = ", ".join(value) if isinstance(value, list) and key not in _JSON_CELLS else as_text(value)
    return f"'{text}" if _FORMULA.match(text) else text


def _unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def find_header(source: Source) -> Header | None:
    """The early line, and the separator, that give the most known column names."""
    best = None
    for number, line in enumerate(islice(source.lines(), _HEADER_WITHIN)):
        for delimiter in ",;\t|":
            cells = next(csv.reader([line[:20_000]], delimiter=delimiter, skipinitialspace=True), [])
            known = {_FIELDS.get(squeezed(cell)) for cell in cells} - {None}
            if known & {"content", "description"} and (best is None or len(known) > best.known):
                best = Header(len(known), number, delimiter)
    return best


def columns_of(source: Source, header: Header) -> set[str]:
    return set(map(squeezed, next(_rows(source, header))[1]))


def read(source: Source) -> Iterator[Entry]:
    header = _header(source)
    columns = next(_rows(source, header))[1]
    is_ours = {"lifecycle", "content", "source"} <= set(map(squeezed, columns))
    titles = set() if is_ours else _titles_with_separators(source, header, columns)
    for where, record in records(source):
        yield _our_entry(where, record) if is_ours else entry_of(where, record, titles)


def records(source: Source, required: Iterable[str] = ()) -> Iterator[tuple[str, dict[str, str]]]:
    """Each row that has any text, by its columns' names."""
    header = _header(source)
    columns = next(_rows(source, header))[1]
    if missing := sorted(set(required) - set(map(squeezed, columns))):
        raise Invalid(f"{source.name} lacks these columns: {', '.join(missing)}", "Read it as any table: --from csv.")
    # A dict keeps their order, and finds a repeated one at once.
    labels: dict[str, None] = {}
    for number, column in enumerate(columns, 1):
        label = column.strip() or f"column {number}"
        labels[f"{label} ({number})" if label in labels else label] = None
    for where, row in _rows(source, header):
        if row == columns or not any(cell.strip() for cell in row):
            continue
        if any(cell.strip() for cell in row[len(columns) :]):
            raise Invalid(
                f"{source.name}, {where}: {len(row)} cells, but the header has {len(columns)}",
                f"Put quotes around text that holds a {header.delimiter!r}.",
            )
        yield where, {label: _unguarded(cell) for label, cell in zip(labels, row, strict=False)}


def _header(source: Source) -> Header:
    if header := find_header(source):
        return header
    raise Invalid(
        f"{source.name} has no header with a column of titles in its first {_HEADER_WITHIN} lines",
        'Name that column "title", "task", "summary" or "content".',
    )


def _titles_with_separators(source: Source, header: Header, columns: list[str]) -> set[str]:
    """Where rows name each other by title, these must not be split."""
    fields = [_FIELDS.get(squeezed(column)) for column in columns]
    if "depends_on" not in fields:
        return set()
    places = [place for place, field in enumerate(fields) if field == "content"]
    cells = (row[place] for _, row in _rows(source, header) for place in places if place < len(row))
    return {_unguarded(cell).strip().casefold() for cell in cells if _SEPARATOR.search(cell)}


def _references(cell: str, titles: set[str]) -> Iterator[str]:
    # Names at the even places, and what separated them at the odd ones.
    parts, start = _SEPARATOR.split(cell), 0
    while start < len(parts):
        longest_first = range(min(len(parts), start + 2 * _TITLE_PARTS - 1), start + 1, -2)
        end = next((end for end in longest_first if "".join(parts[start:end]).strip().casefold() in titles), start + 1)
        if name := "".join(parts[start:end]).strip():
            yield name
        start = end + 1


def _rows(source: Source, header: Header) -> Iterator[tuple[str, list[str]]]:
    csv.field_size_limit(MAX_BYTES)
    ended = False
    of_this_row: list[str] = []

    def lines() -> Iterator[str]:
        nonlocal ended
        for text in islice(source.lines(), header.line, None):
            of_this_row.append(text)
            yield text
        ended = True

    line, width = header.line + 1, 0
    for row in csv.reader(lines(), delimiter=header.delimiter, skipinitialspace=True):
        # The reader asks past the last line for a row only while it is inside quotes.
        if ended or (len(of_this_row) > 1 and not _is_well_quoted(of_this_row, header.delimiter)):
            raise Invalid(f"{source.name}, line {line}: a quote is never closed", "Close it, or double it.")
        if 0 < len(row) < width and row[0].strip("\x1a \t") and not of_this_row[-1].endswith("\n"):
            raise Invalid(
                f"{source.name}, line {line}: the file ends in the middle of a row",
                "Export it again. If the row is whole, end it with a line break.",
            )
        yield f"line {line}", row
        line, width = line + len(of_this_row), width or len(row)
        of_this_row.clear()


def _is_well_quoted(lines: list[str], delimiter: str) -> bool:
    """If not, a stray quote has swallowed the rows up to the next one."""
    text = re.sub(f'" +(?=[{delimiter}\n])', '"', "".join(lines))
    with suppress(csv.Error):
        return bool(list(csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)))
    return False


def _our_entry(where: str, record: dict[str, Any]) -> Entry:
    for label, cell in record.items():
        if squeezed(label) in _JSON_CELLS:
            try:
                record[label] = json.loads(cell)
            except RecursionError:
                raise too_deep(f"{where}: {label}") from None
            except ValueError:
                continue
            check_depth(record[label], f"{where}: {label}", MAX_FILE_DEPTH)
    return native.entry_of(where, record)


def entry_of(where: str, record: dict[str, str], titles: set[str]) -> Entry:
    cells: dict[str, str] = {}
    repeated: dict[str, list[str]] = {"tags": [], "depends_on": [], "notes": []}
    for label in sorted(record, key=lambda label: _TITLE_RANKS.get(squeezed(label), 0)):
        # Some tools repeat a column for each value.
        if (name := _FIELDS.get(squeezed(_REPEAT.sub("", label)), "")) in repeated:
            repeated[name] += filter(None, [record[label].strip()])
        else:
            cells[label] = record[label].strip()
    entry = sort_out(where, cells, _FIELDS)
    fields = entry.fields
    if not any(_FIELDS.get(squeezed(label)) == "content" for label in record):
        fields["content"] = fields.pop("description", None)
    if not (fields.get("content") or fields.get("description")):
        shown = ", ".join(filter(None, record.values()))[:200]
        return Entry(where, is_task=False, repairs=[f"Skipped a row with no title or description: {shown!r}."])
    if done := fields.pop("done", None):
        if len(done) > 5 and any(map(str.isdigit, done)) and "finished_at" not in fields:
            fields |= {"status": fields.get("status", "completed"), "finished_at": done}
        elif "status" in fields:
            entry.keep("done", done)
        else:
            fields["status"] = done
    if any(squeezed(key) == "source" and value.lower() == "inbox" for key, value in entry.metadata.items()):
        fields["source"] = "inbox"
    # It stays in the metadata too, where an import has always put it.
    fields["acceptance"] = next((value for key, value in entry.metadata.items() if squeezed(key) in _ACCEPTANCE), None)
    # Whichever of two id columns comes first, a row may be named by the other.
    other_ids = [value for key, value in entry.metadata.items() if squeezed(key) in _IDS]
    if entry.ref:
        entry.metadata["id"] = entry.ref = whole_number(entry.ref)
    else:
        # With no ids, rows name each other by title.
        entry.ref = as_text(fields.get("content"))
    entry.parent = whole_number(fields.pop("parent", ""))
    entry.alias = next((whole_number(value) for value in other_ids), "")
    entry.depends_on = [whole_number(ref) for ref in _references("\n".join(repeated["depends_on"]), titles)]
    if repeated["tags"]:
        fields["tags"] = "\n".join(repeated["tags"])
    entry.add_notes(repeated["notes"])
    return entry


def whole_number(ref: str) -> str:
    """The id 3, which a data frame may write as 3.0, a spreadsheet as 3.00E+00, and a keyboard in full width."""
    if re.fullmatch(r"\d(?:\.\d{1,15})?[Ee]\+\d\d", ref):
        return as_text(float(ref))
    number = re.fullmatch(r"(\d+)(?:[.,]0+)?", ref)
    return unicodedata.normalize("NFKC", number[1]) if number else ref
