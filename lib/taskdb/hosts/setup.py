"""Registering the MCP server, the hooks and the skill with a host, and taking them out again."""

import os
import re
import shlex
import sys
import sysconfig
from collections.abc import MutableMapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from taskdb.base.inherited import FORWARDED
from taskdb.errors import Conflict, Unavailable
from taskdb.hosts.known import Host
from taskdb.hosts.settings_file import SettingsFile

SERVER_NAME = "todos"
HOOK_TIMEOUT_SECONDS = 10
_CALLS_OUR_HOOK = re.compile(r"task-?db'? hook session-(start|end)\b")
_SKILL_MARK = "Written by `task-db setup`"


def install(name: str, host: Host, profile: str, home: str) -> list[Path]:
    """Returns the files that changed. The identity and the home are written out, as hosts strip the environment."""
    files = _open(host)
    servers_file = files[host.servers_file]
    if (server := servers_file.section(host.servers_key, SERVER_NAME)) and not _is_our_server(server):
        raise Conflict(
            f"{host.servers_file} already has another server called {SERVER_NAME}",
            "No file was changed. Rename or remove that server first.",
        )
    command, *arguments = _program("task-mcp", "task_mcp")
    # Arguments that the user has added, such as --tools, stay; those of another way to start it don't.
    if os.path.basename(str(server.get("command"))) == "task-mcp" and not arguments:
        arguments = list(server.get("args") or [])
    if not any(str(word).startswith("--tools") for word in arguments):
        arguments += ["--tools", "lean"]
    _update(server, {"command": command, "args": arguments})
    if host.forwarding_key:
        listed = list(server.get(host.forwarding_key) or [])
        _update(server, {host.forwarding_key: listed + [name for name in FORWARDED if name not in listed]})
    environment = servers_file.section(host.servers_key, SERVER_NAME, "env")
    _update(environment, {"AGENT_NAME": profile, "TASKS_HOME": home})
    if name == "hermes" or "HERMES_PROFILE" in os.environ or "HERMES_PROFILE" in environment:
        _update(environment, {"HERMES_PROFILE": profile})
    if reference := host.variable_reference:
        _update(environment, {name: reference % name for name in FORWARDED if name not in environment})

    hooks_file = files[host.hooks_file]
    _update(hooks_file.data, host.hooks_file_defaults | dict(hooks_file.data))
    for event, ours in ((host.start_event, "session-start"), (host.end_event, "session-end")):
        words = [*_program("task-db", "taskdb"), "hook", ours, "--host", name, "--agent", profile, "--home", home]
        _set_hook(hooks_file, host, event, shlex.join(words))
    return _save(files, host, Path(__file__).with_name("SKILL.md").read_text("utf-8"))


def remove(host: Host) -> list[Path]:
    files = _open(host)
    data = files[host.servers_file].data
    servers = data.get(host.servers_key)
    if isinstance(servers, MutableMapping) and _is_our_server(servers.get(SERVER_NAME)):
        del servers[SERVER_NAME]
        if not servers:
            del data[host.servers_key]

    data = files[host.hooks_file].data
    hooks = data.get("hooks")
    for event in (host.start_event, host.end_event):
        if isinstance(hooks, MutableMapping) and _remove_our_hooks(hooks.get(event)):
            if not hooks[event]:
                del hooks[event]
            if not hooks:
                del data["hooks"]
                if dict(data) == host.hooks_file_defaults:
                    data.clear()
    return _save(files, host, None)


def _open(host: Host) -> dict[Path, SettingsFile]:
    """All are parsed before any is written."""
    return {path: SettingsFile(path) for path in (host.servers_file, host.hooks_file)}


def _save(files: dict[Path, SettingsFile], host: Host, skill: str | None) -> list[Path]:
    texts = {file: file.render() for file in files.values() if file.is_changed()}
    try:
        for file, text in texts.items():
            file.write(text)
        return [file.path for file in texts] + _save_skill(host.skills / "task-db" / "SKILL.md", skill)
    except OSError as error:
        folder = os.path.dirname(error.filename or "")
        raise Unavailable(
            f"can't write in {folder}: {error.strerror}", "Fix that, and run it again to finish."
        ) from None


def _save_skill(path: Path, text: str | None) -> list[Path]:
    current = path.read_text("utf-8", "replace") if path.exists() else None
    if current == text or (current is not None and _SKILL_MARK not in current):
        return []
    if text is None:
        path.unlink()
        with suppress(OSError):
            path.parent.rmdir()
            path.parent.parent.rmdir()
    else:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8")
    return [path]


def _program(script: str, module: str) -> list[str]:
    """By its full path, because a host's PATH is not the shell's."""
    path = os.path.join(sysconfig.get_path("scripts"), script)
    return [path] if os.path.exists(path) else [sys.executable, "-P", "-m", module]


def _update(section: Any, values: dict[str, Any]) -> None:
    for key, value in values.items():
        if section.get(key) != value:
            section[key] = value


def _is_our_server(entry: object) -> bool:
    if not isinstance(entry, MutableMapping):
        return False
    arguments = entry.get("args") if isinstance(entry.get("args"), list) else []
    words = [entry.get("command"), *(arguments or [])]
    return os.path.basename(str(words[0])) == "task-mcp" or any(
        os.path.basename(str(word)) in ("task-mcp.py", "task_mcp") for word in words
    )


def _command_of(entry: object) -> str:
    return str(entry.get("command")) if isinstance(entry, MutableMapping) else ""


def _is_our_hook(entry: object) -> bool:
    """Exactly as `install` writes it. One that the user has built into a longer command is theirs."""
    try:
        words = shlex.split(_command_of(entry))
    except ValueError:
        return False
    program, call = words[:-8], words[-8:]
    is_ours = program[1:] == ["-P", "-m", "taskdb"] or list(map(os.path.basename, program)) == ["task-db"]
    return is_ours and call[::2] == ["hook", "--host", "--agent", "--home"]


def _inner_hooks(entry: object) -> list[Any]:
    inner = entry.get("hooks") if isinstance(entry, MutableMapping) else None
    return inner if isinstance(inner, list) else []


def _set_hook(file: SettingsFile, host: Host, event: str, command: str) -> None:
    entries = file.list_at("hooks", event)
    for hook in (hook for entry in entries for hook in (entry, *_inner_hooks(entry))):
        if _is_our_hook(hook):
            _update(hook, {"command": command})
        if _CALLS_OUR_HOOK.search(_command_of(hook)):
            return
    # No matcher, so that it also runs after a resume, a clear and a compaction.
    hook = {"command": command, "timeout": HOOK_TIMEOUT_SECONDS}
    # First in YAML, where a comment after the list hangs on its last item.
    place = 0 if file.path.suffix == ".yaml" else len(entries)
    entries.insert(place, {"hooks": [{"type": "command", **hook}]} if host.groups_hooks else hook)


def _remove_our_hooks(entries: Any) -> bool:
    """A group goes only if removing our hook emptied it. Returns whether there was a hook of ours."""
    found = False
    for index, entry in reversed(list(enumerate(entries))) if isinstance(entries, list) else ():
        emptied = _remove_our_hooks(inner := _inner_hooks(entry))
        found |= emptied or _is_our_hook(entry)
        if _is_our_hook(entry) or (emptied and not inner):
            del entries[index]
    return found
