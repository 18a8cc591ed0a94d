"""Which entries of ours a host's files hold, whether `setup` wrote them or they came with the plugin."""

import json
import tomllib
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from taskdb.base.textfile import read_text
from taskdb.errors import Invalid
from taskdb.hosts import entries
from taskdb.hosts.known import SERVER_NAME, Host

PLUGIN_ID = "task-db@task-db"


@dataclass(frozen=True)
class Hook:
    # session-start or session-end.
    name: str
    entry: Mapping[str, Any]
    # Its group's place among the event's, and its own in the group.
    place: tuple[int, int] = (0, 0)
    matcher: str | None = None

    @property
    def command(self) -> str:
        return entries.command_of(self.entry)


@dataclass(frozen=True)
class Registration:
    host: Host
    server: Mapping[str, Any] | None
    hooks: list[Hook]
    plugin_root: Path | None = None

    @property
    def scope(self) -> str:
        return "plugin" if self.plugin_root else "project" if self.host.project else "user"

    def __bool__(self) -> bool:
        """A plugin counts even when its files are gone."""
        return bool(self.server or self.hooks or self.plugin_root)


def in_settings(host: Host) -> Registration:
    return Registration(host, server_in_settings(host), hooks_in_settings(host))


def server_in_settings(host: Host) -> Mapping[str, Any] | None:
    server = table(read(host.servers_file), host.servers_key, SERVER_NAME)
    return server if entries.is_our_server(server) else None


def hooks_in_settings(host: Host) -> list[Hook]:
    if host.events:
        return [hook for hook in _hooks(host, read(host.hooks_file)) if entries.calls_our_hook(hook.command)]
    with suppress(ValueError):
        if host.hooks_file.is_file() and (run := entries.command_in_opencode_plugin(read_text(str(host.hooks_file)))):
            return [Hook("session-start", {"command": run})]
    return []


def in_plugin(host: Host, project: Path) -> Registration | None:
    """The copy that the user has installed and enabled. `host` has the user's own settings."""
    find = {"claude": _claudes_plugin, "codex": _codexs_plugin}.get(host.name)
    if not (find and (root := find(host, project))):
        return None
    manifest = read(root / f".{host.name}-plugin/plugin.json")
    hooks = _hooks(host, table(manifest, "hooks") if host.name == "codex" else manifest)
    return Registration(host, table(manifest, "mcpServers", SERVER_NAME) or None, list(hooks), root)


def _claudes_plugin(host: Host, project: Path) -> Path | None:
    files = (host.hooks_file, project / ".claude/settings.json", project / ".claude/settings.local.json")
    installs = table(read(host.folder / "plugins/installed_plugins.json"), "plugins").get(PLUGIN_ID)
    if not isinstance(installs, list):
        return None
    choices = [table(read(file), "enabledPlugins").get(PLUGIN_ID) for file in files]
    installs = [each for each in map(table, installs) if each.get("projectPath", str(project)) == str(project)]
    if not installs or not next((choice for choice in reversed(choices) if choice is not None), False):
        return None
    # It runs a plugin from a local folder where that lies, and not from its copy.
    source = table(read(host.folder / "plugins/known_marketplaces.json"), "task-db", "source")
    return Path(str(source.get("path") if source.get("source") == "directory" else installs[0].get("installPath")))


def _codexs_plugin(host: Host, _project: Path) -> Path | None:
    if not table(read(host.servers_file), "plugins", PLUGIN_ID).get("enabled"):
        return None
    cache = host.folder / "plugins/cache/task-db/task-db"
    return max(cache.glob("*"), key=lambda copy: copy.stat().st_mtime, default=cache)


def _hooks(host: Host, settings: Mapping[str, Any]) -> Iterator[Hook]:
    for name, event in host.events.items():
        groups = table(settings, "hooks").get(event)
        for outer, group in enumerate(groups if isinstance(groups, list) else ()):
            for inner, hook in enumerate(entries.hooks_in(group) or [group]):
                yield Hook(name, table(hook), (outer, inner), table(group).get("matcher"))


def read(path: Path) -> Mapping[str, Any]:
    """A missing file holds nothing. The hook reads these too, so the libraries that keep comments stay unloaded."""
    if not path.is_file() or not (text := read_text(str(path))).strip():
        return {}
    try:
        return table(_LOADERS[path.suffix](text))
    except (ValueError, RecursionError):
        # The parser's own message may quote a secret.
        raise Invalid(f"{path} can't be parsed", "Fix it, or remove any comments from a JSON file.") from None


def _load_yaml(text: str) -> Any:
    import yaml

    try:
        return yaml.safe_load(text)
    except yaml.YAMLError:
        raise ValueError from None


_LOADERS: dict[str, Callable[[str], Any]] = {".json": json.loads, ".toml": tomllib.loads, ".yaml": _load_yaml}


def table(value: object, *keys: str) -> Mapping[str, Any]:
    """The table under these keys. Anything else there counts as an empty one."""
    if not isinstance(value, Mapping):
        return {}
    return table(value.get(keys[0]), *keys[1:]) if keys else value
