import json
import shlex
import subprocess
from pathlib import Path

import pytest

from tests.support.commands import TASK_DB

# It fails while a file called "broken" exists.
CHECK = "test ! -e broken || { echo 'the broken file is there'; exit 1; }"


class Night:
    """A repository, and tasks whose agent runs a shell script that the test gives for each."""

    def __init__(self, folder, cli, client, store):
        self.folder, self.checkout = folder, folder / "project"
        self.cli, self.client, self.store = cli, client, store
        (folder / "scripts").mkdir()
        (folder / "prompts").mkdir()
        self.agent = f"cat > {folder}/prompts/$TASKS_TASK_ID-$TASKS_ATTEMPT; . {folder}/scripts/$TASKS_TASK_ID"
        self.checkout.mkdir()
        self.git("init", "-q", "-b", "main")
        self.commit({"app.txt": "one\ntwo\nthree\n", ".gitignore": ".env\n"})

    def git(self, *arguments, at=None):
        identity = ("-c", "user.name=owner", "-c", "user.email=owner@example.test")
        done = subprocess.run(["git", *identity, "-C", at or self.checkout, *arguments], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def commit(self, files, message="By the owner", at=None):
        for name, text in files.items():
            (path := Path(at or self.checkout, name)).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        self.git("add", *files, at=at)
        self.git("commit", "-q", "-m", message, at=at)
        return self.git("rev-parse", "HEAD", at=at)

    def commit_on(self, branch, files):
        """As the owner would in another terminal."""
        self.git("worktree", "add", "-q", str(elsewhere := self.folder / "elsewhere"), branch)
        commit = self.commit(files, at=elsewhere)
        self.git("worktree", "remove", str(elsewhere))
        return commit

    def add(self, script, content="A task", **fields):
        task = self.client.add(content, **fields)["id"]
        self.script(task, script)
        return task

    def script(self, task, script):
        (self.folder / "scripts" / task).write_text(script + "\n")

    def options(self, *more, land="night", check=CHECK):
        return [
            "--exec",
            self.agent,
            *(["--land", land] if land else []),
            *(["--check", check] if check else []),
            *more,
        ]

    def run(self, *more, **choices):
        ending = [] if {"--once", "--dry-run"} & set(more) else ["--until-empty"]
        return self.cli("worker", *self.options(*more, **choices), *ending, "--json")

    def work(self, *more, **choices):
        return {ending: number for ending, number in self.run(*more, **choices).json.items() if number}

    def start(self, *more, command=(TASK_DB,), **choices):
        """As a process of its own."""
        return subprocess.Popen(
            [*command, "worker", *self.options(*more, **choices), "--until-empty", "--json"], stdout=subprocess.PIPE
        )

    def prompt(self, task, attempt):
        return (self.folder / "prompts" / f"{task}-{attempt}").read_text()

    def runs(self, task):
        return len(list((self.folder / "prompts").glob(f"{task}-*")))

    def landed(self, branch="night", at=None):
        """The tasks on the branch, oldest first."""
        return self.git("log", "--reverse", "--format=%(trailers:key=Task,valueonly)", branch, at=at).split()

    def files(self, branch="night"):
        return set(self.git("ls-tree", "-r", "--name-only", branch).splitlines()) - {"app.txt", ".gitignore"}

    def leftovers(self):
        """The worktrees and task branches that are left."""
        return len(self.git("worktree", "list").splitlines()) - 1, self.git("branch", "--list", "task-db/*").count("/")

    def judge(self, verdict, reason="It reads well"):
        answer = shlex.quote(json.dumps({"verdict": verdict, "reason": reason}))
        return "--judge", f"exec:cat >> {self.folder}/judged; echo {answer}"

    def with_origin(self):
        self.git("clone", "-q", "--bare", ".", str(origin := self.folder / "origin.git"))
        self.git("remote", "add", "origin", str(origin))
        return origin


@pytest.fixture
def night(tmp_path, cli, ada, store, monkeypatch):
    night = Night(tmp_path, cli, ada, store)
    monkeypatch.chdir(night.checkout)
    return night
