"""The shapes of plans and dependency graphs."""

from typing import Literal, NotRequired, TypedDict

from taskdb.status_types import Status


class GraphNode(TypedDict):
    id: str
    # Its first 200 characters, on one line.
    content: str
    status: Status
    kind: Literal["story", "slice"] | None
    blocked: bool
    held: bool
    awaits_answer: bool
    untrusted: bool
    # From 1. The tasks of one stage can run side by side. None for the story, and for a task outside.
    stage: int | None


class GraphEdge(TypedDict):
    """The task `id` waits for the task `on`."""

    id: str
    on: str


class Graph(TypedDict):
    story: GraphNode | None
    # By stage: up to 5,000 of the `total`.
    nodes: list[GraphNode]
    total: int
    # What the nodes or the story depend on beyond the graph: up to 50 of the `outside_total`.
    outside: list[GraphNode]
    outside_total: int
    edges: list[GraphEdge]


class Planned(TypedDict):
    story: str | None
    # By key.
    ids: dict[str, str]
    warnings: list[str]
    existed: NotRequired[bool]
    # From a dry run, which has no `ids`: here a new task's id is its key, and a new story's is "".
    graph: NotRequired[Graph]
