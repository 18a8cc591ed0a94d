"""Before the first claim and after the last: refusing what could never work, and finishing what a crash left."""

import logging
import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from taskdb.base.scratch import scratch_folder
from taskdb.db.private import home
from taskdb.errors import Invalid, TaskDBError
from taskdb.landing.branch import Blocked
from taskdb.landing.commands import CANT_START, Finished
from taskdb.landing.git import GitFailed, turn
from taskdb.landing.proving import Prover
from taskdb.landing.setback import Setback, Stopped
from taskdb.landing.site import Site
from taskdb.landing.worktree import TaskWorktree

log = logging.getLogger("taskdb.worker")

_EDITABLE_INSTALLS = """
import importlib.metadata, json, urllib.parse
for package in importlib.metadata.distributions():
    origin = json.loads(package.read_text("direct_url.json") or "{}")
    if origin.get("dir_info", {}).get("editable"):
        print(urllib.parse.unquote(origin["url"]).removeprefix("file://"))
"""


@contextmanager
def opened(site: Site) -> Iterator[None]:
    with home.usable(site.client.settings.home):
        site.repository.worktrees.parent.mkdir(mode=0o700, exist_ok=True)
        site.repository.worktrees.mkdir(exist_ok=True)
    try:
        with _refusing(site):
            tip, is_new = _starting_point(site)
            log.info("Checking %s at %s.", site.branch.name, tip[:12])
            with site.landing_turn(lambda: False):
                _require_startable(site.check_tip(tip, lambda: None))
            if is_new:
                site.branch.create(tip)
            if site.options.branch:
                site.look_after_killed_runs()
                site.settle_candidates(site.tip())
        _tidy_all(site)
        yield
    finally:
        _tidy_all(site)
        # Another worker may be checking in it, and will remove it in its turn.
        with suppress(Stopped), site.landing_turn(lambda: True):
            site.prover.remove()


def try_out(site: Site) -> tuple[str, bool, list[Finished]]:
    """Returns the tip, whether the branch would be new, and each command's result. Nothing stays behind."""
    results: list[Finished] = []
    with _refusing(site), scratch_folder() as scratch:
        tip, is_new = _starting_point(site)
        prover = Prover(site.repository, scratch / "check", site.commands, site.options)
        try:
            _require_startable(prover.prove(tip, lambda: None, note=results.append))
        finally:
            prover.remove()
    return tip, is_new, results


def editable_install_warning(site: Site) -> str | None:
    """Such an install makes the checks import the owner's checkout, and so pass whatever the agent did."""
    checkout = site.git.run("rev-parse", "--show-toplevel")[1].strip()
    programs = filter(None, (shutil.which(command.split()[0]) for command in site.options.checks))
    pythons = [Path(program).with_name("python") for program in programs] + [shutil.which("python3")]
    for python in dict.fromkeys(str(python) for python in pythons if python and os.access(python, os.X_OK)):
        found = subprocess.run(
            [python, "-I", "-c", _EDITABLE_INSTALLS], capture_output=True, text=True, errors="replace"
        )
        if checkout and any(Path(line).is_relative_to(checkout) for line in found.stdout.splitlines()):
            return (
                f"{python} has an editable install of {checkout}, so a check may import that and not the change. "
                "Put the worktree first, as in --check 'PYTHONPATH=src pytest', or make a venv with --prepare."
            )
    return None


def _starting_point(site: Site) -> tuple[str, bool]:
    site.branch.check_name()
    for command in (*site.options.prepare, *site.options.checks):
        if subprocess.run(["/bin/sh", "-n", "-c", command], stdin=subprocess.DEVNULL, capture_output=True).returncode:
            raise Invalid(f"{site.runner.secrets.masked(command)[:80]!r} is not a shell command", "Check its quotes.")
    if site.options.push and site.git.run("remote", "get-url", "origin")[0]:
        raise Invalid("--push needs a remote called origin", "Add one with `git remote add origin URL`.")
    if tip := site.branch.find():
        return tip, False
    if start := site.git.commit_at(f"refs/heads/{site.branch.name}") or site.git.commit_at("HEAD"):
        return start, True
    raise Invalid("the repository has no commit to start from", "Make a first commit.")


def _require_startable(failure: Finished | None) -> None:
    if failure and failure.exit_code in CANT_START:
        raise Invalid(
            f"can't start: {failure.account(300)}",
            "It runs in a worktree with only committed files. Commit it, give its full path, or use --prepare.",
        )


@contextmanager
def _refusing(site: Site) -> Iterator[None]:
    try:
        yield
    except (Blocked, GitFailed, Setback) as error:
        raise Invalid(site.runner.secrets.masked(str(error)), "Fix that, and start the worker again.") from None


def _tidy_all(site: Site) -> None:
    """For tasks that have ended since a worker last had them, and for a worker that died before it could tidy."""
    for worktree in TaskWorktree.all_in(site.repository):
        with suppress(Stopped, TaskDBError, GitFailed, OSError), turn(worktree.lock, lambda: True):
            site.tidy(worktree)
