"""The agent's command line and environment, made to work from any folder."""

import os
import re
import shlex
import shutil
import subprocess
import sys

from taskdb.base.inherited import with_workers_copies
from taskdb.client import Client
from taskdb.errors import Invalid

_INTERPRETER = re.compile(r"(ba|da|z)?sh|python[\d.]*|node|ruby|perl")


def environment_for(client: Client) -> dict[str, str]:
    """Whatever folder it runs in, the agent's `task-db` reaches the worker's store, as the worker's profile."""
    environment = dict(os.environ, TASKS_HOME=client.settings.home, AGENT_NAME=client.whoami()["profile"])
    environment.pop("HERMES_SESSION_ID", None)
    if environment.get("HERMES_PROFILE", "").lower() != environment["AGENT_NAME"]:
        environment.pop("HERMES_PROFILE", None)
    path = environment.setdefault("PATH", os.defpath)
    if shutil.which("task-db") is None:
        environment["PATH"] = path + os.pathsep + os.path.dirname(sys.executable)
    return with_workers_copies(environment)


def runnable(command: str, path: str) -> str:
    """Checked before the first claim, because a mistyped command would fail every task that it is given."""
    checked = subprocess.run(["/bin/sh", "-n", "-c", command], stdin=subprocess.DEVNULL, capture_output=True)
    if checked.returncode or not command.strip():
        raise Invalid("--exec is not a shell command", "Check its quotes. An example: --exec 'claude -p'")
    program = re.match(r"\s*([\w./+-]+)(?=\s|\Z)(?!\s*\()", command)
    if program is None:
        return command
    name = program[1]
    look_up = ["/bin/sh", "-c", 'command -v "$1"', "sh", name]
    if not (
        shutil.which(name) if "/" in name else subprocess.run(look_up, env={"PATH": path}, capture_output=True).stdout
    ):
        raise Invalid(f"--exec: {name} is not a program here", "Check its name, its permissions and your PATH.")
    # The agent runs in other folders than this one.
    script = re.match(r"\s+([\w./+][\w./+-]*)(?=\s|\Z)", rest := command[program.end() :])
    if script and _INTERPRETER.fullmatch(os.path.basename(name)) and os.path.isfile(script[1]):
        rest = f" {shlex.quote(os.path.abspath(script[1]))}{rest[script.end() :]}"
    return (shlex.quote(os.path.abspath(name)) if "/" in name else name) + rest
