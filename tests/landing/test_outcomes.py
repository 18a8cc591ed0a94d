"""A worker with --land, a real repository and scripted agents: each way that a task can go."""

import json
import shlex

import pytest

from tests.support.orders import post
from tests.support.queue import history


def test_checked_work_lands_as_one_commit_and_leaves_nothing_behind(night, ada, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "sk-0123456789")
    (night.checkout / "app.txt").write_text("the owner's unsaved edit\n")
    before = night.git("status", "--porcelain"), night.git("rev-parse", "HEAD")
    script = (
        "echo $SOME_API_KEY > a; git add a; git -c user.name=a -c user.email=a@b commit -qm x; echo b > b; echo Did it"
    )
    task = night.add(script, "--add $(touch pwned) a and b")
    assert night.work(check="test -e b && echo fine $SOME_API_KEY && ! env | grep TASKS_ || test ! -e a") == {
        "completed": 1
    }

    shown, commit = ada.show(task), night.git("rev-parse", "night")
    assert (shown["checked"], shown["landed"]) == (True, {"branch": "night", "commit": commit})
    assert [(e["attempt"], e["commit"], e["exit_code"], e["output"]) for e in shown["evidence"]] == [
        (1, commit, 0, "fine [secret]\n")
    ]
    assert night.git("log", "--format=%B", "main..night") == f"--add $(touch pwned) a and b\n\nDid it\n\nTask: {task}"
    assert "+[secret]" in ada.diff(task)["diff"]
    assert (night.files(), night.leftovers()) == ({"a", "b"}, (0, 0))
    assert (night.git("status", "--porcelain"), night.git("rev-parse", "HEAD")) == before


def test_a_failed_check_goes_back_to_the_agent_with_its_output_and_its_work(night, ada):
    task = night.add("if [ -e broken ]; then mv broken mended; else touch broken; task-db done $TASKS_TASK_ID; fi")
    night.work()
    assert (history(ada, task), night.files()) == (("completed", ["check_failed", "completed"]), {"mended"})
    assert "the broken file is there" in night.prompt(task, 2)
    assert [evidence["exit_code"] for evidence in ada.show(task)["evidence"]] == [1, 1, 0]


def test_a_task_that_runs_out_of_tries_fails_and_keeps_its_branch(night, ada):
    task = night.add("echo $TASKS_ATTEMPT > broken; echo 'All tests pass.'")
    behind = night.add("touch never", depends_on=[task])
    assert night.work("--tries", "2") == {"released": 1, "failed": 1}
    assert (night.landed(), ada.show(behind)["blocked"], night.leftovers()) == ([], True, (0, 1))
    assert night.git("show", f"task-db/{task[:8]}:broken") == "2"


def test_a_flaky_check_is_repeated_once_and_one_that_edits_files_fails(night, ada):
    flaky = night.add("touch a")
    night.work(check=f"test ! -e a || ! mkdir {night.folder}/flaked")
    assert history(ada, flaky) == ("completed", ["completed"])

    formatted = night.add("touch b", max_attempts=1)
    night.work(check="test ! -e b || echo more >> app.txt")
    assert "changed tracked files" in ada.show(formatted)["latest_attempt"]["reason"]
    assert night.landed() == [flaky]


@pytest.mark.parametrize("junk", ["true", "mkdir -p __pycache__; touch __pycache__/a.pyc; git add -A"])
def test_no_change_waits_for_the_owner_with_the_agents_words(night, ada, owner, junk):
    task = night.add(f"{junk}; echo 'I will not do that.'", type="freeform", input={"brief": "x"})
    assert night.work() == {"released": 1}
    (question,) = owner.questions()["items"]
    assert "I will not do that." in question["question"]

    night.script(task, "touch a")
    owner.answer(task, "It is allowed")
    assert (night.work(), night.files()) == ({"completed": 1}, {"a"})
    assert "It is allowed" in night.prompt(task, 2)


@pytest.mark.parametrize(
    ("script", "option", "code"),
    [
        ("exit 3", (), "agent_failed"),
        ("while :; do echo busy; sleep 0.1; done", ("--timeout", "1s"), "agent_timed_out"),
        ("sleep 100", ("--stall", "0.5"), "agent_stalled"),
        ("task-db release $TASKS_TASK_ID", (), "released"),
    ],
)
def test_an_agent_that_gets_nowhere_costs_a_try_and_backs_off(night, ada, script, option, code):
    task = night.add(f"touch half; {script}")
    night.work("--once", *option)
    (attempt,) = ada.attempts(task)["items"]
    assert (attempt["error_code"], attempt["counts"], bool(ada.show(task)["not_before"])) == (code, True, True)
    assert night.files(f"task-db/{task[:8]}") == {"half"}


