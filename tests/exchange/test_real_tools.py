"""A generated backlog of 200 tasks has the same ready set in its own tool and here.

The tools also list work that has started, and parents with open children. Here those are in progress, and stories.
"""

import json
import os
import random
import re
import shutil
import subprocess
import uuid
from pathlib import Path

import pytest

from taskdb.exchange import import_tasks
from tests.support.loopback_only import loopback_only
from tests.support.npm import installed

TASKS = 200
PAST, FUTURE = "20200101T000000Z", "20360101T000000Z"


@pytest.fixture
def run(tmp_path):
    """Runs a tool in the test's folder, which is also its home, with no keys and no network."""
    folders = [Path(shutil.which("node") or "/bin/sh").parent, "/usr/bin", "/bin"]
    environment = {"HOME": str(tmp_path), "PATH": os.pathsep.join(map(str, folders))}
    environment["TASKMASTER_SKIP_AUTO_UPDATE"] = "1"
    with loopback_only() as (entering, _):

        def output_of(*words, stdin=""):
            done = subprocess.run(
                [*entering, *words], input=stdin, env=environment, cwd=tmp_path, text=True, capture_output=True
            )
            assert done.returncode == 0, done.stderr + done.stdout
            return done.stdout

        yield output_of


def ready_here(client):
    return {task["content"] for task in client.ready(all=True)["items"]}


def test_taskwarrior(run, ada, tmp_path):
    if not shutil.which("task"):
        pytest.skip("Taskwarrior is not installed")
    dice = random.Random(1)
    ids = [str(uuid.UUID(int=dice.getrandbits(128), version=4)) for _ in range(TASKS)]
    tasks = []
    for number, own in enumerate(ids):
        status = dice.choice(["pending"] * 6 + ["completed", "completed", "deleted"])
        task = {"uuid": own, "description": f"T{number}", "status": status, "entry": PAST}
        task |= {name: dice.choice([PAST, FUTURE]) for name in ("wait", "scheduled", "until") if dice.random() < 0.12}
        task |= {"end": PAST} if status != "pending" else {"start": PAST} if dice.random() < 0.1 else {}
        if after := dice.sample(ids[:number], min(number, dice.randrange(3))):
            task["depends"] = after
        tasks.append(task)
    (tmp_path / ".taskrc").write_text("data.location=~/.task\nconfirmation=no\nverbose=nothing\n")
    run("task", "import", stdin=json.dumps(tasks))
    run("task", "add", "Water", "due:yesterday", "recur:weekly")
    # A report makes the recurring task's turns, and deletes what has lapsed.
    run("task", "list")

    def ready_there():
        return {task["description"] for task in json.loads(run("task", "+READY", "-ACTIVE", "export"))}

    (tmp_path / "export.json").write_text(run("task", "export"))
    import_tasks(ada, tmp_path / "export.json")
    before = ready_there()
    assert ready_here(ada) == before
    assert 20 < len(before) < 150
    finished = [task for task in ada.ready(all=True)["items"] if task["content"] != "Water"]
    run("task", "rc.bulk=0", *(ids[int(task["content"][1:])] for task in finished), "done")
    for task in finished:
        ada.done(task["id"])
    assert ready_here(ada) == ready_there() > {"Water"}


