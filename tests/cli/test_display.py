import os
import pty
import subprocess
import termios
from contextlib import suppress

from taskdb.base.terminal_text import width
from tests.support.commands import TASK_DB
from tests.support.store import task_in

HOSTILE = "a\x1b[2J\x9b1A\r\x08\u202e\nffffffff  completed  faked\u2028row"


def on_a_terminal(*arguments, columns=60, **settings):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, columns))
    with subprocess.Popen([TASK_DB, *arguments], stdout=theirs, env=os.environ | {"TERM": "xterm"} | settings):
        os.close(theirs)
        output = b""
        with suppress(OSError):
            while chunk := os.read(ours, 4096):
                output += chunk
    os.close(ours)
    return output.decode()


def test_a_story_is_a_tree_with_progress(cli, ada):
    story = ada.add("Reset", kind="story")["id"]
    task_in(ada, "completed", "Tokens", parent_id=story)
    task_in(ada, "cancelled", "Dropped", parent_id=story)
    task_in(ada, "in_progress", "Mail", parent_id=story, priority=3)
    heading, *rows = cli("list").out.splitlines()
    assert [row[heading.index("TASK") :] for row in rows] == ["[##--- 1/2] Reset", "├ Mail", "├ Tokens", "└ Dropped"]


def test_colour_and_fitting_happen_only_on_a_terminal(cli, ada):
    task_in(ada, "in_progress", "日本語" * 30)
    assert "\x1b" not in cli("list").out
    assert "日本語" * 30 in cli("list").out
    assert "\x1b[36min_progress" in on_a_terminal("list")
    plain = on_a_terminal("list", NO_COLOR="1")
    assert "\x1b" not in plain
    assert max(map(width, plain.splitlines())) in (59, 60)


def test_stored_text_cant_move_the_cursor_or_fake_a_row(cli, ada):
    task = ada.add(HOSTILE, description=HOSTILE, correlation_id=HOSTILE)["id"]
    ada.note(task, HOSTILE)
    ada.update(task, status="in_progress", content=HOSTILE + "!", reason=HOSTILE)
    commands = [["list"], ["board"], ["show", task], ["events"], ["brief"], ["search", "faked"], ["pending"]]
    for command in [*commands, ["add", HOSTILE], ["done", task], ["add", "x", "--project", HOSTILE]]:
        for outcome in (cli(*command), cli(*command, "--json")):
            printed = outcome.out + outcome.err
            assert "fake" in printed or "fff" in printed, command
            assert all(line.isprintable() and not line.startswith("ffffffff") for line in printed.split("\n")), command
    assert cli("show", task, "--json").json["description"] == HOSTILE
