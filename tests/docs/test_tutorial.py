"""Follows docs/tutorial.md as a new user would, from the install on. The test itself stands in for the agent's host."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import anyio
import mcp
import pytest

from tests.support.commands import ROOT
from tests.support.server import ORIGINAL_ENVIRONMENT

pytestmark = pytest.mark.network
STEP = re.compile(
    r"^<!-- (?P<comment>[^\n]+) -->\n(?:```text\n(?P<text>.*?)```)?|^```(?P<language>sh|console)\n(?P<code>.*?)```",
    re.DOTALL | re.MULTILINE,
)


class Reader:
    """One shell, and the differences between this run and the page: ids and folders."""

    def __init__(self, shell, folders):
        self.shell, self.folders, self.ids = shell, folders, {}

    def run(self, command):
        self.shell.stdin.write(f'{{ {self.with_own_ids(command)}\n}} </dev/null 2>&1; echo "finished: $?"\n')
        self.shell.stdin.flush()
        lines = []
        while not (line := self.shell.stdout.readline()).startswith("finished: "):
            assert line, "The shell has exited."
            lines.append(line)
        return int(line.split()[1]), "".join(lines)

    def with_own_ids(self, text):
        for shown, own in self.ids.items():
            text = re.sub(rf"\b{shown[:4]}(?:{shown[4:]})?\b", own, text)
        return text

    def compare(self, printed, shown):
        new_id = re.compile(r"(?:Added|Remembered) (\w{8})")
        if (added := new_id.match(shown)) and (own := new_id.match(printed)):
            self.ids[added[1]] = own[1]
        for own_folder, shown_folder in self.folders.items():
            printed = printed.replace(own_folder, shown_folder)
        assert printed == self.with_own_ids(shown)


@pytest.fixture
def reader(home, tmp_path, monkeypatch):
    clone, user = tmp_path / "clone", Path.home()
    shutil.copytree(ROOT, clone, ignore=shutil.ignore_patterns(".*", "__pycache__", "dist"))
    # pip may need the user's own configuration to reach a registry.
    for folder in (".config/pip", ".pip", ".cache/pip"):
        if (original := Path(ORIGINAL_ENVIRONMENT.get("HOME", ""), folder)).is_dir():
            (user / folder).parent.mkdir(exist_ok=True)
            (user / folder).symlink_to(original)
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/python3").symlink_to(os.path.realpath(sys.executable))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    for name in ("AGENT_NAME", "CLAUDE_CONFIG_DIR", "CLAUDE_ENV_FILE", "PYTHONPATH"):
        monkeypatch.delenv(name, raising=False)
    with subprocess.Popen(["sh"], cwd=clone, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as shell:
        yield Reader(shell, {home.home: "/home/ada/.local/share/task-db", str(user): "/home/ada"})


def run_hook(event, folder):
    """As a host does: the command that `setup` wrote, with none of the shell's settings."""
    (group,) = json.loads(Path.home().joinpath(".claude/settings.json").read_text())["hooks"][event]
    payload = json.dumps({"session_id": "second", "cwd": folder, "hook_event_name": event})
    bare = {"HOME": str(Path.home()), "PATH": os.defpath}
    command = group["hooks"][0]["command"]
    done = subprocess.run(command, shell=True, input=payload, env=bare, capture_output=True, encoding="utf-8")
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


async def call_tools(calls, folder):
    server = json.loads(Path.home().joinpath(".claude.json").read_text())["mcpServers"]["todos"]
    assert server["command"].startswith(str(Path.home())), "It is not the installed program."
    async with mcp.Client(mcp.StdioServerParameters(**server, cwd=folder)) as client:
        for call in calls.splitlines():
            name, arguments = call.split(" ", 1)
            result = await client.call_tool(name, json.loads(arguments))
            assert not result.is_error, result.structured_content


def test_the_tutorial_prints_what_it_shows(reader):
    played_by_the_host = []
    for step in STEP.finditer((ROOT / "docs/tutorial.md").read_text("utf-8")):
        if step["language"] == "sh":
            for command in step["code"].splitlines():
                status, printed = reader.run(command)
                assert status == 0, printed
        elif step["language"] == "console":
            for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", step["code"], re.MULTILINE):
                status, printed = reader.run(command)
                reader.compare(printed, shown)
                assert status == (1 if shown.startswith("error: ") else 0)
        else:
            played_by_the_host.append(step["comment"])
            folder = reader.run("pwd")[1].strip()
            if step["comment"] == "tool calls":
                anyio.run(call_tools, reader.with_own_ids(step["text"]), folder)
            else:
                reader.compare(run_hook(step["comment"].removeprefix("hook: "), folder), step["text"] or "")

    assert played_by_the_host == ["hook: SessionStart", "tool calls", "hook: SessionEnd"]
    assert len(reader.ids) == 4
