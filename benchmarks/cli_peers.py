"""Our CLI beside Backlog.md, Task Master and Taskwarrior, each with 10,000 plain open tasks."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path

import peers
from commands import TASK_DB, Command, median_milliseconds
from sample_store import empty_store, environment_for

from taskdb.db.private.store import PrivateStore

TASKS = 10_000
ROUNDS = 5
TITLES = {number: f"Task {number}: fix the health check of the dashboard" for number in range(1, TASKS + 1)}
NEW_TITLE = "One more"
SHOWN = str(TASKS // 2)


def _commands(program: str, folder: Path, environment: dict[str, str], **lines: list[str]) -> dict[str, Command]:
    environment = {"PATH": os.environ["PATH"], "HOME": str(folder), **environment}
    commands = {name: Command([program, *words], environment, str(folder)) for name, words in lines.items()}
    if f"Task {SHOWN}:".encode() not in commands["show"].run():
        sys.exit(f"{program} does not show the tasks that it was given.")
    return commands


def task_db(store: PrivateStore, folder: Path) -> dict[str, Command]:
    environment = environment_for(store)
    (folder / "tasks.md").write_text("".join(f"- [ ] {title}\n" for title in TITLES.values()))
    Command([TASK_DB, "import", "tasks.md"], environment, str(folder)).run()
    found = json.loads(Command([TASK_DB, "search", SHOWN, "--json"], environment, str(folder)).run())
    show = ["show", found["items"][0]["id"]]
    return _commands(TASK_DB, folder, environment, add=["add", NEW_TITLE], list=["list", "--limit", "50"], show=show)


def backlog(folder: Path) -> dict[str, Command]:
    subprocess.run(["git", "init", "--quiet", folder], check=True)
    (folder / "backlog/tasks").mkdir(parents=True)
    (folder / "backlog/config.yml").write_text(
        'project_name: "bench"\nstatuses: ["To Do", "In Progress", "Done"]\n'
        "remote_operations: false\ncheck_active_branches: false\nauto_commit: false\n"
    )
    for number, title in TITLES.items():
        (folder / f"backlog/tasks/task-{number} - Task.md").write_text(
            f"---\nid: TASK-{number}\ntitle: '{title}'\nstatus: To Do\ncreated_date: '2026-01-01 00:00'\n---\n"
        )
    return _commands(
        peers.npm_program("backlog.md@1.52.0", "backlog"),
        folder,
        {},
        add=["task", "create", NEW_TITLE, "--plain"],
        list=["task", "list", "--plain", "--limit", "50"],
        show=["task", "view", SHOWN, "--plain"],
    )


def task_master(folder: Path) -> dict[str, Command]:
    (folder / ".taskmaster/tasks").mkdir(parents=True)
    (folder / ".taskmaster/config.json").write_text(json.dumps({"global": {"anonymousTelemetry": False}}))
    same = {"description": "To do", "status": "pending", "dependencies": [], "priority": "medium", "subtasks": []}
    tasks = [{"id": number, "title": title, **same} for number, title in TITLES.items()]
    (folder / ".taskmaster/tasks/tasks.json").write_text(json.dumps({"master": {"tasks": tasks, "metadata": {}}}))
    return _commands(
        peers.npm_program("task-master-ai@0.43.1", "task-master"),
        folder,
        {"TASKMASTER_SKIP_AUTO_UPDATE": "1"},
        # With a title and a description it calls no model.
        add=["add-task", "--title", NEW_TITLE, "--description", "To do"],
        # It can't limit a list, and this is its fastest form.
        list=["list", "--compact"],
        show=["show", SHOWN],
    )


def taskwarrior(folder: Path) -> dict[str, Command]:
    program = shutil.which("task") or sys.exit("Install Taskwarrior first: apt-get install taskwarrior")
    (folder / ".taskrc").write_text(f"data.location={folder}\nconfirmation=off\n")
    # Its own import takes minutes at this size.
    (folder / "pending.data").write_text(
        "".join(
            f'[description:"{title}" entry:"1767225600" status:"pending" uuid:"{uuid.uuid4()}"]\n'
            for title in TITLES.values()
        )
    )
    return _commands(program, folder, {}, add=["add", NEW_TITLE], list=["list", "limit:50"], show=[SHOWN, "info"])


def measure() -> bool:
    with empty_store() as store, tempfile.TemporaryDirectory() as scratch:

        def folder() -> Path:
            return Path(tempfile.mkdtemp(dir=scratch))

        products = {
            "task-db": task_db(store, folder()),
            "Taskwarrior": taskwarrior(folder()),
            "Backlog.md": backlog(folder()),
            "Task Master": task_master(folder()),
        }
        commands = {(product, name): each for product, named in products.items() for name, each in named.items()}
        medians = median_milliseconds(commands, ROUNDS, warm_up=1)
    print(f"{TASKS:,} tasks, medians of {ROUNDS} rounds, and their ratio to task-db's")
    for product, named in products.items():
        cells = (
            f"{n} {medians[product, n]:6,.0f} ms {medians[product, n] / medians['task-db', n]:5.1f}" for n in named
        )
        print(f"  {product:12}", *cells, sep="   ")
    # There is no target.
    return True
