"""Fitting a file's parents and children to stories and slices, so that the same work is ready.

Here a story is never ready itself, holds its slices while it is paused or blocked, and ends with its last slice.
`Rules` says where the other tool differs.
"""

from taskdb.exchange.dates import instant_of
from taskdb.exchange.node import Node
from taskdb.exchange.values import ENDED


def build_stories(nodes: list[Node]) -> None:
    top_down = _top_down(nodes)
    for node in top_down:
        if node.parent:
            node.parent.slices.append(node)
    # Ended parents with open work anywhere below them.
    reopened = {node for node in reversed(top_down) if node.slices and _reopen(node)}
    awaited: set[Node] = set()
    for node in nodes:
        if node.prerequisites and not node.is_ours and node.status not in ENDED:
            for other in [other for other in node.prerequisites if other in reopened]:
                if other.metadata["status"] == "completed":
                    node.loosen_dependency(other, "that was done, and is only open here for its slices")
            awaited.update(node.prerequisites)
    for node in top_down:
        if node.slices and not node.is_ours:
            _fit_parent(node, node in reopened, node in awaited)
    _flatten(top_down)


def _top_down(nodes: list[Node]) -> list[Node]:
    """Each after its parent. A loop of parents is cut."""
    ordered: dict[Node, None] = {}
    for node in nodes:
        path: dict[Node, None] = {}
        above: Node | None = node
        while above and above not in ordered:
            path[above] = None
            if above.parent in path:
                above.metadata["parent"] = above.parent_ref
                above.repairs.append("It was its own ancestor, so it has no parent.")
                above.parent, above.parent_ref = None, ""
            above = above.parent
        for member in reversed(path):
            ordered[member] = None
    return list(ordered)


def _reopen(parent: Node) -> bool:
    # A held follow-up doesn't keep its story open.
    if parent.status not in ENDED or all(child.status in ENDED or "held" in child.fields for child in parent.slices):
        return False
    parent.metadata["status"] = parent.status
    parent.repairs.append(f"It was {parent.status} but has open slices, so it is in progress.")
    parent.status = "in_progress"
    return True


def _fit_parent(parent: Node, was_ended: bool, is_awaited: bool) -> None:
    if parent.status in ENDED:
        return
    if all(child.status in ENDED for child in parent.slices):
        _fit_finished_parent(parent, is_awaited)
        return
    rules = parent.rules
    if was_ended or not rules.children_share_blockers:
        for other in [other for other in parent.prerequisites if other.status != "completed"]:
            parent.loosen_dependency(other, "here it would hold its slices, and there it doesn't")
    if parent.status == "paused" and not rules.children_share_pause:
        parent.status, parent.held_for = "pending", ""
        parent.repairs.append("It is not paused, because here that would hold its slices, and there it doesn't.")
    # A story starts with its first slice.
    has_started = any(child.status in ("in_progress", "completed") for child in parent.slices)
    if parent.status == "pending" and has_started and not parent.parent:
        parent.status = "in_progress"


def _fit_finished_parent(parent: Node, is_awaited: bool) -> None:
    """It is open, and all its children have ended."""
    if parent.rules.parents_are_work and not parent.is_story:
        if not parent.parent:
            parent.repairs.append("All its subtasks have ended, so it is a task of its own, and they link to it.")
            for child in parent.slices:
                child.metadata["parent"] = child.parent_ref
                child.links.append(("relates", parent.ref))
                child.parent = None
            parent.slices = []
    elif parent.status != "paused" and not parent.parent:
        statuses = {child.status for child in parent.slices}
        if is_awaited:
            parent.status = "in_progress"
            parent.repairs.append("All its slices have ended. It stays open, since completing it frees other tasks.")
        elif statuses <= {"completed", "cancelled"}:
            parent.status = "completed" if "completed" in statuses else "cancelled"
            parent.fields["self_ended"] = True
            parent.repairs.append(f"All its slices have ended, so it is {parent.status}.")


def _flatten(top_down: list[Node]) -> None:
    """Everything below a story becomes its slice. A level between waits for what was below it."""
    between = [(node, node.slices) for node in top_down if node.parent and node.slices]
    for middle, children in between:
        assert middle.parent
        middle.slices = []
        for child in children:
            _inherit(child, middle)
            child.metadata["parent"] = child.parent_ref
            child.repairs.append("Moved it up to its story, because slices have no slices.")
            child.parent = middle.parent
        middle.parent.slices += children
    for middle, children in between:
        if open_children := [child for child in children if child.status not in ENDED]:
            middle.prerequisites |= dict.fromkeys(open_children)
            middle.status = "pending" if middle.status == "in_progress" else middle.status
    for node in top_down:
        node.is_story = bool(node.slices) or (node.is_story and not node.parent)


def _inherit(child: Node, middle: Node) -> None:
    """What held it through its own parent still holds it."""
    if child.status in ENDED:
        return
    child.prerequisites |= {other: None for other in middle.prerequisites if other is not child}
    if instant_of(middle.not_before) > instant_of(child.not_before):
        child.not_before = middle.not_before
    if middle.status == "paused":
        child.hold(f"its parent {middle.ref[:80]!r} is paused")
