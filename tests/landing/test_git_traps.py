"""What git does by default that would harm the owner's checkout, or land something that was never checked."""

import subprocess

import pytest

from tests.support.queue import history

COMMIT = "git -c user.name=a -c user.email=a@b commit -q"


def test_a_land_branch_that_the_owner_has_checked_out_is_fast_forwarded_there(night):
    night.git("switch", "-c", "night")
    (night.checkout / "app.txt").write_text("unsaved\n")
    task = night.add("touch a")
    night.work()
    assert (night.landed(), (night.checkout / "a").exists()) == ([task], True)
    assert night.git("status", "--porcelain") == "M app.txt"


@pytest.mark.parametrize("name", ["app.txt", ".env"])
def test_the_owners_unsaved_and_ignored_files_hold_up_the_landing(night, ada, store, name):
    night.git("switch", "-c", "night"), night.git("config", "merge.autoStash", "true")
    (night.checkout / name).write_text("the owner's\n")
    task = night.add(f"echo agent > {name}; git add -f {name}", max_attempts=1)
    night.work("--once")
    assert ((night.checkout / name).read_text(), night.landed()) == ("the owner's\n", [])
    assert name in ada.show(task)["latest_attempt"]["reason"]

    (night.checkout / name).unlink()
    store.move_clock("11s")
    night.work()
    assert (night.landed(), night.runs(task)) == ([task], 1)


@pytest.mark.parametrize("place", ["checked out", "elsewhere", "origin"])
def test_a_commit_that_the_owner_drops_during_the_checks_stays_dropped(night, place):
    night.git("switch", "-c", "night")
    night.commit({"dropped": ""})
    rewind, origin = f"git -C {night.checkout} reset -q --hard main", None
    if place != "checked out":
        night.git("switch", "main")
        origin = night.with_origin() if place == "origin" else None
        rewind = f"git -C {origin or night.checkout} branch -f night main"
    night.add("touch a")
    check = f"if [ -e a ] && mkdir {night.folder}/once; then {rewind}; fi"
    night.work(*["--push"] * bool(origin), check=check)
    assert night.git("ls-tree", "--name-only", "night", at=origin).split() == [".gitignore", "a", "app.txt"]


def test_nor_does_it_come_back_with_work_that_was_sent_back(night, owner):
    night.git("branch", "night")
    night.commit_on("night", {"dropped": ""})
    task = night.add("touch a$TASKS_ATTEMPT")
    night.work("--approve", "*")
    night.git("branch", "-f", "night", "main")
    owner.answer(task, "Send back")
    night.work()
    assert night.files() == {"a1", "a2"}


def test_a_branch_in_a_rebase_is_left_alone(night, ada):
    night.git("switch", "-c", "night")
    night.commit({"b": ""})
    subprocess.run(["git", "rebase", "--exec", "false", "main"], capture_output=True)
    task = night.add("touch a")
    night.work("--once")
    assert ("being rebased" in ada.show(task)["latest_attempt"]["reason"], night.landed()) == (True, [])
    night.git("rebase", "--continue")


@pytest.mark.parametrize(
    "script",
    [
        f"touch a; git add a; {COMMIT} -m x; git push -q . HEAD:night",
        f"git checkout -q night; touch a; git add a; {COMMIT} -m x",
    ],
)
def test_the_worker_stops_if_an_agent_moves_the_branch_itself(night, ada, caplog, script):
    task, other = night.add(script, max_attempts=1), night.add("touch b")
    assert night.run().status == 1
    assert "put unchecked commits on night" in caplog.text
    assert (ada.show(task)["status"], night.runs(other), night.files(f"task-db/{task[:8]}")) == ("pending", 0, {"a"})


