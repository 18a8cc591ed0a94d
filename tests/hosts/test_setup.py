import json
import os
import subprocess
import tomllib
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from tests.support.store import wait_until

CLAUDE_HOOKS = """{
    "model": "naïve",
    "hooks": {
        "SessionStart": [
            {
                "matcher": "startup",
                "hooks": [
                    {
                        "type": "command",
                        "command": "echo mine"
                    }
                ]
            }
        ],
        "Stop": []
    }
}
"""
SERVERS = '{\n\t"mcpServers": {\n\t\t"other": {\n\t\t\t"command": "other"\n\t\t}\n\t}\n}'
OWN_FILES = {
    "claude": {".claude/settings.json": CLAUDE_HOOKS, ".claude.json": SERVERS},
    "codex": {
        ".codex/config.toml": '# my settings\nmodel = "big"  # why not\n\n[mcp_servers.other]\ncommand = "other"\n\n'
        "# the sandbox\n[sandbox]\nmode = 'strict'\n",
        ".codex/hooks.json": CLAUDE_HOOKS,
    },
    "cursor": {
        ".cursor/mcp.json": "\ufeff" + SERVERS.replace("\n", "\r\n"),
        ".cursor/hooks.json": json.dumps({"version": 1, "hooks": {"sessionStart": [{"command": "mine"}]}}, indent=2),
    },
    "hermes": {
        ".hermes/config.yaml": "# my settings\nmodel: 'big'  # why not\nstreaming: yes\nlimit: null\n\nmcp_servers:\n"
        '  other:\n    command: other\n    args: ["-y"]\n\n# my hooks\nhooks:\n  pre_llm_call:\n    - command: mine\n'
    },
}
every_host = pytest.mark.parametrize("host", OWN_FILES)


@pytest.fixture(autouse=True)
def identity(monkeypatch):
    monkeypatch.setenv("AGENT_NAME", "ada")


def write(files):
    for name, text in files.items():
        path = Path.home() / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text.encode())


def everything(folder=None):
    folder = folder or Path.home()
    return {str(path.relative_to(folder)): path.read_bytes().decode() for path in folder.rglob("*") if path.is_file()}


def registered(host):
    """The server's entry, and the commands of the start and end hooks."""
    parse = {"json": json.loads, "toml": tomllib.loads, "yaml": YAML(typ="safe").load}
    settings = {}
    for name in OWN_FILES[host]:
        settings |= parse[name.rpartition(".")[2]](everything()[name].lstrip("\ufeff"))
    entries = [entry for event in settings["hooks"].values() for entry in event]
    commands = [hook["command"] for entry in entries for hook in entry.get("hooks", [entry])]
    return (settings.get("mcpServers") or settings["mcp_servers"])["todos"], [c for c in commands if "mine" not in c]


@every_host
def test_setup_twice_then_remove_leaves_the_users_files_as_they_were(task_db, host):
    write(OWN_FILES[host])
    assert task_db("setup", host, "--json").json["changed"]
    installed = everything()
    assert task_db("setup", host, "--json").json["changed"] == []
    assert everything() == installed
    server, hooks = registered(host)
    assert (os.access(server["command"], os.X_OK), server["env"]["AGENT_NAME"], len(hooks)) == (True, "ada", 2)

    for comment_and_subject in ("# the sandbox\n[sandbox]", "# my hooks\nhooks:"):
        assert any(comment_and_subject in text for text in installed.values()) == any(
            comment_and_subject in text for text in OWN_FILES[host].values()
        )

    task_db("setup", host, "--remove")

    assert everything() == OWN_FILES[host]
    assert task_db("setup", host, "--remove", "--json").json["changed"] == []


@every_host
def test_the_registered_hooks_work_with_none_of_the_shells_settings(task_db, host, store, ada, tmp_path, monkeypatch):
    monkeypatch.setenv("TASKS_HOME", str(tmp_path / "it's $odd"))
    monkeypatch.setenv("TASKS_DSN", store.dsn("ada"))
    assert "TASKS_DSN is set only in this shell" in task_db("setup", host).err
    task_db("init", "--agent", "ada")
    assert task_db("setup", host).err == ""
    assert "password" not in str(everything())
    ada.add("Ready to go")
    finished = ada.add("task", status="done")["id"]

    start, end = (
        subprocess.run(command, shell=True, input=b"{}", env={"HOME": str(Path.home())}, capture_output=True)
        for command in registered(host)[1]
    )

    key = {"cursor": "additional_context", "hermes": "context"}.get(host)
    assert "Ready to go" in (json.loads(start.stdout)[key] if key else start.stdout.decode())
    assert (end.returncode, end.stdout) == (0, b"")
    wait_until(lambda: ada.show(finished)["archived_at"])
    task_db("setup", host, "--remove")
    assert everything() == {}


@every_host
def test_a_file_that_cant_be_parsed_is_refused_and_nothing_is_written(task_db, host):
    for name in OWN_FILES[host]:
        write(OWN_FILES[host] | {name: '{"key": "hunter2", // a comment\n [[['})
        before = everything()
        for options in ([], ["--remove"]):
            error = task_db("setup", host, *options, "--json").error
            assert (name in error["message"], "hunter2" in error["message"]) == (True, False)
        assert everything() == before


@pytest.mark.parametrize("settings", ["[]", '{"a": 1, "a": 2}', '{"hooks": []}', '{"hooks": {"SessionEnd": "x"}}'])
def test_settings_of_another_shape_are_refused(task_db, settings):
    write({".claude/settings.json": settings})
    assert task_db("setup", "claude", "--json").error["code"] == "invalid"
    assert everything() == {".claude/settings.json": settings}


