"""Backlog.md: a Markdown file with YAML front matter for each task."""

import re
from collections.abc import Iterator
from pathlib import Path

import yaml

from taskdb.base.json_limits import too_deep
from taskdb.base.textfile import check_size
from taskdb.errors import Invalid
from taskdb.exchange.entry import Entry, as_list, as_text, names, sort_out
from taskdb.exchange.formats.backlog_board import read_status, resolve_ids
from taskdb.exchange.source import MAX_BYTES, MAX_FILE_DEPTH, Source, read_pieces

# Every value stays text, so the id 1.10 is not the number 1.1. The C parser keeps up with a large folder.
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_FOLDERS = ("tasks", "completed", "drafts", "archive/tasks")
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)\n---[ \t]*(?:\n|\Z)", re.DOTALL)
_MARKER = re.compile(r"^<!-- *[A-Z_:]+:(BEGIN|END) *-->[ \t]*$")
_COMMENT = re.compile(r"((?:^\w+: .*\n)*)^---[ \t]*\n((?s:.*?))\n---[ \t]*$", re.MULTILINE)
_STATUSES = re.compile(r"^statuses:.*(?:\n(?:[- \t\]#].*)?$)*", re.MULTILINE)
_CRITERION = re.compile(r"^[-*] +(?:\[[ xX]\] *)?(?:#\d+ +)?", re.MULTILINE)
_FIELDS = names(
    id="id",
    content="title",
    status="status",
    priority="priority",
    tags="labels",
    due="due_date due",
    created_at="created_date",
    updated_at="updated_date",
    parent="parent_task_id parent",
    depends_on="dependencies",
)


def read(source: Source) -> Iterator[Entry]:
    entry = _entry(source.name, "".join(source.lines()))
    read_status(entry, Path(source.name).parent.name, [])
    yield entry


def read_folder(path: str, encoding: str | None) -> Iterator[Entry]:
    """The folder of task files, the `backlog` folder above it, or the project above that."""
    root = next((inner for name in ("backlog", ".backlog") if (inner := Path(path, name)).is_dir()), Path(path))
    folders = {name: root / name for name in _FOLDERS if (root / name).is_dir()}
    home = root.resolve() if folders else root.resolve().parent
    files = [(name, file) for name, each in (folders or {root.resolve().name: root}).items() for file in _files(each)]
    check_size(path, sum(file.stat().st_size for _, file in files), MAX_BYTES)
    columns = _columns(home, encoding)
    board: list[Entry] = []
    archive: list[Entry] = []
    for folder, file in files:
        where = str(file.relative_to(root))
        entry = _entry(where, "".join(read_pieces(str(file), where, encoding)))
        if entry.is_task:
            read_status(entry, folder, columns)
            (archive if folder == "archive/tasks" else board).append(entry)
        else:
            yield entry
    if not board and not archive:
        raise Invalid(f"{path} has no Backlog.md tasks", "Name the project's backlog folder, or a single file.")
    # The `tasks` folder alone may depend on what has moved to the one beside it.
    resolve_ids(board, archive, [file.name.partition(" ")[0] for file in _files(home / "completed") if not folders])
    yield from (*board, *archive)


def _files(folder: Path) -> list[Path]:
    # macOS leaves a "._" twin beside each file on other systems' disks.
    return [file for file in sorted(folder.glob("[!.]*.[mM][dD]"), key=_by_number) if file.is_file()]


def _columns(home: Path, encoding: str | None) -> list[str]:
    """Only that setting is parsed, because Backlog.md takes other lines that YAML does not."""
    for file in (home / "config.yml", home / "config.yaml", home.parent / "backlog.config.yml"):
        if file.is_file() and (found := _STATUSES.search("".join(read_pieces(str(file), file.name, encoding)))):
            try:
                _check_is_plain(file.name, found[0])
                return as_list(yaml.load(found[0], _LOADER)["statuses"])
            except yaml.YAMLError:
                raise Invalid(f"{file}: statuses is not a list", 'Write it as ["To Do", "Done"].') from None
    return []


def _by_number(file: Path) -> list[int]:
    return [*map(int, re.findall(r"\d+", file.name.partition(" ")[0])), -1, *map(ord, file.name)]


