"""What single hosts need done differently, and files that are safe to commit."""

import json
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import anyio
import mcp
import pytest

from tests.support.commands import program

pytestmark = pytest.mark.usefixtures("saved_settings")


def calls(words, *steps):
    """Each step is a tool's name and arguments, or a function to run between two calls."""

    async def converse():
        server = mcp.StdioServerParameters(command=words[0], args=words[1:], env=dict(os.environ), cwd=Path.home())
        async with mcp.Client(server) as client:
            return [step() if callable(step) else await client.call_tool(*step) for step in steps]

    return anyio.run(converse)


def start_hook(host, **payload):
    return program("hook", "session-start", "--host", host, stdin=json.dumps(payload).encode()).out


def test_cursors_server_works_in_the_open_repository_and_brings_each_chats_brief_along(task_db, ada, tmp_path):
    subprocess.run(["git", "init", "--quiet", shop := tmp_path / "shop"], check=True)
    task_db("setup", "cursor")
    entry = json.loads((Path.home() / ".cursor/mcp.json").read_text())["mcpServers"]["todos"]
    words = [entry["command"], *(word.replace("${workspaceFolder}", str(shop)) for word in entry["args"])]

    def new_chat():
        start_hook("cursor", workspace_roots=[str(shop)])

    listing = ("task_list", {})
    steps = new_chat, ("task_add", {"content": "Here"}), listing, new_chat, ("task_brief", {}), listing
    _, added, listed, _, asked, later = calls(words, *steps)

    assert ada.list()["items"][0]["repo"] == "shop"
    assert "Tasks of ada (you) in the repository shop" in added.content[1].text
    assert [len(answer.content) for answer in (listed, asked, later)] == [1, 1, 1]


def test_hermes_gets_each_result_once_and_an_error_only_from_a_store_that_is_down(tmp_path, monkeypatch):
    words = [sys.executable, "-m", "task_mcp", "--host", "hermes", "--folder", "${workspaceFolder}"]
    added, refused = calls(words, ("task_add", {"content": "One"}), ("task_show", {"task_id": "0" * 8}))
    assert [(answer.is_error, answer.structured_content) for answer in (added, refused)] == [(False, None)] * 2
    assert json.loads(refused.content[0].text)["error"]["code"] == "not_found"
    monkeypatch.setenv("TASKS_DSN", f"host={tmp_path}")
    assert calls(words, ("task_list", {}))[0].is_error


def test_hermes_is_set_up_in_its_active_profile(task_db, monkeypatch):
    root = Path.home() / ".hermes"
    for name in ("coder", "writer"):
        (root / "profiles" / name).mkdir(parents=True)

    def changed():
        return Path(task_db("setup", "hermes", "--json").json["changed"][0]).parent

    (root / "active_profile").write_text("coder\n")
    assert changed() == root / "profiles/coder"
    (root / "active_profile").write_text("default\n")
    assert changed() == root
    (root / "active_profile").write_text("../gone")
    assert "hermes profile use" in task_db("setup", "hermes").err
    monkeypatch.setenv("HERMES_HOME", str(root / "profiles/writer"))
    assert changed() == root / "profiles/writer"


@pytest.mark.parametrize(
    ("host", "letter", "encoding", "limit"), [("codex", "説", "utf-8", 10_000), ("claude", "🙂", "utf-16-le", 20_000)]
)
def test_the_brief_fits_the_hosts_own_measure(ada, host, letter, encoding, limit):
    task = ada.add("In hand", description=letter * 4000, acceptance=[letter * 300] * 3)["id"]
    ada.claim(task)
    ada.note(task, letter * 1900)
    brief = start_hook(host)
    assert (len(brief.encode(encoding)) <= limit, letter * 500 in brief) == (True, True)


def test_two_hooks_of_one_event_give_one_brief():
    def is_briefed(session, source):
        return "Tasks of ada" in start_hook("claude", session_id=session, source=source)

    events = [("a", "startup"), ("a", "startup"), ("b", "startup"), ("a", "compact")]
    assert [is_briefed(*event) for event in events] == [True, False, True, True]


@pytest.mark.network
def test_setup_mends_the_first_releases_entries_for_codex(release, task_db):
    release.cli("setup", "codex")
    task_db("setup", "codex")
    home = Path.home() / ".codex"
    assert tomllib.loads((home / "config.toml").read_text())["mcp_servers"]["todos"]["required"] is True
    hooks = json.loads((home / "hooks.json").read_text())["hooks"]
    assert [group["hooks"][0]["timeout"] for event in hooks.values() for group in event] == [10, 3]


def files_in(folder):
    return {path: path.read_text() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("host", ["claude", "codex", "cursor", "gemini", "opencode"])
def test_portable_files_hold_nothing_of_this_machine_and_stay_so(task_db, tmp_path, monkeypatch, host):
    (project := tmp_path / "project").mkdir()
    monkeypatch.chdir(project)
    monkeypatch.setenv("HERMES_PROFILE", "zebedee")
    task_db("setup", host, "--project")
    assert "zebedee" in str(files_in(project).values())

    task_db("setup", host, "--portable")

    text = str(files_in(project).values())
    assert [word for word in ("zebedee", str(tmp_path), sys.prefix, "required") if word in text] == []
    assert task_db("setup", host, "--project", "--json").json["changed"] == []
    task_db("setup", host, "--project", "--remove")
    assert files_in(project) == {}


@pytest.mark.parametrize(
    ("host", "name", "own"),
    [
        ("gemini", ".gemini/settings.json", {"hooks": {"SessionStart": [{"hooks": [{"command": "mine"}]}]}}),
        ("opencode", ".config/opencode/opencode.json", {"mcp": {"other": {"type": "local", "command": ["x"]}}}),
    ],
)
def test_setup_twice_then_remove_leaves_the_users_file_as_it_was(task_db, host, name, own):
    (path := Path.home() / name).parent.mkdir(parents=True)
    path.write_text(text := json.dumps(own, indent=4))
    assert [bool(task_db("setup", host, "--json").json["changed"]) for _ in range(2)] == [True, False]
    task_db("setup", host, "--remove")
    assert files_in(Path.home()) == {path: text}
