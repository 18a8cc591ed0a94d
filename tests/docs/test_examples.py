"""The pages show more command lines than a test can run. Each at least names a real command, and its real flags."""

import re

import click

from taskdb.cli import main
from tests.support.commands import ROOT

# In an sh or console block, or between backticks; up to the end of that one command.
BLOCK_OR_SPAN = re.compile(r"^```(?:sh|console)\n(.*?)^```|^```.*?^```|`([^`]+)`", re.DOTALL | re.MULTILINE)
COMMAND_LINE = re.compile(r"(?<![\w/.-])task-db ([a-z-][^\n|;&#)`]*)")


def command_lines(text):
    for block, span in BLOCK_OR_SPAN.findall(text):
        code = block.replace("\\\n", " ") or span.replace("\n", " ")
        yield from COMMAND_LINE.findall(re.sub(r"'[^'\n]*'|\"(?!\$\()[^\"\n]*\"", "TEXT", code))


def unknown_words(line):
    command, words = main.cli, line.split()
    while isinstance(command, click.Group) and words and not words[0].startswith("-"):
        if (command := command.get_command(click.Context(command), words[0])) is None:
            return words[:1]
        del words[0]
    flags = {"--help", *(flag for option in command.params for flag in (*option.opts, *option.secondary_opts))}
    return [word for word in words if word.startswith("--") and word not in flags]


def test_every_command_line_has_a_real_command_and_real_flags():
    pages = [ROOT / "README.md", ROOT / "lib/taskdb/hosts/skills/task-db/SKILL.md", *(ROOT / "docs").rglob("*.md")]
    lines = [(page.name, line) for page in pages for line in command_lines(page.read_text())]
    assert len(lines) > 100
    assert [(page, line) for page, line in lines if unknown_words(line)] == []


def test_a_wrong_command_or_flag_is_noticed():
    text = "Run `task-db dep drop 3f2a`.\n```sh\ntask-db add '--quoted' --tag x \\\n    --colour red\n```\n"
    assert list(map(unknown_words, command_lines(text))) == [["drop"], ["--colour"]]