def _entry(where: str, text: str) -> Entry:
    if not (front := _FRONT_MATTER.match(text)):
        return Entry(where, is_task=False, repairs=["Skipped, because it has no front matter."])
    # People write `assignee: @name`, which Backlog.md takes and YAML does not.
    header = re.sub(
        r"(?m)(^\w+: +|^ *- +|\[ *|, *)(@[\w.-]+)(?= *(?:$|[,\]]))", _quote_name, front[1].replace("\u00a0", " ")
    )
    try:
        _check_is_plain(where, header)
        record = yaml.load(header, _LOADER)
    except yaml.YAMLError as error:
        line = mark.line + 2 if (mark := getattr(error, "problem_mark", None)) else 2
        if isinstance(error, yaml.reader.ReaderError):
            line += header.count("\n", 0, header.find(chr(error.character)))
        cause = getattr(error, "problem", None) or str(error).partition("\n")[0]
        raise Invalid(
            f"{where}, line {line}: the front matter is not plain YAML ({cause})",
            "Fix it there. A title with a colon needs quotes.",
        ) from None
    if not isinstance(record, dict):
        return Entry(where, is_task=False, repairs=["Skipped, because its front matter has no fields."])

    entry = sort_out(where, {key: value for key, value in record.items() if value not in ("null", "~")}, _FIELDS)
    if entry.ref:
        entry.metadata["id"] = entry.ref
        # Every project has a TASK-1, but hardly two made theirs in the same minute.
        if ":" in (created := as_text(entry.fields.get("created_at"))):
            entry.key = f"{entry.ref.casefold()} {created}"
    entry.parent = _full_id(as_text(entry.fields.pop("parent", "")), entry.ref)
    entry.depends_on = [_full_id(ref, entry.ref) for ref in as_list(entry.fields.pop("depends_on", None))]
    for title, body in _sections(text[front.end() :]):
        heading = "_".join(title.lower().split()).removesuffix("_(optional)")
        if heading in ("", "description"):
            entry.fields["description"] = f"{entry.fields.get('description', '')}\n\n{body}"
        elif heading == "comments" and (comments := _COMMENT.findall(body)):
            entry.add_notes([{**dict(re.findall(r"(\w+): (.*)", facts)), "text": words} for facts, words in comments])
        elif heading in ("comments", "notes", "implementation_notes", "final_summary"):
            entry.add_notes(body)
        elif heading == "acceptance_criteria":
            body = body.replace("\u00a0", " ")
            items = _CRITERION.split(body) if _CRITERION.search(body) else body.splitlines()
            entry.fields.setdefault("acceptance", []).extend(" ".join(item.split()) for item in items)
        else:
            entry.describe(title, body)
    for name in ("references", "documentation"):
        entry.describe(name.title(), "\n".join(f"- {item}" for item in as_list(entry.metadata.pop(name, None))))
    return entry


def _check_is_plain(where: str, header: str) -> None:
    """Before loading it: aliases can multiply a value, and deep nesting overflows the stack."""
    if "*" not in header and sum(map(header.count, "[{-:?")) <= MAX_FILE_DEPTH:
        return
    depth = 0
    for event in yaml.parse(header, _LOADER):
        if isinstance(event, yaml.AliasEvent):
            raise yaml.YAMLError("it has an alias")
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_FILE_DEPTH:
            raise too_deep(f"{where}: the front matter")


def _quote_name(match: re.Match[str]) -> str:
    line = match.string[match.string.rfind("\n", 0, match.start() + 1) + 1 : match.end()]
    return match[0] if re.search("['\"]", line) or line.startswith("title") else f'{match[1]}"{match[2]}"'


def _full_id(ref: str, own: str) -> str:
    """A link may leave out the prefix."""
    return own.rstrip("0123456789.") + ref if ref[:1].isdigit() else ref


def _sections(body: str) -> Iterator[tuple[str, str]]:
    sections: list[tuple[str, list[str]]] = [("", [])]
    is_marked = False
    for line in body.split("\n"):
        if marker := _MARKER.match(line):
            is_marked = marker[1] == "BEGIN"
        elif line.startswith("## ") and not is_marked:
            sections.append((line[3:].strip(), []))
        else:
            sections[-1][1].append(line.rstrip())
    return ((heading, text) for heading, lines in sections if (text := "\n".join(lines).strip()))
