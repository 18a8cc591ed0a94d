"""A dependency graph, stage by stage. Each task has one row: a tree would repeat all that lies below a diamond."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import TYPE_CHECKING

from taskdb.base.terminal_text import clip, one_line
from taskdb.cli.output import count, paint
from taskdb.cli.table import Cell, screen_width, table
from taskdb.cli.task_views import STATUS_STYLES

if TYPE_CHECKING:
    from taskdb.types import Graph, GraphNode

_MOST_ROWS, _MOST_IN_A_STAGE, _MOST_PREREQUISITES = 40, 10, 3
_ENDED_WELL = ("completed", "cancelled")


def graph_lines(graph: Graph, show_all: bool, by_key: bool = False) -> Iterator[str]:
    """With `by_key`, the nodes are a dry run's, and have keys for ids."""
    nodes, story = graph["nodes"], graph["story"]
    names = {node["id"]: node["id"][:8] for node in (*graph["outside"], *nodes)}
    names |= {node["id"]: node["id"] for node in nodes if by_key}
    waits_for = _prerequisites(graph, names)

    def row(stage: str, node: GraphNode) -> list[Cell]:
        state = _state(node)
        style = "green" if state == "ready" else STATUS_STYLES.get(state)
        return [stage, names[node["id"]], (state, style), _listed(waits_for[node["id"]], show_all), _title(node)]

    if story:
        yield paint(clip(one_line(f"Story: {_title(story)} ({story['status']})"), screen_width()), "bold")
        if awaited := waits_for[story["id"]]:
            yield f"All of it comes after {one_line(_listed(awaited, show_all))}."
    yield from _summary(graph)

    rows = [row("" if place else "outside", node) for place, node in enumerate(graph["outside"])]
    if not show_all:
        del rows[_MOST_IN_A_STAGE:]
    if hidden := graph["outside_total"] - len(rows):
        rows.append(["", "…", "", "", (f"{hidden:,} more outside", "dim")])
    shown = 0
    for stage, listed, left_out in _stages(nodes, show_all or len(nodes) <= _MOST_ROWS):
        rows += [row("" if place else str(stage), node) for place, node in enumerate(listed)]
        if left_out:
            rows.append(["", "…", "", "", (f"{left_out:,} more in this stage", "dim")])
        shown += len(listed)
    if rows:
        yield ""
        yield from table(("STAGE", "KEY" if by_key else "ID", "STATUS", "AFTER", "TASK"), rows)
    if shown < graph["total"]:
        more = "" if show_all else ": the first that are still to do. --all shows the rest"
        yield paint(f"Showing {shown:,} of {count(graph['total'], 'task')}{more}.", "dim")


def _prerequisites(graph: Graph, names: dict[str, str]) -> dict[str, list[str]]:
    """Those that still hold a task up come first, since only a few are shown."""
    nodes = (*graph["outside"], *graph["nodes"])
    rank = {node["id"]: (node["status"] == "completed", place) for place, node in enumerate(nodes)}
    waits_for = defaultdict(list)
    for edge in sorted(graph["edges"], key=lambda edge: rank[edge["on"]]):
        waits_for[edge["id"]].append(names[edge["on"]])
    return waits_for


def _summary(graph: Graph) -> Iterator[str]:
    if not (nodes := graph["nodes"]):
        yield "It has no slices."
        return
    widths = Counter(node["stage"] for node in nodes if node["kind"] != "story")
    states = ", ".join(f"{number:,} {state}" for state, number in Counter(map(_state, nodes)).items())
    yield f"{count(len(nodes), 'task')} in {count(len({node['stage'] for node in nodes}), 'stage')}: {states}."
    if (widest := max(widths.values(), default=0)) > 1:
        yield f"The tasks of a stage can run side by side; the widest has {widest:,}."


def _stages(nodes: Sequence[GraphNode], whole: bool) -> Iterator[tuple[int | None, list[GraphNode], int]]:
    """Each stage's number, the tasks to list, and how many more it has. What has begun or failed is listed first."""
    room = _MOST_ROWS
    for stage, group in groupby(nodes, lambda node: node["stage"]):
        members = list(group)
        to_do = [node for node in members if node["status"] not in _ENDED_WELL]
        to_do.sort(key=lambda node: (node["status"] == "pending", node["blocked"]))
        if listed := members if whole else to_do[: min(room, _MOST_IN_A_STAGE)]:
            room -= len(listed)
            yield stage, listed, len(members) - len(listed)


def _state(node: GraphNode) -> str:
    if node["status"] != "pending":
        return node["status"]
    if node["held"] or node["blocked"]:
        return "held" if node["held"] else "blocked"
    return "pending" if node["kind"] == "story" else "ready"


def _title(node: GraphNode) -> str:
    is_inner_story = node["kind"] == "story" and node["stage"] is not None
    return "[untrusted] " * node["untrusted"] + "[story] " * is_inner_story + node["content"]


def _listed(names: Sequence[str], show_all: bool) -> str:
    if show_all or len(names) <= _MOST_PREREQUISITES:
        return " ".join(names)
    return f"{' '.join(names[: _MOST_PREREQUISITES - 1])} +{len(names) - _MOST_PREREQUISITES + 1}"
