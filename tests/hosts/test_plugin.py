"""The plugin's launcher. Its clone here has no dependencies to install, and borrows those of the tests."""

import fcntl
import json
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import anyio
import mcp
import pytest

from taskdb.base.inherited import FORWARDED
from tests.support.commands import ROOT, program

START = ("hook", "session-start", "--host", "claude", "--plugin")


@pytest.fixture
def clone(tmp_path):
    shutil.copytree(ROOT / "scripts", tmp_path / "v1/scripts", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, tmp_path / "v1")
    for name in ("lib", "mcp_servers", "schema"):
        (tmp_path / "v1" / name).symlink_to(ROOT / name)
    return tmp_path / "v1"


def with_packages_installed(clone):
    where = "import plugin_venv as v; print(v._PACKAGES, v._SITE)"
    folder, site = subprocess.check_output([sys.executable, "-Bc", where], cwd=clone / "scripts", text=True).split()
    Path(folder, site).parent.mkdir(parents=True)
    Path(folder, site).symlink_to(sysconfig.get_path("purelib"))
    Path(folder, "ready").touch()
    return Path(folder).parent


def launch(clone, *arguments):
    return program(*arguments, command=(sys.executable, str(clone / "scripts/plugin.py")))


def server(clone):
    words = [str(clone / "scripts/plugin.py"), "mcp", "--tools", "lean", "--host", "claude", "--plugin"]
    return mcp.Client(mcp.StdioServerParameters(command=sys.executable, args=words, env=dict(os.environ)))


def test_the_tools_are_listed_during_the_installation_and_work_after_it(clone, saved_settings, ada):
    cache = with_packages_installed(clone)

    async def converse():
        with open(cache / "lock", "w") as another_installation:
            fcntl.flock(another_installation, fcntl.LOCK_EX)
            async with server(clone) as client:
                assert "task_add" in [tool.name for tool in (await client.list_tools()).tools]
                assert list(cache.glob("copy-*")) == []
                fcntl.flock(another_installation, fcntl.LOCK_UN)
                for title in ("First", "Second"):
                    await client.call_tool("task_add", {"content": title, "description": "x" * 90_000})

    anyio.run(converse)
    assert sorted(task["content"] for task in ada.list()["items"]) == ["First", "Second"]


def test_an_installation_that_cant_be_done_stops_no_host_and_is_explained(clone):
    (Path.home() / ".cache").write_text("a file")

    async def converse():
        async with server(clone) as client:
            return await client.call_tool("task_brief", {})

    answer, hook = anyio.run(converse), launch(clone, *START)
    assert (answer.is_error, "can't write in" in answer.content[0].text) == (True, True)
    assert (hook.status, "can't write in" in hook.out) == (0, True)
    assert launch(clone, "list").status == 1


def test_a_new_user_gets_a_name_a_store_and_a_brief_and_an_update_installs_nothing(clone, home, monkeypatch):
    cache = with_packages_installed(clone)
    monkeypatch.delenv("AGENT_NAME")
    monkeypatch.setenv("LOGNAME", "Grace")
    assert "Tasks of grace" in launch(clone, *START).out
    before = set(cache.glob("*-*"))

    updated = clone.rename(clone.with_name("v2"))

    assert "Tasks of grace" in launch(updated, "brief").out
    assert sorted(path.name.partition("-")[0] for path in before ^ set(cache.glob("*-*"))) == ["copy", "copy"]


def test_the_plugins_hook_gives_way_to_that_of_setup(task_db, saved_settings):
    assert "Tasks of ada" in program(*START).out
    task_db("setup", "claude")
    assert program(*START).out == ""


def test_the_manifests_name_the_one_skill_and_forward_a_workers_variables():
    claude, codex = (json.loads((ROOT / f".{host}-plugin/plugin.json").read_text()) for host in ("claude", "codex"))
    assert claude["skills"] == codex["skills"]
    assert (ROOT / claude["skills"] / "task-db/SKILL.md").is_file()
    assert set(FORWARDED) <= set(codex["mcpServers"]["todos"]["env_vars"])
