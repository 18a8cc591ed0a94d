"""The real hosts, after `setup` or a plugin's install: the brief is in the first request, and the tools work."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
import zlib
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.commands import ROOT
from tests.support.npm import downloads
from tests.support.real_agents import Claude, Codex, Gemini, Opencode, real_agent
from tests.support.server import ORIGINAL_ENVIRONMENT
from tests.support.stand_in_model import Call

pytestmark = pytest.mark.real_agent

HEADING = "Tasks of ada (you) in the repository shop"
# Codex lists a skill by its path, and the others by its description.
SKILL = re.compile(r"Keep tasks and notes across sessions|task-db/SKILL\.md")
SESSION = {
    Claude: "claude -p Hello --allowedTools mcp__todos mcp__plugin_task-db_todos 'Bash(task-db *)'",
    Codex: "codex exec --json Hello",
    Gemini: "gemini --model gemini-2.5-flash --allowed-tools mcp_todos_task_add -p Hello",
    Opencode: "opencode run Hello",
}


class User:
    """Someone at a terminal in the repository shop, whose settings are saved as `init` saves them."""

    def __init__(self, agent, store):
        self.agent, self.folder = agent, agent.home / "shop"
        agent.environment["TASKS_HOME"] = str(agent.home / "tasks")
        agent.write("tasks/config.env", f'AGENT_NAME=ada\nTASKS_DSN="{store.dsn("ada")}"\n')
        subprocess.run(["git", "init", "--quiet", self.folder], check=True)
        # Claude Code would wait only 5 seconds for the server, which a busy machine can overrun.
        agent.environment["MCP_CONNECT_TIMEOUT_MS"] = "60000"
        if isinstance(agent, Codex):
            self.config = agent.home / ".codex/config.toml"
            self.config.write_text(self.config.read_text().partition("[mcp_servers")[0])
        if isinstance(agent, Gemini):
            settings = {"security": {"auth": {"selectedType": "gemini-api-key"}}}
            agent.write(".gemini/settings.json", json.dumps(settings | {"privacy": {"usageStatisticsEnabled": False}}))

    def run(self, command):
        options = {"env": self.agent.environment, "cwd": self.folder, "stdin": subprocess.DEVNULL, "timeout": 250}
        done = subprocess.run(command, shell=True, capture_output=True, text=True, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def first_request(self, *steps):
        self.agent.model.requests.clear()
        self.agent.model.follow(*steps, "Done.")
        self.output = self.run(SESSION[type(self.agent)])
        return self.agent.model.requests[0]

    def doctor(self):
        checks = json.loads(self.run(f"{sys.executable} -m taskdb doctor --json"))["checks"]
        return [(check["level"], check["message"]) for check in checks if check["name"].startswith("host_")]

    def trust_codexs_hooks(self):
        """With the requests that Codex's /hooks screen sends."""
        pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
        with subprocess.Popen(["codex", "app-server"], env=self.agent.environment, cwd=self.folder, **pipes) as codex:

            def ask(method, **params):
                codex.stdin.write(json.dumps({"id": method, "method": method, "params": params}).encode() + b"\n")
                codex.stdin.flush()
                return next(line for line in map(json.loads, codex.stdout) if line.get("id") == method)["result"]

            ask("initialize", clientInfo={"name": "test", "version": "0"})
            hooks = ask("hooks/list")["data"][0]["hooks"]
            trusted = {hook["key"]: {"trusted_hash": hook["currentHash"]} for hook in hooks}
            ask("config/batchWrite", edits=[{"keyPath": "hooks.state", "value": trusted, "mergeStrategy": "upsert"}])


@pytest.fixture
def user_of(store, ada):
    if not store.params("ada").get("host", "/").startswith("/"):
        pytest.skip("only a Unix socket to the store crosses into the agent's network namespace")
    ada.add("Mend the till", repo="shop")

    @contextmanager
    def start(kind):
        with real_agent(kind) as agent:
            yield User(agent, store)

    return start


def assert_briefed_and_able(user, ada, call=None):
    title = f"Added by {user.agent.name} {os.urandom(2).hex()}"
    request = user.first_request(call(title) if call else user.agent.store("task_add", content=title))
    assert (request.count(HEADING), "Mend the till" in request) == (1, True), re.findall('"task-db [^"]*', request)
    assert ("task_add" in request, bool(SKILL.search(request))) == (True, True)
    added = [task["repo"] for task in ada.list()["items"] if task["content"] == title]
    assert added == ["shop"], user.agent.model.requests[-1][-3000:]
    return request


def test_claude_code_after_setup_and_with_a_projects_files_too(user_of, ada):
    with user_of(Claude) as user:
        user.run("task-db setup claude")
        assert_briefed_and_able(user, ada)
        assert "trust the folder" in user.run("task-db setup claude --portable")
        assert_briefed_and_able(user, ada)
        user.run("task-db setup claude --remove")
        assert_briefed_and_able(user, ada)


