"""A story's graph, laid out for a narrow screen: a row for each slice, stage by stage, beside the lines that join them.

A line runs down its own *track*, from a task to the last one that waits for it. Where the tracks are all taken a line
is left out, so each row also says in words what it comes after.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from taskdb.plan_types import Graph, GraphNode

MOST_ROWS = 50
_MOST_OUTSIDE, _MOST_TRACKS = 10, 6
# Of a large story, the first page has the slices that come first here.
_STATES = (
    *("failed", "expired", "asks_the_owner", "review", "in_progress"),
    *("held", "paused", "ready", "blocked", "completed", "cancelled"),
)


@dataclass
class Row:
    node: GraphNode
    number: int
    state: str
    after: list["Row"] = field(default_factory=list)
    track: int = 0
    # The tracks that run past this row, and those that lead into it.
    passing: list[int] = field(default_factory=list)
    arriving: list[int] = field(default_factory=list)
    leads_on: bool = False


@dataclass
class Drawing:
    rows: list[Row]
    tracks: int
    counts: list[tuple[str, int]]
    size: int
    start: int | None


def draw(graph: Graph, start: int | None) -> Drawing:
    """From the slice at `start` on, or without it those that matter most now."""
    every = [Row(node, number, _state(node)) for number, node in enumerate(graph["nodes"] + graph["outside"], 1)]
    by_id, size = {row.node["id"]: row for row in every}, len(graph["nodes"])
    # What still holds a task up comes first, since only a few are named.
    for edge in sorted(
        graph["edges"], key=lambda edge: (by_id[edge["on"]].state == "completed", by_id[edge["on"]].number)
    ):
        if edge["id"] in by_id:
            by_id[edge["id"]].after.append(by_id[edge["on"]])
    slices = every[:size]
    wanted = sorted(slices, key=lambda row: _STATES.index(row.state)) if start is None else slices[start:]
    shown = sorted(wanted[:MOST_ROWS], key=lambda row: row.number)
    awaited = {other.number for row in shown for other in row.after}
    rows = [row for row in every[size:] if row.number in awaited][:_MOST_OUTSIDE] + shown
    counts = Counter(row.state for row in slices)
    return Drawing(rows, _lay_tracks(rows), [(state, counts[state]) for state in _STATES if counts[state]], size, start)


def _lay_tracks(rows: list[Row]) -> int:
    """Returns how many it used."""
    last_needed: dict[int, int] = defaultdict(int)
    for place, row in enumerate(rows):
        last_needed |= {other.number: place for other in row.after}
    running: dict[int, int] = {}
    for place, row in enumerate(rows):
        row.arriving = sorted(running[other.number] for other in row.after if other.number in running)
        running = {number: track for number, track in running.items() if last_needed[number] > place}
        row.passing = sorted(running.values())
        row.track = next(track for track in (*row.arriving, *range(_MOST_TRACKS)) if track not in row.passing)
        # One track stays free for the next row's own dot.
        row.leads_on = last_needed[row.number] > place and len(running) < _MOST_TRACKS - 1
        if row.leads_on:
            running[row.number] = row.track
    return max((row.track + 1 for row in rows), default=1)


def _state(node: GraphNode) -> str:
    if node["awaits_answer"]:
        return "asks_the_owner"
    if node["status"] != "pending":
        return node["status"]
    return "held" if node["held"] else "blocked" if node["blocked"] else "ready"
