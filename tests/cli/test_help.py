import re

import click

from taskdb.cli import main


def commands_in(text):
    return set(re.findall(r"^  ([a-z][\w-]*)  ", text, re.MULTILINE))


def test_the_first_screen_has_the_everyday_commands_and_leads_to_the_rest(task_db, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    first = task_db("--help").out
    assert task_db().out == first
    assert len(first.splitlines()) <= 45
    assert {"add", "list", "done", "brief"} <= commands_in(first)
    assert "ledger" not in commands_in(first)
    assert "task-db --help-all" in first
    assert commands_in(task_db("--help-all").out) == set(main.MODULES)


def test_add_lists_every_option_once_with_the_everyday_ones_first(task_db):
    sections = task_db("add", "--help").out.split("\n\n")
    flags = [re.findall(r"^  (?:-\w, )?(--[\w-]+)", section, re.MULTILINE) for section in sections]
    everyday, *others = filter(None, flags)
    assert {"--description", "--priority", "--due", "--depends-on"} <= set(everyday)
    assert len(everyday) <= 12

    add = main.cli.get_command(click.Context(main.cli), "add")
    declared = [next(flag for flag in each.opts if flag.startswith("--")) for each in add.params[1:]]
    assert sorted(flag for section in (everyday, *others) for flag in section) == sorted([*declared, "--help"])
