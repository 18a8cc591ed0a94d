"""Growth with the shape of the work: long chains, large stories, and tasks with many dependencies."""

from growth.cases import Case, Growth, Store


def two_stories(store: Store, size: int) -> list[str]:
    stories = store.add(2, kind="story")
    for story in stories:
        store.add(size, parent_id=story)
    return stories


CASES = [
    Case(
        "dep add between two stories",
        Growth.LINEAR,
        100,
        two_stories,
        lambda store, stories: store.call("dependency_add", id=stories[0], on=stories[1]),
    ),
]