def test_codex_after_setup_has_the_tools_at_once_and_the_brief_once_its_hooks_are_trusted(user_of, ada):
    with user_of(Codex) as user:
        assert "/hooks" in user.run("task-db setup codex")
        request = user.first_request()
        assert ("task_add" in request, HEADING in request) == (True, False)
        assert [level for level, message in user.doctor() if "/hooks" in message] == ["warn"]

        user.trust_codexs_hooks()
        assert "/hooks" not in user.run("task-db setup codex")
        task = ada.add("翻訳", repo="shop", description="説明" * 2000, acceptance=["条件" * 200] * 4)
        ada.claim(task["id"])
        ada.note(task["id"], "覚書" * 900)
        request = assert_briefed_and_able(user, ada)
        assert ("Full hook output saved" in request, "timeout" in user.output) == (False, False)
        assert "/hooks" in user.run("task-db setup codex --agent bob")


def test_gemini_cli_after_setup_in_a_folder_that_the_user_trusts(user_of, ada):
    with user_of(Gemini) as user:
        assert "only in a folder that you trust" in user.run("task-db setup gemini")
        user.agent.write(".gemini/trustedFolders.json", json.dumps({str(user.folder): "TRUST_FOLDER"}))
        assert "trust" not in user.run("task-db setup gemini")
        assert_briefed_and_able(user, ada)


@pytest.mark.skipif(not os.environ.get("TASKS_TEST_OPENCODE"), reason="400 MB; set TASKS_TEST_OPENCODE=1")
def test_opencode_after_setup(user_of, ada):
    with user_of(Opencode) as user:
        user.run("task-db setup opencode")
        assert_briefed_and_able(user, ada)
        user.run("task-db setup opencode --remove && task-db setup opencode --portable")
        assert_briefed_and_able(user, ada)


@pytest.fixture
def clone(tmp_path):
    """The files that a clone would have, with any uncommitted changes."""
    names = subprocess.check_output(["git", "ls-files", "-co", "--exclude-standard"], cwd=ROOT, text=True).splitlines()
    for name in (name for name in names if (ROOT / name).exists() and not name.startswith(("tests/", "docs/"))):
        (tmp_path / "clone" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, tmp_path / "clone" / name)
    return tmp_path / "clone"


@pytest.fixture
def bare_machine(tmp_path):
    """Variables for a machine with Python and no task-db. A folder of wheels stands in for the package registry."""
    wanted = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    versions = zlib.crc32(repr((wanted, (ROOT / "constraints.txt").read_text(), sys.version)).encode())
    wheels = downloads() / f"wheels-{versions}"
    if not (wheels / "downloaded").exists():
        download = [sys.executable, "-m", "pip", "download", "-qq", "-d", wheels, "-c", ROOT / "constraints.txt"]
        subprocess.run([*download, *wanted], env=ORIGINAL_ENVIRONMENT, check=True)
        (wheels / "downloaded").touch()
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/python3").symlink_to(Path(sys.executable).resolve())
    variables = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(wheels), "XDG_CACHE_HOME": f"{tmp_path}/cache"}

    def move_to_it(user):
        path = user.agent.environment["PATH"].replace(str(Path(sys.executable).parent), f"{tmp_path}/bin")
        user.agent.environment |= variables | {"PATH": path}

    return move_to_it


@pytest.mark.network
def test_both_plugins_from_a_clone_with_nothing_but_python(user_of, ada, clone, bare_machine, tmp_path):
    """One test, so that the dependencies are installed once: by Codex's first session."""
    with user_of(Codex) as user:
        bare_machine(user)
        user.run(f"codex plugin marketplace add {clone} && codex plugin add task-db@task-db")
        user.trust_codexs_hooks()
        assert_briefed_and_able(user, ada)
        assert_briefed_and_able(user, ada)
        assert user.doctor() == [("ok", "The plugin: The server starts with 12 tools and the hooks act as ada.")]

        with open(clone / "scripts/plugin.py", "a") as script:
            script.write("# An update\n")
        user.run("codex plugin add task-db@task-db")
        assert [level for level, message in user.doctor() if "/hooks" in message] == ["warn"]

    def by_plugin(title):
        return Call("mcp__plugin_task-db_todos__task_add", {"content": title})

    with user_of(Claude) as user:
        bare_machine(user)
        user.agent.environment["PIP_FIND_LINKS"] = "/nowhere"
        user.run(f"claude plugin marketplace add {clone} && claude plugin install task-db@task-db")
        assert_briefed_and_able(user, ada, by_plugin)
        assert_briefed_and_able(user, ada, lambda title: user.agent.shell(f"task-db add '{title}'"))
        assert user.doctor() == [("ok", "The plugin: The server starts with 12 tools and the hooks act as ada.")]

        user.run(f"{sys.executable} -m taskdb setup claude")
        assert "mcp__plugin_task-db" not in assert_briefed_and_able(user, ada)
    assert len(list((tmp_path / "cache/task-db").glob("packages-*"))) == 1
    assert list(clone.rglob("__pycache__")) == []