@pytest.mark.parametrize(
    "script",
    [
        "git checkout -q night; touch a",
        f"git checkout -q -b mine; touch a; git add a; {COMMIT} -m x",
        "git checkout -q --detach; touch a; touch $(git rev-parse --git-dir)/index.lock",
    ],
)
def test_work_is_taken_from_the_files_wherever_the_agent_left_head(night, script):
    task = night.add(script)
    night.work()
    assert (night.landed(), night.files(), night.git("rev-list", "--count", "night")) == ([task], {"a"}, "2")


def test_caches_and_what_prepare_made_stay_out(night):
    night.add("test -e 'made [1]/tool' && mkdir -p src/__pycache__ && touch src/a src/__pycache__/a.pyc; git add -A")
    night.work(
        "--prepare", "mkdir 'made [1]'; touch 'made [1]/tool'; echo lock >> app.txt", check="test -e 'made [1]/tool'"
    )
    assert (night.files(), night.git("diff", "--name-only", "main", "night")) == ({"src/a"}, "src/a")


@pytest.mark.parametrize(
    ("script", "complaint"),
    [
        ("printf '<<<<<<< HEAD\\na\\n=======\\nb\\n>>>>>>> x\\n' > 'a b'", "Conflict markers are left in: a b"),
        ("git init -q inner; touch inner/a", "repositories of their own"),
        (f"git init -q inner; (cd inner; {COMMIT} --allow-empty -m x); git add inner", "of their own"),
        (f"mkdir link; git update-index --add --cacheinfo 160000,{'1' * 40},link", "adds a repository"),
    ],
)
def test_markers_and_nested_repositories_fail_the_try(night, ada, script, complaint):
    task = night.add(script, max_attempts=1)
    night.work()
    assert (history(ada, task), night.landed()) == (("failed", ["bad_change"]), [])
    assert complaint in ada.show(task)["latest_attempt"]["reason"]
    # A nested repository is on no branch, so the worktree is all there is of it.
    assert night.leftovers() == (int("inner" in script), 1)


def test_the_repositorys_hooks_never_run_and_no_identity_is_needed(night):
    for name in ("post-checkout", "pre-commit", "prepare-commit-msg", "post-merge", "reference-transaction"):
        (hook := night.checkout / ".git/hooks" / name).write_text(f"#!/bin/sh\ntouch {night.folder}/hooked; exit 1\n")
        hook.chmod(0o755)
    night.git("config", "commit.gpgSign", "true")
    task = night.add("touch a")
    night.work()
    assert (night.landed(), (night.folder / "hooked").exists()) == ([task], False)
    assert night.git("log", "-1", "--format=%an", "night") == "task-db"


def test_submodules_are_filled_and_their_worktrees_removed(night, ada):
    night.git("init", "-q", str(library := night.folder / "library"))
    night.commit({"lib.txt": "x"}, at=library)
    night.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(library), "vendor")
    night.git("commit", "-qm", "Add it")
    task = night.add("cp vendor/lib.txt a")
    night.work(check="test -e vendor/lib.txt")
    assert (night.landed(), night.leftovers()) == ([task], (0, 0))

    edits = ("echo y > vendor/lib.txt", f"cd vendor; {COMMIT} --allow-empty -m x")
    inside = [night.add(script, max_attempts=1) for script in edits]
    night.work()
    assert ([history(ada, task) for task in inside], night.leftovers()) == ([("failed", ["bad_change"])] * 2, (2, 2))


def test_odd_file_names_land_and_an_edit_after_the_proposal_is_not_deleted(night, owner):
    task = night.add(r"""touch -- '-rf' "$(printf 'new\nline')" "$(printf 'b\377d')" ':(glob)*'""")
    night.work("--approve", "*")
    (worktree,) = night.folder.glob(f"tasks-home/workspaces/*/{task}")
    (worktree / "by-the-owner").touch()
    owner.answer(task, "land")
    night.work("--approve", "*")
    assert len(night.files()) == 4
    assert night.files(f"task-db/{task[:8]}") - night.files() == {"by-the-owner"}
