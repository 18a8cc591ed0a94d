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
    _flatten(top_down)
    reopened = {node for node in nodes if node.slices and _reopen(node)}
    awaited: set[Node] = set()
    for node in nodes:
        if node.prerequisites and not node.is_ours and node.status not in ENDED:
            for other in [other for other in node.prerequisites if other in reopened]:
                if other.metadata["status"] == "completed":
                    node.loosen_dependency(other, "that was done, and is only open here for its slices")
            awaited.update(node.prerequisites)
    for node in nodes:
        if node.slices and not node.is_ours and node.status not in ENDED:
            if all(member.status in ENDED for member in node.slices):
                _fit_story_with_no_open_slice(node, node in awaited)
            else:
                _fit_open_story(node, node in reopened)
        node.is_story = bool(node.slices) or (node.is_story and not node.parent)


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


def _fit_open_story(story: Node, was_ended: bool) -> None:
    if was_ended or not story.rules.children_share_blockers:
        for other in [other for other in story.prerequisites if other.status != "completed"]:
            story.loosen_dependency(other, "here it would hold its slices, and there it doesn't")
    if story.status == "paused" and not story.rules.children_share_pause:
        story.status, story.held_for = "pending", ""
        story.repairs.append("It is not paused, because here that would hold its slices, and there it doesn't.")
    # A story starts with its first slice.
    if story.status == "pending" and any(member.status in ("in_progress", "completed") for member in story.slices):
        story.status = "in_progress"


def _fit_story_with_no_open_slice(story: Node, is_awaited: bool) -> None:
    statuses = {member.status for member in story.slices}
    if story.rules.parents_are_work and not story.is_story:
        story.repairs.append("All its subtasks have ended, so it is a task of its own, and they link to it.")
        for member in story.slices:
            member.metadata["parent"] = member.parent_ref
            member.links.append(("relates", story.ref))
            member.parent = None
        story.slices = []
    elif story.status == "paused":
        return
    # A parent that the file doesn't call a story may be more than its parts.
    elif story.is_story and not is_awaited and statuses <= {"completed", "cancelled"}:
        story.status = "completed" if "completed" in statuses else "cancelled"
        story.fields["self_ended"] = True
        story.repairs.append(f"All its slices have ended, so it is {story.status}.")
    else:
        story.status = "in_progress" if "completed" in statuses else story.status
        story.repairs.append("All its slices have ended, but it was still open. Complete it, or add what is left.")


def _flatten(top_down: list[Node]) -> None:
    """Everything below a story becomes its slice. A level between waits for what was below it."""
    between = [(node, node.slices.copy()) for node in top_down if node.parent and node.slices]
    for middle, children in between:
        assert middle.parent
        middle.slices = []
        for child in children:
            if child.status not in ENDED and middle.status not in ENDED:
                _inherit(child, middle)
            child.metadata["parent"] = child.parent_ref
            child.repairs.append("Moved it up to its story, because slices have no slices.")
            child.parent = middle.parent
        middle.parent.slices += children
    for middle, children in between:
        if middle.status not in ENDED and (open_children := [child for child in children if child.status not in ENDED]):
            middle.prerequisites |= dict.fromkeys(open_children)
            middle.status = "pending" if middle.status == "in_progress" else middle.status


def _inherit(child: Node, middle: Node) -> None:
    """What held it through its own parent still holds it."""
    if middle.rules.children_share_blockers:
        child.prerequisites |= {other: None for other in middle.prerequisites if other is not child}
    if middle.rules.children_share_pause and middle.status == "paused":
        child.hold(f"its parent {middle.ref[:80]!r} is paused")
    if instant_of(middle.not_before) > instant_of(child.not_before):
        child.not_before = middle.not_before
