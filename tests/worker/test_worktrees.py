import os
import re
import shutil
import subprocess

from tests.support.commands import ROOT, TASK_DB
from tests.support.queue import history

COMMIT = """git commit -q --allow-empty -m $TASKS_TASK_ID
printf '{"summary": "%s", "branch": "%s", "commits": []}' $PWD $TASKS_BRANCH"""


def brief(client, **fields):
    return client.add(type="fulfill_brief", input={"brief": "change it"}, **fields)["id"]


def output(client, task):
    return client.attempts(task, accepted_only=True)["items"][0]["output"]


def test_tasks_of_one_correlation_take_turns_in_one_worktree(work, git, ada, bob):
    grouped = [brief(ada, correlation_id="--force x") for _ in range(2)]
    apart = [brief(ada), brief(bob, correlation_id="--force x", assignee="ada")]

    assert work(f"mkdir busy || exit 1; sleep 0.2; rmdir busy; {COMMIT}", "--concurrency", "4")["completed"] == 4

    first, second, *others = (output(ada, task) for task in grouped + apart)
    assert first == second
    earlier, later = (ada.show(task) for task in grouped)
    assert earlier["finished_at"] < later["started_at"]
    assert len({place["summary"] for place in (first, *others)}) == 3
    assert set(git("log", "--format=%s", first["branch"]).split()) == {*grouped, "Start"}
    assert (git("log", "--format=%s", "main"), git("status", "--porcelain")) == ("Start", "")


def test_a_deleted_worktree_is_made_again_and_a_missing_branch_is_reported(work, git, ada):
    first = ada.add(type="freeform", input={"brief": "x", "execution": {"workspace": "dedicated_worktree"}})["id"]
    work(COMMIT)
    place = output(ada, first)
    shutil.rmtree(place["summary"])
    second = ada.continue_task(first)["id"]
    work(COMMIT)
    assert git("log", "--format=%s", place["branch"]).split() == [second, first, "Start"]

    git("worktree", "remove", place["summary"])
    git("branch", "-D", place["branch"])
    third = ada.continue_task(second)["id"]
    work(COMMIT)
    assert history(ada, third) == ("failed", ["no_workspace"])


def test_a_judge_gets_a_throwaway_worktree_at_its_targets_tip(work, git, ada):
    target = brief(ada)
    judge = ada.add(type="assess_brief", input={"targetTaskId": target, "successCriteria": {}}, depends_on=[target])
    work(f"git checkout -q -b its-own; {COMMIT}", "--type", "fulfill_brief")
    work("""touch junk; printf '{"scores": [], "composite": 1, "verdict": "%s"}' $(git log -1 --format=%s)""")
    assert output(ada, judge["id"])["verdict"] == target
    assert len(git("worktree", "list").splitlines()) == len(git("branch", "--list", "task-db/*").splitlines()) + 1 == 2


def test_outside_a_repository_worktree_tasks_are_left_for_another_worker(work, ada):
    task = brief(ada)
    chosen = ada.add(type="freeform", input={"brief": "x", "execution": {"workspace": "dedicated_worktree"}})["id"]
    work("true")
    assert history(ada, task) == history(ada, chosen) == ("pending", [])


def test_the_how_to_runs_as_written(cli, git, ada, monkeypatch):
    steps = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/guides/fulfil-a-brief.md").read_text(), re.DOTALL)
    monkeypatch.setenv("PATH", os.path.dirname(TASK_DB), prepend=os.pathsep)
    done = subprocess.run(["sh", "-eu", "-c", "".join(steps)], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr

    tasks = sorted(ada.list()["items"], key=lambda task: task["created_at"])
    assert [task["status"] for task in tasks] == ["completed"] * 5
    branch, fork = (ada.show(tasks[n]["id"])["latest_attempt"]["runtime"]["branch"] for n in (0, 2))
    assert (git("rev-list", "--count", branch), git("rev-parse", f"{fork}^")) == ("3", git("rev-parse", branch))
    assert ada.checkpoint(tasks[2]["id"]).decode().split() == [task["id"] for task in tasks[:3]]
    assert done.stdout.splitlines()[-1] == '"The branch has 2 new commits."'
