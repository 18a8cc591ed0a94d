"""Workers that are killed, and workers that race. Each task lands exactly once."""

import json
import os
import shutil
import signal

import pytest

from tests.support.queue import history
from tests.support.store import wait_until

# The git command at which the worker dies, whether that command still runs, and how often the agent then runs in all.
MOVE = {False: "update-ref -m task-db: land", True: "push --quiet origin *:refs/heads/night"}
STEPS = {
    "making the worktree": ("worktree add * -b", "after", 1),
    "committing the work": ("write-tree", "before", 2),
    "merging": ("merge-tree", "after", 1),
    "making the candidate": ("commit-tree -p ???????????????????????????????????????? [0-9a-f]", "after", 1),
    "checking": ("diff -z --name-only --no-ext-diff", "after", 1),
    "about to move the branch": (MOVE, "before", 1),
    "having moved the branch": (MOVE, "after", 1),
    "tidying up": ("update-ref -d", "before", 1),
}


def git_that_kills_its_caller(night, pattern, when, monkeypatch):
    """Once, and only after the worker has claimed: its first check of the tip uses some of the same commands."""
    real, folder = shutil.which("git"), night.folder / "bin"
    folder.mkdir()
    words = pattern.replace(" ", r"\ ")
    (folder / "git").write_text(
        f'#!/bin/sh\ncase "$*" in *worktree\\ add*-b*) touch {folder}/armed;; esac\n'
        f'case "$*" in *{words}*) if [ -e {folder}/armed ] && mkdir {folder}/done 2>/dev/null; then\n'
        f'  [ {when} = before ] || {real} "$@"; kill -9 $PPID; exit 1; fi;; esac\nexec {real} "$@"\n'
    )
    (folder / "git").chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")


@pytest.mark.parametrize("push", [False, True], ids=["local", "push"])
@pytest.mark.parametrize("step", STEPS)
def test_a_worker_killed_at_any_step_lands_its_task_once(night, ada, store, monkeypatch, step, push):
    pattern, when, runs = STEPS[step]
    origin, options = (night.with_origin(), ["--push"]) if push else (None, [])
    night.git("branch", "night")
    task = night.add("echo $TASKS_ATTEMPT >> a", max_attempts=1)
    git_that_kills_its_caller(night, pattern[push] if pattern is MOVE else pattern, when, monkeypatch)
    with night.start(*options) as worker:
        assert worker.wait(60) == -signal.SIGKILL

    store.move_clock("61s")
    night.work(*options)
    shown = ada.show(task)
    assert (night.landed(at=origin), shown["status"], night.runs(task)) == ([task], "completed", runs)
    assert shown["landed"]["commit"] == night.git("rev-parse", "night", at=origin)
    assert len(night.git("show", "night:a", at=origin).split()) == runs
    assert night.leftovers() == (0, 0)
    assert night.git("branch", "--list", "task-db/*", at=origin) == ""


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_a_worker_that_goes_while_its_agent_runs_costs_no_try_and_no_work(night, ada, store, number):
    task = night.add(f"mv half whole || {{ touch half {night.folder}/began; sleep 100; }}", max_attempts=1)
    with night.start() as worker:
        wait_until((night.folder / "began").exists, 60)
        worker.send_signal(number)
    store.move_clock("61s")
    night.work()
    assert (night.files(), [attempt["counts"] for attempt in ada.attempts(task)["items"]]) == ({"whole"}, [False, True])


@pytest.mark.parametrize("push", [False, True], ids=["local", "push"])
def test_two_workers_racing_on_one_branch_land_each_task_once(night, ada, monkeypatch, push):
    tasks = [night.add(f"touch file{number}", repo="project") for number in range(8)]
    origin, places = None, [night.checkout] * 2
    if push:
        origin = night.with_origin()
        night.git("clone", "-q", str(origin), str(other := night.folder / "other"))
        places[1] = other
    # Neither agent goes on until both workers have a task, so that they do race.
    night.agent = (
        f"touch {night.folder}/worker-$PPID; until [ $(ls -d {night.folder}/worker-* | wc -l) = 2 ];"
        f" do sleep 0.05; done; {night.agent}"
    )
    more = ("--repo", "project", "-c", "2", *["--push"] * push)
    workers = [night.start("--workspace", str(place), *more) for place in places]
    tallies = [json.loads(worker.communicate(timeout=200)[0]) for worker in workers]

    assert sorted(night.landed(at=origin)) == sorted(tasks)
    assert min(tally["completed"] for tally in tallies) > 0
    assert {(ada.show(task)["status"], night.runs(task)) for task in tasks} == {("completed", 1)}
    for task in tasks:
        shown = ada.show(task)
        assert shown["evidence"][-1]["commit"] == shown["landed"]["commit"]


def test_another_host_finishes_a_landing_that_waited_for_approval(night, ada, owner):
    origin = night.with_origin()
    task = night.add("touch a", repo="project")
    night.work("--push", "--approve", "*", "--repo", "project")
    owner.answer(task, "Land")
    night.git("clone", "-q", "--single-branch", f"file://{origin}", str(other := night.folder / "other"))
    night.work("--push", "--approve", "*", "--repo", "project", "--workspace", str(other))
    assert (night.landed(at=origin), night.runs(task), night.landed(at=other)) == ([task], 1, [task])


def test_a_refused_push_parks_the_worker_and_costs_no_try(night, ada, store, caplog):
    origin = night.with_origin()
    night.git("branch", "night", "main", at=origin)
    (hook := origin / "hooks/update").write_text(
        '#!/bin/sh\n[ "$1" != refs/heads/night ] || { echo protected; exit 1; }\n'
    )
    hook.chmod(0o755)
    task, other = night.add("touch a", max_attempts=1), night.add("touch b")
    night.work("--push", "--until", "5s")
    assert (history(ada, task), night.runs(other)) == (("pending", ["cant_land"]), 0)
    assert "Parked: origin refuses night" in caplog.text

    hook.unlink()
    store.move_clock("11s")
    night.work("--push")
    assert (night.landed(at=origin), night.runs(task)) == ([task, other], 1)