def test_until_empty_waits_out_a_back_off(night, ada, store):
    task = night.add("test $TASKS_ATTEMPT = 2 && touch a")
    night.work("--once")
    store.move_clock("7s")
    assert (night.work(), night.landed()) == ({"completed": 1}, [task])


def test_an_agent_that_calls_fail_is_taken_at_its_word(night, ada):
    task = night.add("touch a; task-db fail $TASKS_TASK_ID --reason impossible")
    assert (night.work(), history(ada, task), night.landed()) == ({"failed": 1}, ("failed", ["failed"]), [])


def test_a_conflict_comes_back_with_markers_and_costs_no_try(night, ada, owner):
    resolve = "grep -q '<<<<<<<' app.txt && printf 'both\\n' > app.txt"
    task = night.add(f"if [ $TASKS_ATTEMPT = 1 ]; then sed -i s/two/agent/ app.txt; else {resolve}; fi", max_attempts=1)
    night.work("--approve", "*")
    night.commit_on("night", {"app.txt": "one\nowner\nthree\n"})
    owner.answer(task, "Land")
    night.work("--approve", "*")
    assert history(ada, task) == ("pending", ["needs_approval", "conflict", "needs_approval"])
    assert "They conflict in: app.txt" in night.prompt(task, 3)

    owner.answer(task, "yes")
    night.work("--approve", "*")
    assert (night.git("show", "night:app.txt"), night.landed()) == ("both", [task])


def test_a_branch_that_moves_during_the_checks_is_checked_again_without_the_agent(night, ada):
    task = night.add("touch a")
    move = "git branch -f night $(git -c user.name=o -c user.email=o@x commit-tree -p night -m moved night^{tree})"
    night.work(check=f"if [ -e a ] && mkdir {night.folder}/once; then {move}; fi")
    assert night.git("log", "--format=%s", "main..night").splitlines() == ["A task", "moved"]
    assert (night.runs(task), len({evidence["commit"] for evidence in ada.show(task)["evidence"]})) == (1, 2)


def test_a_question_frees_the_slot_and_the_answer_is_in_the_next_prompt(night, ada, owner):
    asking = night.add("test -e half && touch whole || { touch half; task-db ask $TASKS_TASK_ID 'Which colour?'; }")
    other = night.add("touch other")
    assert (night.work("--tries", "1"), night.landed()) == ({"released": 1, "completed": 1}, [other])
    owner.answer(asking, "Blue")
    night.work("--tries", "1")
    assert ("Blue" in night.prompt(asking, 2), night.files()) == (True, {"other", "half", "whole"})


def test_approval_survives_a_newer_tip_and_the_stored_command_lands_it_with_no_agent(night, ada, owner, store, cli):
    night.commit({"tests/test_a.py": "assert True\n"})
    moved, free = night.add("git mv tests/test_a.py old.py"), night.add("touch a")
    assert night.work("--approve", "tests/*") == {"released": 1, "completed": 1}
    assert "tests/test_a.py" in owner.questions()["items"][0]["question"]

    owner.answer(moved, option=1)
    untouched = night.add("touch b")
    command = store.value("SELECT command FROM tasks.task_landings WHERE task_id = %s", [moved])
    assert cli(*shlex.split(command)[1:]).status == 0
    assert (night.landed(), night.runs(moved), night.runs(untouched)) == ([free, moved], 1, 0)
    assert [evidence["attempt"] for evidence in ada.show(moved)["evidence"]] == [1, 2]


def test_other_words_send_the_work_back_and_an_untrusted_task_always_asks(night, ada, owner):
    task = night.add("echo $TASKS_ATTEMPT > a", source="inbox")
    night.work("--include-untrusted")
    owner.answer(task, "Call it b instead")
    night.work("--include-untrusted")
    assert ("Call it b instead" in night.prompt(task, 2), night.landed()) == (True, [])
    assert history(ada, task) == ("pending", ["needs_approval"] * 2)


def test_the_judges_no_binds_and_is_given_once_for_a_change(night, ada):
    task = night.add("echo shortcut > a", acceptance=["It has a test"])
    night.work(*night.judge("no", "There is no test"), "--tries", "2")
    judged = (night.folder / "judged").read_text()
    assert (judged.count("<diff>"), "It has a test" in judged, "+shortcut" in judged) == (1, True, True)
    assert (history(ada, task), night.landed()) == (("failed", ["judge_refused"] * 2), [])
    assert "There is no test" in night.prompt(task, 2)


@pytest.mark.parametrize(("verdict", "ending"), [("yes", "completed"), ("perhaps", "needs_approval")])
def test_no_verdict_is_neither_yes_nor_no(night, ada, verdict, ending):
    task = night.add("touch a")
    night.work(*night.judge(verdict))
    assert history(ada, task)[1] == [ending]


