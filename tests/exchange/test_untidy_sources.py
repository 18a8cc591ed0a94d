"""Untidy files of trackers, plans and to-do apps, which are kept outside the repository."""

from collections import Counter

import pytest

from taskdb.exchange import import_tasks
from tests.support.commands import ROOT

UNTIDY = ROOT.parent / "shared" / "data" / "untidy"
# How each title in `ready` begins, in order, and how many tasks are pending, in progress, completed and cancelled.
EXPECTED = {
    "ralph-prd.json": (["See", "Swap", "Skip"], [3, 0, 2, 0]),
    "claude-tasks": (["Chart", "Write"], [3, 1, 1, 0]),
    "gh-issues.json": (["Alarm", "Add", "Timer"], [3, 0, 1, 1]),
    "speckit-tasks.md": (["T002", "T003"], [6, 0, 1, 0]),
    "kiro-tasks.md": (["3.1"], [3, 2, 2, 0]),
    "TODO.md": (["Fix", "Insulate", "Replace"], [3, 0, 1, 2]),
    "todoist.csv": (["Reserve", "Fire", "Glaze", "Sweep"], [5, 0, 0, 0]),
    "linear.csv": (["Download"], [2, 1, 2, 3]),
    "todo.txt": (["Renew", "Grease", "Buy", "xylophone"], [4, 0, 2, 0]),
    "trello.json": (["Design", "Find"], [2, 1, 1, 2]),
}


@pytest.mark.skipif(not UNTIDY.is_dir(), reason="the untidy files are absent")
@pytest.mark.parametrize("name", EXPECTED)
def test_an_untidy_file_leaves_the_right_tasks_ready_and_arrives_once(ada, stored, name):
    import_tasks(ada, UNTIDY / name)
    counts = Counter(task["status"] for task in stored().values())
    ready = [task["content"].split()[0] for task in ada.ready()["items"]]
    assert (ready, [counts[status] for status in ("pending", "in_progress", "completed", "cancelled")]) == EXPECTED[
        name
    ]
    assert import_tasks(ada, UNTIDY / name)["created"] == 0