def test_someone_elses_todos_server_is_left_alone(task_db):
    theirs = {"command": "npx", "args": ["-y", "other-task-mcp"]}
    write({".cursor/mcp.json": json.dumps({"mcpServers": {"todos": theirs}})})
    assert task_db("setup", "cursor", "--json").error["code"] == "conflict"
    assert task_db("setup", "cursor", "--remove", "--json").json["changed"] == []


def test_what_the_user_added_to_our_entries_survives(task_db):
    task_db("setup", "claude")
    servers, settings = (json.loads(everything()[name]) for name in (".claude.json", ".claude/settings.json"))
    servers["mcpServers"]["todos"]["args"] = ["--tools", "all"]
    settings["hooks"]["SessionEnd"][0]["hooks"].append({"type": "command", "command": "echo mine"})
    skill = {".claude/skills/task-db/SKILL.md": "my own words"}
    write({".claude.json": json.dumps(servers), ".claude/settings.json": json.dumps(settings)} | skill)

    task_db("setup", "claude", "--agent", "bob")
    server, hooks = registered("claude")
    assert (server["args"], ["--agent bob" in hook for hook in hooks]) == (["--tools", "all"], [True, True])

    task_db("setup", "claude", "--remove")
    left = everything()
    assert json.loads(left.pop(".claude/settings.json")) == {
        "hooks": {"SessionEnd": [{"hooks": [{"type": "command", "command": "echo mine"}]}]}
    }
    assert left == skill


@pytest.mark.parametrize(("host", "name"), [("hermes", ".hermes/config.yaml"), ("codex", ".codex/config.toml")])
def test_comments_beside_our_entries_survive(task_db, host, name):
    write({name: "# before\n"})
    task_db("setup", host)
    write({name: everything()[name] + "# after\n"})
    task_db("setup", host, "--remove")
    assert everything() == {name: "# before\n# after\n"}


def test_a_linked_file_stays_a_link_and_keeps_its_mode(task_db, tmp_path):
    real = tmp_path / "dotfiles.json"
    real.write_text(SERVERS)
    real.chmod(0o664)
    (Path.home() / ".claude.json").symlink_to(real)
    task_db("setup", "claude")
    assert ("todos" in real.read_text(), real.stat().st_mode & 0o777) == (True, 0o664)


def test_project_settings_go_into_the_working_folder(task_db, tmp_path):
    task_db("setup", "claude", "--project")
    assert set(everything(tmp_path)) == {".mcp.json", ".claude/settings.json", ".claude/skills/task-db/SKILL.md"}


@pytest.mark.parametrize("text", ['mcp_servers = { other = { command = "x" } }\n', 'mcp_servers.other.command = "x"\n'])
def test_other_ways_to_write_a_toml_table(task_db, text):
    write({".codex/config.toml": text + "[later]\nkey = 1\n"})
    before = tomllib.loads(everything()[".codex/config.toml"])
    task_db("setup", "codex")
    assert registered("codex")[0]["env"]["AGENT_NAME"] == "ada"
    task_db("setup", "codex", "--remove")
    assert tomllib.loads(everything()[".codex/config.toml"]) == before


def test_an_older_registration_is_replaced_whole_but_a_customised_hook_is_kept(task_db):
    older = {"mcpServers": {"todos": {"command": "python3", "args": ["servers/task-mcp.py"]}}}
    custom = {"command": ". ~/.env && task-db hook session-start --host cursor && ./more.sh"}
    hooks = {"version": 1, "hooks": {"sessionStart": [custom]}}
    write({".cursor/mcp.json": json.dumps(older), ".cursor/hooks.json": json.dumps(hooks)})
    task_db("setup", "cursor")
    server, commands = registered("cursor")
    assert (server["args"][:2], len(commands), commands[0]) == (["--tools", "lean"], 2, custom["command"])
    task_db("setup", "cursor", "--remove")
    assert json.loads(everything()[".cursor/hooks.json"]) == hooks


@pytest.mark.parametrize("prompt", ["|\n\n    Hi\n", "|2\n    Hi\n  there\n", ">-\n    one\n    # two\n"])
def test_yaml_text_keeps_its_value_and_inline_comments_survive(task_db, prompt):
    text = f"model:\n    name: big\nprompt: {prompt}hooks: {{}}  # none yet\n"
    write({".hermes/config.yaml": text})
    for options in ([], ["--remove"]):
        assert task_db("setup", "hermes", *options).status == 0
        written = everything()[".hermes/config.yaml"]
        assert YAML(typ="safe").load(written)["prompt"] == YAML(typ="safe").load(text)["prompt"]
        assert "# none yet" in written


@pytest.mark.parametrize(
    "text",
    ["hooks:\n  pre_llm_call: &l [{command: x}]\n  pre_tool_call: *l\n", "a: &a {mcp_servers: {x: {}}}\n<<: *a\n"],
)
def test_settings_shared_through_a_yaml_anchor_are_refused(task_db, text):
    write({".hermes/config.yaml": text})
    assert "anchor" in task_db("setup", "hermes").err
    assert everything() == {".hermes/config.yaml": text}


def test_setup_with_no_host_lists_them_on_one_line(task_db):
    outcome = task_db("setup", "--remove")
    assert (outcome.status, "Choose from: claude, codex, cursor" in outcome.err) == (2, True)
