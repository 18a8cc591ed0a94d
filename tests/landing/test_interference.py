"""An owner or an agent does something unusual in mid-flight. No work is lost, and no try is spent unfairly."""

import json
import logging
import shlex
import shutil

from tests.support.queue import history

ID = "-c user.name=o -c user.email=o@x"


def test_an_agent_that_branches_from_main_does_not_undo_what_has_landed(night):
    night.add("touch a")
    night.add("git checkout -q -b mine main; touch b", max_attempts=1)
    night.work()
    assert night.files() == {"a", "b"}


def test_a_task_made_on_a_tip_that_broke_prepare_lands_once_the_tip_is_mended(night, ada):
    other = night.folder / "other"
    owner_breaks_it = (
        f"git worktree add -q {other} night; (cd {other}; touch bad; git add bad; git {ID} commit -qm bad); "
        f"git worktree remove {other}"
    )
    night.add(owner_breaks_it)
    task = night.add("touch a", max_attempts=1)
    night.work("--prepare", "test ! -e bad")
    assert history(ada, task) == ("pending", ["red_tip"])
    (
        night.git("switch", "night"),
        night.git("rm", "bad"),
        night.git("commit", "-qm", "Mend"),
        night.git("switch", "main"),
    )
    night.work("--prepare", "test ! -e bad")
    assert history(ada, task) == ("completed", ["red_tip", "completed"])


def test_a_retry_can_mend_work_that_breaks_prepare(night, ada, cli):
    task = night.add("if [ -e bad ]; then mv bad good; else touch bad; fi", max_attempts=1)
    night.work("--prepare", "test ! -e bad")
    assert cli("retry", task).status == 0
    night.work("--prepare", "test ! -e bad")
    assert history(ada, task) == ("completed", ["check_failed", "completed"])


def test_a_worker_without_an_agent_does_not_spin_on_work_that_is_in_another_clone(night, ada, owner, cli):
    shutil.copytree(night.checkout, clone := night.folder / "second" / "project")
    task = night.add("touch a")
    night.work("--approve", "*")
    owner.answer(task, "Land")
    cli("worker", "--workspace", str(clone), "--land", "night", "--until-empty", "--max-tasks", "8")
    assert len(history(ada, task)[1]) <= 2, history(ada, task)


def test_a_refused_task_branch_does_not_run_the_agent_again(night, ada, store):
    origin = night.with_origin()
    (hook := origin / "hooks/update").write_text("#!/bin/sh\ncase $1 in refs/heads/task-db/*) exit 1;; esac\n")
    hook.chmod(0o755)
    task = night.add("touch a")
    night.work("--push", "--once")
    store.move_clock("11s")
    night.work("--push", "--once")
    assert night.runs(task) == 1, history(ada, task)


def test_looking_at_a_failed_tasks_branch_costs_no_try(night, ada, cli):
    task = night.add("if [ -e broken ]; then mv broken fine; else touch broken; fi", max_attempts=1)
    night.work()
    night.git("switch", f"task-db/{task[:8]}")
    cli("retry", task)
    night.work("--once")
    assert history(ada, task) == ("pending", ["check_failed", "cant_land"])


def test_work_in_a_folder_that_prepare_made_is_not_deleted(night):
    night.add("echo x > migrations/001.sql; touch a")
    night.work("--prepare", "mkdir -p migrations")
    assert night.files() == {"a", "migrations/001.sql"}, night.leftovers()


def test_secrets_are_masked_everywhere(night, ada, monkeypatch, caplog):
    caplog.set_level(logging.INFO)
    monkeypatch.setenv("SOME_API_KEY", "sk-0123456789")
    monkeypatch.setenv("DEPLOY_PRIVATE_KEY", "-----BEGIN KEY-----\nMIIEvQIBADANBgkq\n-----END KEY-----")
    task = night.add("""echo "$DEPLOY_PRIVATE_KEY" > key.pem; echo "{\\"summary\\": \\"used $SOME_API_KEY\\"}" """)
    night.work(check="KEY=sk-0123456789 true")
    leaks = {
        "log": "sk-0123456789" in caplog.text,
        "landing": "sk-0123456789" in json.dumps(ada.show(task)["landing"]),
        "diff": "MIIEvQIBADANBgkq" in ada.diff(task)["diff"],
    }
    assert not any(leaks.values()), leaks


def test_a_branch_deleted_while_the_worker_runs_starts_again(night, ada):
    task = night.add("touch a; git branch -q -D night")
    night.work("--once")
    assert (night.runs(task), night.landed()) == (1, [task])


def test_check_alone_sees_no_change_after_the_owner_switches_branch(night, ada):
    night.git("switch", "-c", "feature"), night.commit({"owners": ""})
    task = night.add(f"git -C {night.checkout} switch -q main; echo I refuse")
    night.work(land=None)
    assert history(ada, task) == ("pending", ["no_change"])


def test_a_prerequisite_that_landed_with_one_dependant_is_not_merged_again(night, ada):
    first = night.add("touch table scaffold")
    night.work(land=None)
    second = night.add("rm scaffold; touch b", depends_on=[first])
    night.add("touch c", depends_on=[first, second])
    night.work()
    assert night.files() == {"table", "b", "c"}


def test_a_huge_until_is_refused(night):
    assert night.run("--until", "999999999d").error["code"] == "invalid"


def test_a_submodule_edit_survives_a_merge_of_the_tip(night, owner):
    night.git("init", "-q", str(library := night.folder / "library"))
    night.commit({"lib.txt": "x"}, at=library)
    night.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(library), "vendor")
    night.git("commit", "-qm", "Add it")
    task = night.add(
        "test $TASKS_ATTEMPT != 1 || echo work > vendor/lib.txt; task-db ask $TASKS_TASK_ID Q$TASKS_ATTEMPT"
    )
    night.add("touch b")
    night.work()
    owner.answer(task, "Go on")
    night.work()
    (worktree,) = night.folder.glob(f"tasks-home/workspaces/*/{task}")
    assert (worktree / "vendor/lib.txt").read_text() == "work\n"


def test_the_digests_command_keeps_the_tries(night, ada, owner, store, cli):
    task = night.add("if [ $TASKS_ATTEMPT -le 3 ]; then touch broken; else rm broken; sed -i s/two/agent/ app.txt; fi")
    night.work("--tries", "6", "--approve", "*")
    night.commit_on("night", {"app.txt": "one\nowner\nthree\n"})
    owner.answer(task, "Land")
    cli(*shlex.split(store.value("SELECT command FROM tasks.task_landings WHERE task_id = %s", [task]))[1:])
    assert history(ada, task)[0] == "pending", history(ada, task)


def test_a_branch_that_the_owner_has_checked_out_is_not_deleted(night, owner):
    task = night.add("touch a")
    night.work("--approve", "*")
    (worktree,) = night.folder.glob(f"tasks-home/workspaces/*/{task}")
    # Git lets a branch be checked out in one place only, so this is how the owner tries the change.
    night.git("worktree", "remove", str(worktree)), night.git("switch", f"task-db/{task[:8]}")
    owner.answer(task, "Land")
    night.work("--approve", "*")
    assert night.git("status", "--porcelain") == ""


def test_commits_that_an_agent_put_on_the_branch_are_noticed_after_its_worker_was_killed(night):
    night.add(f"touch a; git add a; git {ID} commit -qm x; git push -q . HEAD:night; kill -9 $PPID; sleep 100")
    with night.start() as worker:
        assert worker.wait(60) == -9
    assert "put unchecked commits on night" in night.run().error["message"]
