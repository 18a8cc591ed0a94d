"""Registering the MCP server, the hooks and the skill with a host, and taking them out again."""

import os
from collections.abc import Mapping, MutableMapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from taskdb.errors import Conflict, Unavailable
from taskdb.hosts import entries
from taskdb.hosts.entries import Identity, command_of, hooks_in
from taskdb.hosts.known import SERVER_NAME, Host
from taskdb.hosts.settings_file import SettingsFile

_SKILL = "task-db/SKILL.md"


def install(host: Host, identity: Identity | None) -> list[Path]:
    """Returns the files that changed. With no identity, they hold nothing of this machine."""
    files = _open(host)
    _set_server(files[host.servers_file], host, identity)
    whole = {host.skills / _SKILL: (Path(__file__).with_name("skills") / _SKILL).read_text("utf-8")}
    if host.events:
        hooks_file = files[host.hooks_file]
        _update(hooks_file.data, host.hooks_file_defaults | dict(hooks_file.data))
        for hook in host.events:
            _set_hook(hooks_file, host, hook, entries.hook_command(host, hook, identity))
    else:
        whole[host.hooks_file] = entries.opencode_plugin(entries.hook_command(host, "session-start", identity))
    return _save(files, whole)


def remove(host: Host) -> list[Path]:
    files = _open(host)
    data = files[host.servers_file].data
    servers = data.get(host.servers_key)
    if isinstance(servers, MutableMapping) and entries.is_our_server(servers.get(SERVER_NAME)):
        del servers[SERVER_NAME]
        if not servers:
            del data[host.servers_key]

    for event in host.events.values():
        data = files[host.hooks_file].data
        hooks = data.get("hooks")
        if isinstance(hooks, MutableMapping) and _remove_our_hooks(hooks.get(event)):
            if not hooks[event]:
                del hooks[event]
            if not hooks:
                del data["hooks"]
                if dict(data) == host.hooks_file_defaults:
                    data.clear()
    return _save(files, dict.fromkeys([host.skills / _SKILL, *([] if host.events else [host.hooks_file])]))


def _open(host: Host) -> dict[Path, SettingsFile]:
    """All are parsed before any is written."""
    return {path: SettingsFile(path) for path in (host.servers_file, *([host.hooks_file] if host.events else []))}


def _save(files: dict[Path, SettingsFile], whole: Mapping[Path, str | None]) -> list[Path]:
    """`whole` has the files that are ours alone, each with its text, or None to delete it."""
    texts = {file: file.render() for file in files.values() if file.is_changed()}
    try:
        for file, text in texts.items():
            file.write(text)
        return [file.path for file in texts] + [path for path, text in whole.items() if _save_whole(path, text)]
    except OSError as error:
        folder = os.path.dirname(error.filename or "")
        raise Unavailable(
            f"can't write in {folder}: {error.strerror}", "Fix that, and run it again to finish."
        ) from None


def _save_whole(path: Path, text: str | None) -> bool:
    current = path.read_text("utf-8", "replace") if path.exists() else None
    if current == text or (current is not None and entries.MARK not in current):
        return False
    if text is None:
        path.unlink()
        with suppress(OSError):
            path.parent.rmdir()
            path.parent.parent.rmdir()
    else:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8")
    return True


def _update(section: Any, values: dict[str, Any]) -> None:
    for key, value in values.items():
        if section.get(key) != value:
            section[key] = value


def _set_server(file: SettingsFile, host: Host, identity: Identity | None) -> None:
    if (server := file.section(host.servers_key, SERVER_NAME)) and not entries.is_our_server(server):
        raise Conflict(
            f"{host.servers_file} already has another server called {SERVER_NAME}",
            "No file was changed. Rename or remove that server first.",
        )
    if not isinstance(server.get(host.environment_key) or {}, Mapping):
        raise file.refusal(f"has a {host.environment_key} that is not a table of settings")
    wanted = entries.server_entry(host, identity, server)
    variables = wanted.pop(host.environment_key, None)
    _update(server, wanted)
    if identity is None:
        server.pop("required", None)
    if variables is None:
        server.pop(host.environment_key, None)
        return
    environment = file.section(host.servers_key, SERVER_NAME, host.environment_key)
    for name in set(environment) - set(variables):
        del environment[name]
    _update(environment, variables)


def _is_our_hook(hook: object) -> bool:
    return entries.hook_options(command_of(hook)) is not None


def _set_hook(file: SettingsFile, host: Host, name: str, command: str) -> None:
    listed = file.list_at("hooks", host.events[name])
    for hook in (hook for entry in listed for hook in (entry, *hooks_in(entry))):
        if _is_our_hook(hook):
            _update(hook, {"command": command})
            # Release 0.1.0 gave every hook 10 seconds. Any other number is the user's.
            if hook.get("timeout") == 10:
                _update(hook, {"timeout": host.timeouts[name]})
        if entries.calls_our_hook(command_of(hook)):
            return
    # No matcher, so that it also runs after a resume, a clear and a compaction.
    hook = {"command": command, "timeout": host.timeouts[name]}
    # First in YAML, where a comment after the list hangs on its last item.
    place = 0 if file.path.suffix == ".yaml" else len(listed)
    listed.insert(place, {"hooks": [{"type": "command", **hook}]} if host.groups_hooks else hook)


def _remove_our_hooks(listed: Any) -> bool:
    """A group goes only if removing our hook emptied it. Returns whether there was a hook of ours."""
    found = False
    for index, entry in reversed(list(enumerate(listed))) if isinstance(listed, list) else ():
        emptied = _remove_our_hooks(inner := hooks_in(entry))
        found |= emptied or _is_our_hook(entry)
        if _is_our_hook(entry) or (emptied and not inner):
            del listed[index]
    return found
