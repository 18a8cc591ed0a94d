"""Growth with the shape of the work: long chains, large stories, and tasks with many dependencies."""

from collections.abc import Callable, Sequence
from types import SimpleNamespace as Ids
from typing import Any

from growth.cases import Case, Growth, Store

FLAT, LINEAR = Growth.FLAT, Growth.LINEAR


def wait(store: Store, tasks: Sequence[str], prerequisites: Sequence[str], blocks: bool = True) -> None:
    """Each task waits for the prerequisite in the same place."""
    store.sql("INSERT INTO tasks.task_dependencies SELECT * FROM unnest(%s::uuid[], %s::uuid[])", tasks, prerequisites)
    if blocks:
        store.sql(
            "UPDATE tasks.tasks SET blocked = true WHERE id IN (SELECT unnest(%s::uuid[])"
            " UNION SELECT id FROM tasks.tasks WHERE parent_id IN (SELECT unnest(%s::uuid[])))",
            tasks,
            tasks,
        )


def chain(store: Store, size: int, **fields: Any) -> list[str]:
    tasks = store.add(size, **fields)
    wait(store, tasks[1:], tasks[:-1])
    return tasks


def chains(store: Store, size: int) -> Ids:
    one, other = chain(store, size), chain(store, size)
    [loose] = store.add(1)
    return Ids(head=one[0], middle=one[size // 2], before=one[size // 2 - 1], tail=one[-1], other=other[0], loose=loose)


def stories(store: Store, size: int) -> Ids:
    """`story` has a chain of slices. `later` has loose ones, and waits for `gate`."""
    story, later = store.add(2, kind="story")
    gate, loose = store.add(2)
    slices = chain(store, size, parent_id=story)
    store.add(size, parent_id=later)
    wait(store, [later], [gate])
    return Ids(story=story, first=slices[0], last=slices[-1], later=later, gate=gate, loose=loose)


def awaiting_stories(store: Store, size: int) -> Ids:
    """Two stories with as many prerequisites as slices. Those of `nearly` are completed, but for `gate`."""
    waiting, nearly = store.add(2, kind="story")
    for story in (waiting, nearly):
        store.add(size, parent_id=story)
    gate, *pending = store.add(size + 1)
    wait(store, [waiting] * size, pending)
    wait(store, [nearly] * size, [gate, *store.add(size - 1, status="completed")])
    return Ids(waiting=waiting, one=pending[0], gate=gate)


def fans(store: Store, size: int) -> Ids:
    """`first` blocks many tasks, and `last` depends on them all."""
    first, last, loose = store.add(3)
    many = store.add(size)
    wait(store, many, [first] * size)
    wait(store, [last] * size, many)
    store.call("task_update", ids=[last], correlation_id="last")
    return Ids(first=first, last=last, one=many[0], loose=loose)


def links(store: Store, size: int) -> Ids:
    task, *others = store.add(size + 1)
    store.sql("INSERT INTO tasks.task_links SELECT unnest(%s::uuid[]), %s, 'discovered-from'", others, task)
    return Ids(task=task)


def large_story(store: Store, size: int) -> Ids:
    [story] = store.add(1, kind="story")
    return Ids(story=story, slice=store.add(size, parent_id=story)[0])


def finished_story(store: Store, size: int) -> Ids:
    [story] = store.add(1, kind="story")
    slices = store.add(size, parent_id=story, status="completed")
    wait(store, slices[1:], slices[:-1], blocks=False)
    store.call("task_update", ids=[story], status="completed")
    return Ids()


def archived_story(store: Store, size: int) -> Ids:
    finished_story(store, size)
    store.call("task_archive_old")
    return Ids()


def depend(store: Store, task: str, on: str) -> object:
    return store.call("dependency_add", id=task, on=on)


def add(store: Store, **fields: Any) -> object:
    return store.call("task_upsert", content="One more", **fields)


def update(store: Store, task: str, **fields: Any) -> object:
    return store.call("task_update", ids=[task], **fields)


def show(store: Store, task: str) -> object:
    return store.call("task_show", id=task)


def plan(store: Store, story: str, after: str) -> object:
    tasks = [{"key": f"t{n}", "content": "Planned", "depends_on": [f"t{n - 1}" if n else after]} for n in range(5)]
    return store.call("task_plan", story={"id": story}, tasks=tasks)


def on(build: Callable[[Store, int], Ids], size: int) -> Callable[..., Case]:
    return lambda name, growth, call, **options: Case(name, growth, size, build, call, **options)


on_chains, on_stories, on_awaiting = on(chains, 200), on(stories, 100), on(awaiting_stories, 100)
on_fans, on_links, on_large = on(fans, 1000), on(links, 1000), on(large_story, 1000)

CASES = [
    on_chains("chain: add at its end", FLAT, lambda s, t: add(s, depends_on=t.tail)),
    on_chains("chain: dep add at its start", FLAT, lambda s, t: depend(s, t.head, t.loose)),
    on_chains("chain: dep add in its middle", FLAT, lambda s, t: depend(s, t.middle, t.loose)),
    on_chains("chain: join two", LINEAR, lambda s, t: depend(s, t.other, t.tail)),
    on_chains("chain: dep remove", FLAT, lambda s, t: s.call("dependency_remove", id=t.middle, on=t.before)),
    on_chains("chain: cancel its head", FLAT, lambda s, t: update(s, t.head, status="cancelled")),
    on_chains("chain: graph", LINEAR, lambda s, t: s.call("task_graph", id=t.middle), is_released=False),
    on_stories("story: dep add on another", LINEAR, lambda s, t: depend(s, t.story, t.later)),
    on_stories("story: dep remove", LINEAR, lambda s, t: s.call("dependency_remove", id=t.later, on=t.gate)),
    on_stories("story: add a slice, blocked", FLAT, lambda s, t: add(s, parent_id=t.later)),
    on_stories("story: add a slice after its last", FLAT, lambda s, t: add(s, parent_id=t.story, depends_on=t.last)),
    on_stories("story: plan 5 more slices", FLAT, lambda s, t: plan(s, t.story, t.last), is_released=False),
    on_stories("story: move a task in", FLAT, lambda s, t: update(s, t.loose, parent_id=t.later)),
    on_stories("story: move its last slice out", FLAT, lambda s, t: update(s, t.last, parent_id=t.later)),
    on_stories("story: add a task after it", FLAT, lambda s, t: add(s, depends_on=t.story)),
    on_stories("story: complete a slice", FLAT, lambda s, t: update(s, t.first, status="completed")),
    on(large_story, 100)("story: pause", LINEAR, lambda s, t: update(s, t.story, status="paused"), is_released=False),
    on(large_story, 100)(
        "story: change its priority", LINEAR, lambda s, t: update(s, t.story, priority=3), is_released=False
    ),
    on_stories("story: cancel", LINEAR, lambda s, t: update(s, t.story, status="cancelled")),
    on_stories("story: graph", LINEAR, lambda s, t: s.call("task_graph", id=t.story), is_released=False),
    on_awaiting("story: complete a prerequisite", FLAT, lambda s, t: update(s, t.one, status="completed")),
    on_awaiting("story: complete its last prerequisite", LINEAR, lambda s, t: update(s, t.gate, status="completed")),
    on_awaiting("story: list slices that wait for many", FLAT, lambda s, t: s.call("task_list", parent_id=t.waiting)),
    on(finished_story, 100)("story: archive", LINEAR, lambda s, t: s.call("task_archive_old")),
    on(archived_story, 100)("story: prune", LINEAR, lambda s, t: s.call("task_prune", older_than="0")),
    on_large("story: add a slice", FLAT, lambda s, t: add(s, parent_id=t.story)),
    on_large("story: claim a slice", FLAT, lambda s, t: s.call("task_claim")),
    on_large("story: show a slice", FLAT, lambda s, t: show(s, t.slice)),
    on_large("story: show", FLAT, lambda s, t: show(s, t.story)),
    on_fans("blocks many: show", FLAT, lambda s, t: show(s, t.first)),
    on_fans("blocks many: claim", FLAT, lambda s, t: s.call("task_claim", id=t.first)),
    on_fans("blocks many: add one more", FLAT, lambda s, t: add(s, depends_on=t.first)),
    on_fans("blocks many: complete", LINEAR, lambda s, t: update(s, t.first, status="completed")),
    on_fans("blocks many: cancel", LINEAR, lambda s, t: update(s, t.first, status="cancelled")),
    on_fans("depends on many: show", FLAT, lambda s, t: show(s, t.last)),
    on_fans("depends on many: list", FLAT, lambda s, t: s.call("task_list", correlation_id="last")),
    on_fans("depends on many: dep add", FLAT, lambda s, t: depend(s, t.last, t.loose)),
    on_fans("depends on many: dep remove", FLAT, lambda s, t: s.call("dependency_remove", id=t.last, on=t.one)),
    on_links("many links: show", FLAT, lambda s, t: show(s, t.task), is_released=False),
]