def test_a_red_tip_takes_only_urgent_tasks_and_counts_no_try(night, ada, caplog):
    night.commit({"broken": ""})
    usual = night.add("touch a")
    assert (night.work(), night.runs(usual)) == ({}, 0)
    assert caplog.text.count("The checks fail on night itself") == 1

    repair = night.add("touch tried; test $TASKS_ATTEMPT = 1 || rm broken", priority=3, max_attempts=1)
    night.work("--once")
    night.store.move_clock("11s")
    night.work()
    assert (night.landed(), history(ada, repair)[1]) == ([repair, usual], ["still_red", "completed"])
    assert "already fail without your change" in night.prompt(repair, 1)


def test_a_failure_that_is_the_tips_keeps_the_work_for_when_it_is_green(night, ada):
    task = night.add(f"touch a {night.folder}/outage", max_attempts=1)
    check = f"test ! -e {night.folder}/outage"
    night.work(check=check)
    assert history(ada, task) == ("pending", ["red_tip"])
    (night.folder / "outage").unlink()
    night.work(check=check)
    assert (night.landed(), night.runs(task)) == ([task], 1)


def test_a_task_gets_its_storys_words_and_its_prerequisites_code_and_summary(night, ada):
    story = ada.add("Password reset", kind="story", description="For everyone")["id"]
    first = night.add("touch table; echo 'Made the table'", parent_id=story)
    second = night.add("test -e table && touch mail", parent_id=story, depends_on=[first], acceptance=["It expires"])
    night.work("--once")
    # The owner squashes the branch into main, and deletes it.
    night.git("merge", "--squash", "night"), night.git("commit", "-m", "Squashed"), night.git("branch", "-D", "night")
    night.work()
    assert [words in night.prompt(second, 1) for words in ("For everyone", "Made the table", "It expires")] == [
        True
    ] * 3
    assert (night.files(), ada.show(story)["status"]) == ({"table", "mail"}, "completed")


def test_check_alone_keeps_the_branch_which_a_dependant_then_merges(night, ada):
    first = night.add("touch table")
    assert night.work(land=None) == {"completed": 1}
    shown = ada.show(first)
    assert (shown["checked"], shown["landed"], night.leftovers()) == (True, None, (0, 1))
    assert shown["evidence"][0]["commit"] == night.git("rev-parse", f"task-db/{first[:8]}")

    idle, second = (night.add(script, depends_on=[first]) for script in ("true", "test -e table && touch mail"))
    night.work()
    assert (history(ada, idle)[1], night.landed(), night.files()) == (["no_change"], [second], {"table", "mail"})


def test_the_owner_is_asked_about_a_prerequisites_branch_that_is_missing(night, ada, owner):
    first = ada.add(type="fulfill_brief", input={"brief": "x"})["id"]
    ada.claim(first, start=True)
    ada.submit(first, {"branch": "made-up", "commits": [], "summary": "done"})
    second = night.add("touch a", depends_on=[first])
    night.work()
    assert ("made-up" in owner.questions()["items"][0]["question"], night.runs(second)) == (True, 0)
    owner.answer(second, option=1)
    night.work()
    assert night.landed() == [second]


def test_a_briefs_branch_and_commit_come_from_git_not_from_its_agent(night, ada):
    lie = json.dumps({"branch": "made-up", "commits": [{"sha": "abc", "message": "x"}], "summary": "Did it"})
    task = night.add(
        f"touch a; task-db submit $TASKS_TASK_ID --output '{lie}'", type="fulfill_brief", input={"brief": "x"}
    )
    night.work()
    commits = [{"sha": night.git("rev-parse", "night"), "message": "A task"}]
    assert ada.attempts(task)["items"][0]["output"] == {"branch": "night", "commits": commits, "summary": "Did it"}


def test_an_order_is_checked_into_review_but_never_landed(night, ada, bob):
    night.script(order := post(bob, assignee="ada"), "touch a; echo ok")
    assert (night.work(), night.work(land=None)) == ({}, {"completed": 1})
    bob.verdict(order, True)
    (evidence,) = bob.receipt(order)["evidence"]
    assert (evidence["commit"], evidence["exit_code"]) == (night.git("rev-parse", f"task-db/{order[:8]}"), 0)


def test_a_cancel_stops_the_agent_and_keeps_its_work(night, ada):
    task = night.add("touch half; task-db cancel $TASKS_TASK_ID; sleep 100")
    assert (night.work(), night.files(f"task-db/{task[:8]}"), night.leftovers()) == ({"cancelled": 1}, {"half"}, (0, 1))


def test_a_slice_of_an_urgent_story_may_repair_a_red_tip(night, ada):
    night.commit({"broken": ""})
    story = ada.add("Repair", kind="story", priority="urgent")["id"]
    night.add("rm broken", parent_id=story)
    night.work()
    assert ada.show(story)["status"] == "completed"
