"""What is refused before any task is claimed, and --dry-run."""

import json
import os
import re
import subprocess
import sys
from datetime import datetime, timedelta

import click
import pytest

from taskdb.cli import times


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["--land", "a..b"], "can't be the name"),
        (["--land", "--force"], "can't be the name"),
        (["--land", "@{-1}"], "can't be the name"),
        (["--land", "main/x"], "git can't make"),
        (["--workspace", "/"], "need a git repository"),
        (["--check", "no-such-program -q"], "can't start"),
        (["--check", "./untracked.sh"], "only committed files"),
        (["--check", "pytest 'unclosed"], "not a shell command"),
        (["--check", " "], "--check is empty"),
        (["--prepare", "no-such-program"], "can't start"),
        (["--with", "exec:no-such-agent"], "not a program"),
        (["--with", "hal"], "hal"),
        (["--judge", "exec:no-such-agent"], "not a program"),
        (["--until", "2020-01-01 07:00"], "in the past"),
        (["--timeout", "soon"], "not a length of time"),
        (["--push"], "needs a remote"),
        (["--all-repos"], "one repository"),
        (["--type", "no_such_type"], "no_such_type"),
    ],
)
def test_bad_input_is_refused_before_any_claim(night, ada, options, complaint):
    (night.checkout / "untracked.sh").write_text("true\n")
    task = night.add("touch a")
    error = night.run(*options).error
    assert complaint in error["message"] + error["hint"]
    assert (ada.show(task)["attempt"], night.leftovers()) == (None, (0, 0))


def test_a_repository_with_no_commit_is_refused(night):
    night.git("init", "-q", str(unborn := night.folder / "unborn"))
    assert "no commit" in night.run("--workspace", str(unborn)).error["message"]


def test_a_dry_run_lists_the_order_tries_the_checks_and_changes_nothing(night, ada, store):
    last = night.add("touch c", "last")
    first = night.add("touch a", "first", priority=1)
    night.add("touch b", "second", priority=3, depends_on=[first])
    night.add("touch d", "stuck", depends_on=[ada.add("elsewhere", repo="other")["id"]])
    before = store.snapshot(), night.git("for-each-ref")

    report = night.run("--dry-run").json
    assert [task["content"] for task in report["tasks"]] == ["first", "second", "last"]
    assert (report["left"], report["is_new"], report["checks"][0]["exit_code"]) == (1, True, 0)
    assert (store.snapshot(), night.git("for-each-ref"), night.leftovers()) == (*before, (0, 0))
    assert not (night.folder / "tasks-home/workspaces").exists()

    night.commit({"broken": ""})
    red = night.cli("worker", *night.options("--dry-run"))
    assert (red.status, "the broken file is there" in red.out, last[:8] in red.out) == (1, True, True)


def test_an_editable_install_of_the_checkout_is_warned_of(night):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv := night.folder / "venv"], check=True)
    (record := next(venv.glob("lib/*/site-packages")) / "project-1.dist-info").mkdir()
    (record / "METADATA").write_text("Name: project\nVersion: 1\n")
    assert "editable" not in night.run("--dry-run", check=f"{venv}/bin/python -V").err
    origin = {"url": night.checkout.as_uri(), "dir_info": {"editable": True}}
    (record / "direct_url.json").write_text(json.dumps(origin))
    assert "editable install" in night.run("--dry-run", check=f"{venv}/bin/python -V").err


def test_in_a_terminal_each_slot_shows_its_task_stage_and_time(night):
    task = night.add("sleep 3; touch a", "Fix the [bold]login\x1b[2J")
    ours, theirs = os.openpty()
    command = [sys.executable, "-m", "taskdb", "worker", *night.options("--until-empty")]
    with subprocess.Popen(command, stderr=theirs, env=os.environ | {"TERM": "xterm", "COLUMNS": "120"}):
        os.close(theirs)
        with open(ours, "rb", buffering=0) as terminal:
            screen = b"".join(iter(lambda: read_until_closed(terminal), b"")).decode()
    (line, *_) = [line for line in screen.splitlines() if re.search(r" 0:0[1-9] ", line) and "works" in line]
    assert (task[:8] in line, "Fix the [bold]login" in line, "\x1b[2J" in screen) == (True, True, False)


def read_until_closed(terminal):
    try:
        return terminal.read(4096)
    except OSError:
        return b""


OPTION = click.Option(["--option"])


@pytest.mark.parametrize(("text", "seconds"), [("90", 90), ("2s", 2), ("15m", 900), ("15 mins", 900), ("1h30m", 5400)])
def test_lengths_of_time(text, seconds):
    assert times.seconds(None, OPTION, text) == seconds


@pytest.mark.parametrize("spelling", ["%H:%M", "%H:%M:%S", "%I:%M%p"])
@pytest.mark.parametrize(("hours", "ahead"), [(2, 2), (-2, 22)])
def test_a_time_of_day_is_its_next_occurrence(spelling, hours, ahead):
    now = datetime.now().astimezone()
    moment = times.coming_moment(None, OPTION, (now + timedelta(hours=hours)).strftime(spelling))
    assert (moment - now) / timedelta(hours=1) == pytest.approx(ahead, abs=1.1)
