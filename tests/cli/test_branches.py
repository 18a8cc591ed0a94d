"""The brief says which branch has a task's code, though the agent never told the store."""

import json
import subprocess

import pytest

from tests.support.commands import program
from tests.support.store import wait_until


@pytest.fixture
def git(tmp_path, monkeypatch):
    subprocess.run(["git", "init", "--quiet", "--initial-branch=main", tmp_path / "site"], check=True)
    monkeypatch.chdir(tmp_path / "site")
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]

    def run(*words):
        subprocess.run(["git", *identity, *words], check=True, capture_output=True)

    run("commit", "--allow-empty", "-m", "first")
    return run


@pytest.mark.parametrize(
    "later", [("note", "ID", "half"), ("update", "ID", "-s", "paused"), ("save-end",), ("switch", "OTHER")]
)
def test_a_branch_made_after_the_start_is_heard_of(cli, ada, git, later):
    ids = {"ID": ada.add("task", repo="site")["id"], "OTHER": ada.add("other", repo="site")["id"]}
    cli("start", ids["ID"])
    git("switch", "-c", "feature/mail")
    cli(*(ids.get(word, word) for word in later))
    assert [attempt["branch"] for attempt in ada.attempts(ids["ID"])["items"]] == ["feature/mail"]


def test_resuming_from_the_main_branch_keeps_the_one_with_the_work(cli, ada, git, tmp_path, monkeypatch):
    task = ada.add("task", repo="site")["id"]
    git("worktree", "add", "-b", "mail", "../mail")
    monkeypatch.chdir(tmp_path / "mail")
    cli("claim", task), cli("release", task)
    monkeypatch.chdir(tmp_path / "site")
    cli("claim", task), cli("note", task, "back again")
    assert "    git branch: mail\n" in cli("brief").out


def test_the_end_hook_reads_the_folder_that_the_host_names(cli, ada, git, tmp_path, monkeypatch):
    ada.start(task := ada.add("task", repo="site")["id"])
    git("switch", "-c", "mail")
    monkeypatch.chdir(tmp_path)
    program("hook", "session-end", stdin=json.dumps({"cwd": str(tmp_path / "site")}).encode())
    wait_until(lambda: ada.attempts(task)["items"][0]["branch"] == "mail")


def test_another_repositorys_branch_is_not_the_tasks(cli, ada, git):
    task = ada.add("task", repo="api")["id"]
    cli("start", task)
    assert ada.brief()["in_hand"]["branch"] is None


def test_a_detached_head_names_no_branch(cli, ada, git):
    git("switch", "--detach")
    cli("start", ada.add("task", repo="site")["id"])
    assert ada.brief()["in_hand"]["branch"] is None
