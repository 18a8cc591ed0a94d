"""Repairing how a file's tasks hang together, and putting each after what it waits for.

No repair may change what is ready. Where a dependency has to go although the other tool waits for it, the task is
paused instead. Where this store would wait and the other tool doesn't, the dependency becomes a link.
"""

from collections.abc import Callable, Iterator

from taskdb.exchange.hierarchy import build_stories
from taskdb.exchange.node import Node
from taskdb.exchange.values import ENDED


def arrange(nodes: list[Node], find: Callable[[str], Node | None]) -> list[Node]:
    for node in nodes:
        _link(node, find)
    build_stories(nodes)
    return _in_order(nodes)


def _link(node: Node, find: Callable[[str], Node | None]) -> None:
    if node.parent_ref:
        node.parent = find(node.parent_ref)
        if node.parent is None and not node.is_ours:
            node.metadata["parent"] = node.parent_ref
            node.repairs.append(f"Its parent {node.parent_ref[:80]!r} is not in the file, so it stands alone.")
    for ref in node.dependency_refs:
        prerequisite = find(ref)
        if prerequisite is None and node.is_ours:
            node.stored_prerequisites.append(ref)
        elif prerequisite is None:
            node.drop_dependency(ref, "is not in the file", still_waits=node.rules.only_done_frees)
        elif prerequisite.status != "cancelled" or node.is_ours or node.status in ENDED:
            node.prerequisites[prerequisite] = None
        elif node.rules.only_done_frees:
            node.prerequisites[prerequisite] = None
            node.repairs.append(f"It waits for {ref[:80]!r}, which is cancelled, until you remove that dependency.")
        else:
            node.drop_dependency(prerequisite.ref, "was deleted or cancelled", still_waits=False)


# A story has two steps: it begins before its slices (False), and ends after them (True).
Step = tuple[Node, bool]


def _awaited(step: Step) -> Iterator[Step]:
    node, is_end = step
    if is_end:
        yield node, False
        yield from ((member, False) for member in node.slices)
    else:
        if node.parent:
            yield node.parent, False
        yield from [(other, bool(other.slices)) for other in node.prerequisites]


def _in_order(nodes: list[Node]) -> list[Node]:
    """Depth first, with no recursion, because a chain may be as long as the file.

    graphlib would only report a cycle, which this breaks and goes on.
    """
    ordered: list[Node] = []
    done: set[Step] = set()
    for start in nodes:
        if (step := (start, False)) in done:
            continue
        if done.issuperset(_awaited(step)):
            done.add(step)
            ordered.append(start)
            continue
        # A dict is the stack, so that finding a step on it takes no search.
        path: dict[Step, Iterator[Step]] = {step: _awaited(step)}
        while path:
            step = next(reversed(path))
            following = next(path[step], None)
            if following is None:
                path.popitem()
                done.add(step)
                if not step[1]:
                    ordered.append(step[0])
            elif following in path:
                # The hierarchy alone has no cycle, so back up to the nearest dependency and drop that.
                while step[1] or following == (step[0].parent, False):
                    following = path.popitem()[0]
                    step = next(reversed(path))
                _break_cycle(step[0], following[0])
            elif following not in done:
                path[following] = _awaited(following)
    return ordered


def _break_cycle(node: Node, other: Node) -> None:
    del node.prerequisites[other]
    # In a plain list, a story that depends on its own slice only says what holds anyway.
    is_implied = other.parent is node and not node.rules.parents_are_work
    node.drop_dependency(other.ref, "made a cycle", still_waits=other.status != "completed" and not is_implied)
