"""Each view tells a checked completion from one on somebody's word."""

import subprocess

from tests.cli.test_display import HOSTILE, on_a_terminal
from tests.support.commands import program
from tests.support.landing import CANDIDATE, Checker, land
from tests.support.store import task_in


def test_show_has_the_landing_the_evidence_the_judge_and_the_cost(cli, ada):
    task = ada.add("Checked")["id"]
    checker = Checker(ada)
    checker.work(), checker.check()
    checker.record(judgment={"change": "d", "verdict": "yes", "words": "It reads well"}, candidate=CANDIDATE)
    ada.call("attempt_record", {"id": task, "attempt": 1, "usage": {"cost_usd": 1.5, "input_tokens": 1200}})
    checker.settle()
    shown = cli("show", task).out
    for words in (
        "checked, and landed on night as bbbbbbbbbbbb",
        "passed  attempt 1  bbbbbbbbbbbb  pytest",
        "│ 1 passed",
        "The judge says yes\n│ It reads well",
        "$1.50, 1,200 tokens in 1 attempt",
        f"task-db show {task[:8]} --diff",
    ):
        assert words in shown


def test_only_a_proven_completion_is_marked(cli, ada, owner):
    land(ada, ada.add("Proven")["id"])
    overruled = ada.add("Overruled")["id"]
    Checker(ada).end("check_failed")
    owner.done(overruled)
    plain = task_in(ada, "completed", "Plain")
    for view in (cli("list", "--status", "completed").out, cli("board").out):
        assert [line.split("[checked] ")[1][:6] for line in view.splitlines() if "[checked]" in line] == ["Proven"]
    for task in (overruled, plain):
        assert "completed on somebody's word" in cli("show", task).out


def test_done_and_submit_say_that_they_only_proposed(cli, ada):
    task = ada.add("Checked")["id"]
    Checker(ada)
    for command in (("done", task), ("submit", task, "--summary", "did it")):
        assert f"Only proposed, not completed: {task[:8]}" in cli(*command, "--attempt", "1").out


def test_only_tries_that_count_are_set_against_the_limit(cli, ada):
    task = ada.add("Checked")["id"]
    Checker(ada).end("check_failed")
    assert "Attempt 1 of 3\n" in cli("show", task).out
    for _ in range(3):
        Checker(ada).end("usage_limit")
    assert "Attempt 4 (tries used: 1 of 3)\n" in cli("show", task).out
    ada.retry(task)
    assert "(tries used: 0 of 3)" in cli("show", task).out


def test_a_piped_diff_applies_and_a_terminal_gets_no_control_characters(night, cli):
    task = night.add(r"printf 'a\tb \r\n\033[2J é\n\n' > one; printf 'no end' > two")
    night.work()
    patch = program("show", task, "--diff").out
    assert patch == cli("show", task, "--diff", "--json").json["diff"]
    subprocess.run(["git", "apply", "--index"], input=patch.encode(), check=True, capture_output=True)
    assert night.git("write-tree") == night.git("rev-parse", "night^{tree}")
    seen = on_a_terminal("show", task, "--diff", NO_COLOR="1")
    assert "[2J é" in seen
    assert "\x1b" not in seen


def test_a_diff_that_was_cut_or_is_missing_says_so(cli, ada):
    task = ada.add("Checked")["id"]
    assert cli("show", task, "--diff", "--json").error["code"] == "not_found"
    Checker(ada).record(diff="+start\n", diff_is_cut=True)
    shown = cli("show", task, "--diff")
    assert shown.out == "+start\n"
    assert "was cut" in shown.err


def test_tail_joins_an_agents_words_and_sets_its_tools_and_attempts_apart(cli, ada):
    ada.claim(task := ada.add("Talk")["id"])
    said = [("text_delta", "I will "), ("text_delta", "look.\n\nNow"), ("tool_call_start", "> Bash: ls\n")]
    said += [("tool_call_end", "< a\nb\n"), ("text_delta", "Cut sh")]
    ada.add_messages(task, [{"kind": kind, "text": text} for kind, text in said])
    ada.release(task), ada.claim(task)
    ada.add_messages(task, [{"kind": "text_delta", "text": HOSTILE}])
    ada.done(task)
    *lines, _ = cli("tail", task).out.splitlines()
    assert lines[:8] == ["│ I will look.", "│", "│ Now", "│ > Bash: ls", "│ < a", "│ b", "│ Cut sh", "Attempt 2"]
    assert [(line[0], line.isprintable()) for line in lines[8:]] == [("│", True)] * 2
    assert cli("messages", task).out.splitlines() == lines