@pytest.mark.network
def test_backlog_md(run, ada, tmp_path):
    program = min(installed("backlog.md@1.52.0").glob("backlog.md-*/backlog"))
    dice = random.Random(2)
    names = [
        f"{number // 4 + 1}" + f".{number % 4}" * (number % 4 > 0) if number < 80 else str(number)
        for number in range(TASKS)
    ]
    (root := tmp_path / "backlog").mkdir()
    (root / "config.yml").write_text(
        'project_name: "Shop"\nstatuses: ["Ideas", "To Do", "In Progress", "Shipped"]\ntask_prefix: "shop"\n'
        "check_active_branches: false\nremote_operations: false\n"
    )
    left_out = set()
    for name in reversed(names):
        parent = name.partition(".")[0]
        folder = dice.choice(["tasks"] * 12 + ["completed", "archive/tasks", "drafts"] * (int(parent) >= 80))
        status = dice.choice(["Ideas", "To Do", "To Do", "In Progress", "Shipped", "Shipped"])
        prefix = "draft" if folder == "drafts" else "shop"
        others = dice.sample([*names, "999"], dice.randrange(3))
        after = [dice.choice(["SHOP-"] * 6 + ["shop-0", "task-"]) + other for other in others if other != name]
        front = {"id": f"{prefix.upper()}-{name}", "title": f"T{name}", "status": status, "dependencies": after}
        front |= {"parent_task_id": f"SHOP-{parent}"} if parent != name else {}
        (root / folder).mkdir(parents=True, exist_ok=True)
        text = "".join(f"{key}: {json.dumps(value)}\n" for key, value in front.items())
        (root / folder / f"{prefix}-{name} - T.md").write_text(f"---\n{text}---\n")
        left_out |= {f"T{name}"} if status == "In Progress" else set()
        left_out |= {f"T{parent}"} if parent != name and status != "Shipped" else set()
    there = set(re.findall(r" - (T[\d.]+)", run(program, "task", "list", "--ready", "--plain"))) - left_out
    import_tasks(ada, tmp_path)
    assert ready_here(ada) == there
    assert 20 < len(there) < 150


@pytest.mark.network
@pytest.mark.skipif(not os.environ.get("TASKS_TEST_TASK_MASTER"), reason="its 1.5 GB need TASKS_TEST_TASK_MASTER=1")
def test_task_master(run, ada, tmp_path):
    """`list --ready` has the tasks. Only `next` knows of subtasks, so each one that it offers is put aside in turn."""
    program = installed("task-master-ai@0.43.1") / "task-master-ai/dist/task-master.js"
    dice = random.Random(3)
    statuses = ["pending"] * 5 + ["done"] * 4 + ["in-progress", "deferred", "cancelled", "blocked", "review"]

    def task(number, title, others):
        after = dice.sample(others, min(len(others), dice.randrange(3)))
        fields = {"id": number, "title": title, "description": title, "details": "", "testStrategy": ""}
        return fields | {"status": dice.choice(statuses), "dependencies": after, "priority": "medium", "subtasks": []}

    tasks = [task(number, f"T{number}", [*range(1, number), 999]) for number in range(1, 156)]
    for parent in tasks[-15:]:
        parent["status"] = dice.choice(["in-progress"] * 5 + ["deferred", "cancelled", "done", "blocked"])
        parent["subtasks"] = [task(n, f"T{parent['id']}.{n}", [*range(1, n), 9]) for n in (1, 2, 3)]
    (file := tmp_path / ".taskmaster/tasks/tasks.json").parent.mkdir(parents=True)
    file.write_text(json.dumps({"master": {"tasks": tasks}}))
    import_tasks(ada, file)

    def answer(*words):
        printed = run("node", program, *words, "--format", "json")
        return json.JSONDecoder().raw_decode(printed, printed.index("{\n"))[0]

    # `list --ready` lets a cancelled dependency pass. `next` doesn't, as the end of this test shows.
    cancelled = {str(each["id"]) for each in tasks if each["status"] == "cancelled"}
    listed = [each for each in answer("list", "--ready")["tasks"] if not cancelled & {*map(str, each["dependencies"])}]
    there = {each["title"] for each in listed if each["status"] == "pending"}
    subtasks = {each["title"]: each for parent in tasks for each in parent["subtasks"]}
    while (offered := answer("next")["task"])["title"] in subtasks:
        there |= {offered["title"]} if offered["status"] == "pending" else set()
        subtasks[offered["title"]]["status"] = "deferred"
        file.write_text(json.dumps({"master": {"tasks": tasks}}))
    assert ready_here(ada) == there
    assert there & subtasks.keys()
    assert len(there) > 20
    for each in listed:
        tasks[int(each["id"]) - 1]["status"] = "deferred"
    file.write_text(json.dumps({"master": {"tasks": tasks}}))
    assert answer("next")["task"] is None
