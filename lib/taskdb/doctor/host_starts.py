"""Starting one of our entries as its host would: with that host's variables, in its folder, within its time."""

import json
import os
import re
import shlex
import signal
import subprocess
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TextIO

from taskdb.hosts.entries import server_words
from taskdb.hosts.hook import CHECKED
from taskdb.hosts.registered import Hook, Registration, table

# What is left of the user's variables where a host strips them, or is started from the desktop as Cursor is.
_BASICS = re.compile(r"HOME|PATH|USER|LOGNAME|SHELL|LANG|LC_ALL|TERM|TMPDIR|TZ")
# These tell of the agent or the worker in whose shell `doctor` may be running.
_OF_THIS_SESSION = re.compile(r"TASKS_(SESSION|PARENT_SESSION|TASK_ID|WORKER_\w+)|CLAUDE_ENV_FILE|HERMES_SESSION_ID")
_REFERENCE = re.compile(r"\$\{(?:env:)?(\w+)\}")
_PATIENCE_SECONDS = 30


class Broken(Exception):
    """What went wrong, as the end of a sentence about the entry."""


def hooks_environment(registration: Registration) -> dict[str, str]:
    values = _users_environment()
    if registration.host.name == "cursor":
        values = {name: value for name, value in values.items() if _BASICS.fullmatch(name)}
    if root := registration.plugin_root:
        values |= dict.fromkeys(("CLAUDE_PLUGIN_ROOT", "PLUGIN_ROOT"), str(root))
    return values


def servers_environment(registration: Registration, folder: Path) -> dict[str, str]:
    host, entry, values = registration.host, table(registration.server), hooks_environment(registration)
    own = {
        name: _expanded(registration, str(value), folder) for name, value in table(entry, host.environment_key).items()
    }
    if host.name in ("codex", "hermes"):
        listed = entry.get(host.forwarding_key or "") or ()
        values = {
            name: value
            for name, value in values.items()
            if _BASICS.fullmatch(name) or name in listed or (host.name == "hermes" and name.startswith("XDG_"))
        }
    return values | own


def _users_environment() -> dict[str, str]:
    values = {name: value for name, value in os.environ.items() if not _OF_THIS_SESSION.fullmatch(name)}
    # With "." on the PATH, a cloned repository could supply a program of our name.
    values["PATH"] = os.pathsep.join(filter(os.path.isabs, os.get_exec_path()))
    return values


def _expanded(registration: Registration, text: str, folder: Path) -> str:
    if registration.host.name in ("codex", "opencode"):
        return text
    values = hooks_environment(registration) | {"workspaceFolder": str(folder)}
    return _REFERENCE.sub(lambda found: values.get(found[1], found[0]), text)


def start_hook(registration: Registration, hook: Hook, folder: Path) -> str:
    """The agent that it acts as."""
    host = registration.host
    # Cursor runs the user's hooks in its own folder.
    folder = host.folder if host.name == "cursor" and not host.project else folder
    # The plugin's command needs a shell for its variable. Any other is run without one, so it can hide nothing.
    command = f"{hook.command} --check"
    words = ["/bin/sh", "-c", command] if registration.plugin_root else shlex.split(command)
    try:
        process = subprocess.Popen(
            words,
            cwd=folder,
            env=hooks_environment(registration),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    except OSError as error:
        raise Broken(f"can't start {words[0]}: {error.strerror}") from None
    with process:
        try:
            said = _last_line(process.communicate(timeout=_PATIENCE_SECONDS)[0].decode(errors="replace"))
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            raise Broken(f"did not answer within {_PATIENCE_SECONDS} seconds") from None
    if not said.startswith(CHECKED):
        raise Broken(f"says: {said}" if said else f"ends with status {process.returncode} and says nothing")
    return said.removeprefix(CHECKED).strip()


def start_server(registration: Registration, folder: Path) -> int:
    """How many tools it has. Listing tasks shows that it reaches the store, and changes none."""
    import anyio

    entry = table(registration.server)
    words = [_expanded(registration, word, folder) for word in server_words(entry)]
    environment = servers_environment(registration, folder)
    if registration.host.name == "cursor" and not registration.host.project:
        folder = Path.home()
    if isinstance(entry.get("cwd"), str):
        folder = (registration.plugin_root or folder) / entry["cwd"]
    with tempfile.TemporaryFile("w+", errors="replace") as errors:
        try:
            count, refusal = anyio.run(_converse, words, environment, folder, errors)
        except TimeoutError:
            raise Broken(f"did not answer within {_PATIENCE_SECONDS} seconds") from None
        except OSError as error:
            raise Broken(f"can't start {words[0]}: {error.strerror}") from None
        except Exception:
            errors.seek(0)
            raise Broken(f"stops at once: {_last_line(errors.read()) or 'it gives no reason'}") from None
    if refusal:
        raise Broken(f"starts, but says: {refusal}")
    return count


async def _converse(words: list[str], environment: Mapping[str, str], folder: Path, errors: TextIO) -> tuple[int, str]:
    import anyio
    import mcp

    server = mcp.StdioServerParameters(command=words[0], args=words[1:], env=dict(environment), cwd=folder)
    with anyio.fail_after(_PATIENCE_SECONDS):
        async with mcp.Client(mcp.stdio_client(server, errors), mode="legacy") as client:
            tools = (await client.list_tools()).tools
            answer = await client.call_tool("task_list", {"limit": 1})
    text = getattr(answer.content[0], "text", "")
    # Under Hermes a refusal is not marked as an error.
    with suppress(ValueError):
        if error := json.loads(text).get("error"):
            return len(tools), f"{error['message']}. {error['hint']}"
    return len(tools), text if answer.is_error else ""


def _last_line(text: str) -> str:
    lines = [line for line in text.splitlines() if line.strip() and not line.startswith("hint:")]
    return lines[-1].strip()[:400] if lines else ""
