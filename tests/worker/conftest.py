import subprocess

import pytest


@pytest.fixture
def git(tmp_path, monkeypatch):
    """Makes the working folder a repository with one commit, and runs git there."""
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "agent")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "agent@example.test")
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")

    def run(*arguments):
        return subprocess.run(["git", *arguments], check=True, capture_output=True, text=True).stdout.strip()

    run("init", "-b", "main")
    run("commit", "--allow-empty", "-m", "Start")
    return run


@pytest.fixture
def work(cli):
    """Runs a worker in this process until the queue is empty."""
    return lambda command, *options: cli("worker", "--exec", command, "--until-empty", "--json", *options).json
