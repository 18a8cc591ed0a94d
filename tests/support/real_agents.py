"""The real coding agents, pinned, from npm. They run with a fresh home, where the only host is a stand-in model."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.loopback_only import loopback_only
from tests.support.npm import installed
from tests.support.stand_in_model import Call, Refusal, StandInModel

KEY = "a-dummy-key"


class RealAgent:
    """`environment` is all that it gets. The first folder of its PATH has the program, wrapped in the namespace."""

    name: str
    package: str
    program: str

    def __init__(self, model, home):
        self.model, self.home = model, home
        self.choice = self.name
        folders = [home / "bin", Path(sys.executable).parent, Path(shutil.which("node")).parent, "/usr/bin", "/bin"]
        self.environment = {"HOME": str(home), "PATH": os.pathsep.join(map(str, folders))}

    def write(self, path, text):
        (self.home / path).parent.mkdir(exist_ok=True)
        (self.home / path).write_text(text)


class Claude(RealAgent):
    name = "claude"
    package = "@anthropic-ai/claude-code@2.1.358"
    program = "@anthropic-ai/claude-code-*/claude"

    def __init__(self, model, home):
        super().__init__(model, home)
        self.environment |= {"ANTHROPIC_BASE_URL": model.url, "ANTHROPIC_API_KEY": KEY}

    def log_out(self):
        del self.environment["ANTHROPIC_API_KEY"]

    def edit(self, path, text):
        return Call("Write", {"file_path": str(path), "content": text})

    def shell(self, command):
        return Call("Bash", {"command": command})

    def store(self, tool, **arguments):
        return Call(f"mcp__todos__{tool}", arguments)

    def too_many_requests(self):
        return Refusal(429, {"type": "rate_limit_error", "message": "Slow down"})

    def usage_limit(self, seconds):
        # Only a subscription has one.
        self.environment["CLAUDE_CODE_OAUTH_TOKEN"] = self.environment.pop("ANTHROPIC_API_KEY")
        limit = {"status": "rejected", "reset": int(time.time()) + seconds, "representative-claim": "five_hour"}
        headers = {f"anthropic-ratelimit-unified-{name}": value for name, value in limit.items()}
        return Refusal(429, {"type": "rate_limit_error", "message": "Spent"}, headers)


class Codex(RealAgent):
    name = "codex"
    package = "@openai/codex@0.177.3"
    program = ".bin/codex"

    def __init__(self, model, home):
        super().__init__(model, home)
        self.environment["STAND_IN_API_KEY"] = KEY
        self.write(
            ".codex/config.toml",
            f'model = "stand-in"\nmodel_provider = "stand_in"\n[model_providers.stand_in]\nname = "Stand-in"\n'
            f'base_url = "{model.url}/v1"\nenv_key = "STAND_IN_API_KEY"\nwire_api = "responses"\n'
            "[analytics]\nenabled = false\n"
            # As `task-db setup codex` would have left it, but for another agent.
            '[mcp_servers.todos]\ncommand = "task-mcp"\nenv = {AGENT_NAME = "bob"}\n',
        )

    def log_out(self):
        self.write(".codex/config.toml", "")

    def edit(self, path, text):
        lines = "".join(f"+{line}\n" for line in text.splitlines())
        return self.shell(f"apply_patch <<'END'\n*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch\nEND")

    def shell(self, command):
        return Call("exec_command", {"cmd": command, "yield_time_ms": 30000})

    def store(self, tool, **arguments):
        return Call(tool, arguments, "mcp__todos")

    def too_many_requests(self):
        return Refusal(429, {"type": "rate_limit_error", "message": "Slow down"}, {"retry-after": 300})

    def usage_limit(self, seconds):
        return Refusal(429, {"type": "usage_limit_reached", "resets_at": int(time.time()) + seconds})


class Gemini(RealAgent):
    name = "gemini"
    package = "@google/gemini-cli@0.72.0"
    program = ".bin/gemini"

    def __init__(self, model, home):
        super().__init__(model, home)
        self.choice = "acp:gemini --acp --skip-trust --model gemini-2.5-flash"
        self.environment |= {"GOOGLE_GEMINI_BASE_URL": model.url, "GEMINI_API_KEY": KEY}
        # It would load itself a second time, to get a larger heap.
        self.environment["GEMINI_CLI_NO_RELAUNCH"] = "true"
        self.write(".gemini/settings.json", json.dumps({"privacy": {"usageStatisticsEnabled": False}}))

    def log_out(self):
        del self.environment["GEMINI_API_KEY"], self.environment["GOOGLE_GEMINI_BASE_URL"]

    def edit(self, path, text):
        return Call("write_file", {"file_path": str(path), "content": text})

    def shell(self, command):
        return Call("run_shell_command", {"command": command})

    def store(self, tool, **arguments):
        return Call(f"mcp_todos_{tool}", arguments)

    def too_many_requests(self):
        spent = {"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [{"quotaId": "PerDay"}]}
        return Refusal(429, {"code": 429, "message": "Spent", "status": "RESOURCE_EXHAUSTED", "details": [spent]})


class Opencode(RealAgent):
    name = "opencode"
    package = "opencode-ai@1.19.5"
    program = "opencode-*-*/bin/opencode"

    def __init__(self, model, home):
        super().__init__(model, home)
        provider = {"anthropic": {"options": {"baseURL": f"{model.url}/v1", "apiKey": KEY}}}
        config = {"provider": provider, "model": "anthropic/claude-sonnet-4-5", "autoupdate": False}
        self.environment |= {"OPENCODE_CONFIG_CONTENT": json.dumps(config), "OPENCODE_DISABLE_MODELS_FETCH": "1"}
        # Before it loads a plugin it tries to install a package of its own, and would go on trying for minutes.
        self.environment["npm_config_offline"] = "true"

    def store(self, tool, **arguments):
        return Call(f"todos_{tool}", arguments)


def _installed(kind):
    needs_node = kind is Gemini and shutil.which("node")
    if needs_node and int(subprocess.check_output(["node", "-p", "parseInt(process.versions.node)"])) < 20:
        pytest.skip("the Gemini CLI needs Node.js 20")
    return min(installed(kind.package).glob(kind.program))


@contextmanager
def real_agent(kind):
    # Codex refuses a home in the system's temporary folder.
    with (
        loopback_only() as (entering, listener),
        tempfile.TemporaryDirectory(prefix="task-db-agent-", dir="/var/tmp", ignore_cleanup_errors=True) as home,
    ):
        words = shlex.join([*entering, str(_installed(kind))])
        model = StandInModel(listener)
        try:
            agent = kind(model, Path(home))
            agent.write(f"bin/{kind.name}", f'#!/bin/sh\nexec {words} "$@"\n')
            (agent.home / "bin" / kind.name).chmod(0o755)
            yield agent
        finally:
            model.close()
