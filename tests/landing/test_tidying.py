"""What the sweep removes from a host, with real git and real workers."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

from taskdb.base.locks import locked
from taskdb.base.scratch import scratch_folder, scratch_folders
from taskdb.landing.git import Repository, digest
from taskdb.landing.worktree import TaskWorktree
from tests.support.queue import typed

COMMIT = "echo work > work.txt; git add .; git -c user.name=a -c user.email=a@example.test commit -qm work"
RESULT = """echo '{"summary": "done"}'"""
IN_A_WORKTREE = {"type": "freeform", "input": {"brief": "work", "execution": {"workspace": "dedicated_worktree"}}}


@pytest.fixture
def days_pass(monkeypatch):
    return lambda days, now=time.time: monkeypatch.setattr(time, "time", lambda: now() + days * 86400)


@pytest.fixture(autouse=True)
def own_temporary_folder(tmp_path, monkeypatch):
    (folder := tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", str(folder))


def folders():
    return [path for path in Path(os.environ["TASKS_HOME"]).glob("workspaces/*/*") if path.is_dir()]


def session_worktree(night, script=COMMIT, **fields):
    task = night.add(f"{script}; {RESULT}", content=None, **IN_A_WORKTREE, **fields)
    assert night.work(land=None, check=None) == {"completed": 1}
    (folder,) = folders()
    return task, folder


def sweep(night):
    swept = night.cli("sweep", "--json").json
    return swept["worktrees_removed"], list(swept["worktrees_kept"].values())


def test_an_ended_tasks_worktree_goes_after_a_week_and_a_continuation_still_has_its_work(night, days_pass):
    task, folder = session_worktree(night, f"{COMMIT}; mkdir -p node_modules/x; touch node_modules/x/y")
    days_pass(6)
    assert sweep(night) == ([], [])
    days_pass(8)
    assert (sweep(night), night.leftovers(), folder.exists()) == (([str(folder)], []), (0, 1), False)

    night.script(night.client.continue_task(task, "Go on")["id"], f"test -e work.txt && {RESULT}")
    assert night.work(land=None, check=None) == {"completed": 1}


HOLDS_WORK = {
    "echo more >> app.txt": "uncommitted changes",
    "echo more >> app.txt; git add app.txt": "uncommitted changes",
    "mkdir build; echo new > build/new.txt": "such as build/",
    "echo KEY=1 > .env": "such as .env",
    f"git checkout -q --detach; {COMMIT}": "not at the tip",
    f"git init -q inner; cd inner; {COMMIT}; cd ..; {COMMIT}": "another repository",
    "git worktree lock .": "locked",
}


@pytest.mark.parametrize("script", HOLDS_WORK)
def test_a_worktree_that_holds_anything_else_stays_and_is_named(night, days_pass, script):
    _, folder = session_worktree(night, script)
    before = sorted(folder.rglob("*"))
    days_pass(400)
    removed, (reason,) = sweep(night)
    assert (removed, sorted(folder.rglob("*"))) == ([], before)
    assert HOLDS_WORK[script] in reason


def test_a_worktree_stays_while_it_is_in_use_or_its_repository_is_gone(night, days_pass, monkeypatch):
    _, folder = session_worktree(night)
    days_pass(8)
    with locked(f"{folder}.lock"):
        assert sweep(night) == ([], [])
    monkeypatch.chdir(night.folder)
    shutil.rmtree(night.checkout)
    assert f"Kept {folder}: its repository is gone" in night.cli("sweep", "-v").out
    assert (folder / "work.txt").exists()


def test_a_landings_worktree_goes_once_its_task_has_ended_and_its_branch_stays(night, days_pass):
    task = night.add("echo work > work.txt")
    night.work("--approve", "*")
    days_pass(400)
    assert (sweep(night), night.leftovers()) == (([], []), (1, 1))
    night.client.cancel(task)
    assert (len(sweep(night)[0]), night.leftovers()) == (1, (0, 1))
    assert night.files(f"task-db/{task[:8]}") == {"work.txt"}


def test_a_killed_runs_worktree_is_left_for_the_next_worker(night):
    task = night.add("echo work > work.txt")
    night.work("--approve", "*")
    night.client.cancel(task)
    with TaskWorktree(Repository.at(".", os.environ["TASKS_HOME"]), task).agent_at_work("a" * 40):
        assert "worker was killed" in sweep(night)[1][0]


def test_a_dead_workers_check_worktree_goes_unless_a_landing_is_under_way(night, days_pass):
    repository = Repository.at(".", os.environ["TASKS_HOME"])
    night.git("worktree", "add", "--detach", str(repository.worktrees / f"check-{digest('night')}"))
    assert sweep(night) == ([], [])
    days_pass(2)
    with locked(str(repository.lock("land night"))):
        assert sweep(night) == ([], [])
    assert (len(sweep(night)[0]), night.leftovers()) == (1, (0, 0))


def test_a_killed_process_scratch_folder_goes_when_a_worker_starts_and_a_living_ones_stays(night, days_pass):
    dies = (
        "import os\nfrom taskdb.base.scratch import scratch_folder\nwith scratch_folder():\n  os.kill(os.getpid(), 9)"
    )
    subprocess.run([sys.executable, "-c", dies])
    with scratch_folder() as living:
        assert night.cli("sweep", "--json").json["scratch_removed"] == 0
        assert len(list(scratch_folders())) == 2
        days_pass(1)
        night.script(typed(night.client), RESULT)
        night.work(land=None, check=None)
        assert list(scratch_folders()) == [living]
