"""The server's entry and the hooks' commands, as `setup` writes them, and how to know them again."""

import json
import os
import re
import shlex
import sys
import sysconfig
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from taskdb.base.inherited import FORWARDED
from taskdb.hosts.known import Host

MARK = "Written by `task-db setup`"
# Codex passes on only what is listed, and an entry with no values of its own needs the user's.
_USERS_SETTINGS = ("AGENT_NAME", "TASKS_HOME", "TASKS_DSN", "XDG_DATA_HOME")
_CALLS_OUR_HOOK = re.compile(r"task-?db'? hook session-(start|end)\b")
_SCRIPTS_COMMAND = re.compile(r"^const command = (\[.*\]);?\r?$", re.MULTILINE)


class Identity(NamedTuple):
    """What an entry for one machine spells out, as hosts strip the environment. A portable entry has None instead."""

    profile: str
    home: str


def server_entry(host: Host, identity: Identity | None, earlier: Mapping[str, Any]) -> dict[str, Any]:
    """The keys that `setup` sets. What the user added to those of the `earlier` entry stays."""
    program = _program("task-mcp", "task_mcp", identity)
    arguments = _users_arguments(earlier)
    if not any(word.startswith("--tools") for word in arguments):
        arguments += ["--tools", "lean"]
    if not any(word.startswith("--host") for word in arguments):
        arguments += host.server_arguments
    command, *arguments = *program, *arguments
    entry: dict[str, Any] = {"command": command, "args": arguments}
    if host.name == "opencode":
        entry = {"type": "local", "command": [command, *arguments]}
    # Without these settings, the host's first request goes out before it has our tools.
    if host.name == "claude":
        entry["alwaysLoad"] = earlier.get("alwaysLoad", True)
    # Codex doesn't start without a required server, and whoever clones a project may not have task-db.
    if host.name == "codex" and identity:
        entry |= {key: earlier.get(key, value) for key, value in (("required", True), ("startup_timeout_sec", 60))}
    if host.forwarding_key:
        names = [*FORWARDED, *(() if identity else _USERS_SETTINGS)]
        listed = list(earlier.get(host.forwarding_key) or [])
        entry[host.forwarding_key] = listed + [name for name in names if name not in listed]
    if environment := _environment(host, identity, earlier.get(host.environment_key) or {}):
        entry[host.environment_key] = environment
    return entry


def _environment(host: Host, identity: Identity | None, earlier: Mapping[str, Any]) -> dict[str, Any]:
    values = {name: earlier[name] for name in earlier if name not in ("AGENT_NAME", "TASKS_HOME", "HERMES_PROFILE")}
    if identity:
        values |= {"AGENT_NAME": identity.profile, "TASKS_HOME": identity.home}
        if host.name == "hermes" or "HERMES_PROFILE" in os.environ or "HERMES_PROFILE" in earlier:
            values["HERMES_PROFILE"] = identity.profile
    if reference := host.variable_reference:
        values |= {name: reference % name for name in FORWARDED if name not in values}
    return values


def _users_arguments(entry: Mapping[str, Any]) -> list[str]:
    """Such as --tools. Those of another way to start the server, such as a script's path, are not kept."""
    words = server_words(entry)
    if words[1:4] == ["-P", "-m", "task_mcp"]:
        return words[4:]
    return words[1:] if os.path.basename(words[0]) == "task-mcp" else []


def server_words(entry: Mapping[str, Any]) -> list[str]:
    command, arguments = entry.get("command"), entry.get("args")
    words = command if isinstance(command, list) and command else [command]
    return [str(word) for word in (*words, *(arguments if isinstance(arguments, list) else ()))]


def is_our_server(entry: object) -> bool:
    if not isinstance(entry, Mapping):
        return False
    names = [os.path.basename(word) for word in server_words(entry)]
    return names[0] == "task-mcp" or "task-mcp.py" in names or "task_mcp" in names


def hook_command(host: Host, hook: str, identity: Identity | None) -> str:
    words = [*_program("task-db", "taskdb", identity), "hook", hook, "--host", host.name]
    return shlex.join([*words, "--agent", identity.profile, "--home", identity.home] if identity else words)


def calls_our_hook(command: str) -> bool:
    return bool(_CALLS_OUR_HOOK.search(command))


def hook_options(command: str) -> dict[str, str] | None:
    """None unless it has the form that `setup` writes. One that the user has built into a longer command is theirs."""
    try:
        words = shlex.split(command)
        place = words.index("hook")
    except ValueError:
        return None
    program, call = words[:place], words[place:]
    is_ours = program[1:] == ["-P", "-m", "taskdb"] or list(map(os.path.basename, program)) == ["task-db"]
    is_portable = program == ["task-db"] and call[::2] == ["hook", "--host"]
    if is_ours and len(call) % 2 == 0 and (is_portable or call[::2] == ["hook", "--host", "--agent", "--home"]):
        return dict(zip(call[::2], call[1::2], strict=True))
    return None


def command_of(hook: object) -> str:
    return str(hook.get("command")) if isinstance(hook, Mapping) else ""


def hooks_in(group: object) -> list[Any]:
    inner = group.get("hooks") if isinstance(group, Mapping) else None
    return inner if isinstance(inner, list) else []


def opencode_plugin(command: str) -> str:
    template = Path(__file__).with_name("opencode.js").read_text("utf-8")
    return _SCRIPTS_COMMAND.sub(lambda _: f"const command = {json.dumps(shlex.split(command))};", template)


def command_in_opencode_plugin(text: str) -> str | None:
    found = _SCRIPTS_COMMAND.search(text)
    return shlex.join(map(str, json.loads(found[1]))) if found else None


def _program(script: str, module: str, identity: Identity | None) -> list[str]:
    """By its full path where that may be written, because a host's PATH is not always the shell's."""
    if identity is None:
        return [script]
    path = os.path.join(sysconfig.get_path("scripts"), script)
    return [path] if os.path.exists(path) else [sys.executable, "-P", "-m", module]
