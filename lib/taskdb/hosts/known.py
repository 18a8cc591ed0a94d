"""Where each host keeps its settings, and the shape of its entries."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from taskdb.errors import Invalid

NAMES = ("claude", "codex", "cursor", "gemini", "hermes", "opencode")
SERVER_NAME = "todos"


@dataclass(frozen=True)
class Host:
    name: str
    title: str
    # None for the user's own settings.
    project: Path | None
    servers_file: Path
    servers_key: str
    # For opencode, which has no command hooks, a small plugin that runs ours.
    hooks_file: Path
    skills: Path
    # The host's event for each of our hooks.
    events: dict[str, str]
    # Each hook's timeout, in the host's unit.
    timeouts: dict[str, int] = field(default_factory=lambda: {"session-start": 10, "session-end": 10})
    # Whether an event lists groups of hooks, as in Claude Code, or the hooks themselves.
    groups_hooks: bool = False
    hooks_file_defaults: dict[str, int] = field(default_factory=dict)
    # What the server needs to be told for this host.
    server_arguments: tuple[str, ...] = ()
    environment_key: str = "env"
    # How a server gets one of the host's own variables: its entry lists the name under this key, or refers to it in
    # this form. With neither, it inherits them all.
    forwarding_key: str | None = None
    variable_reference: str | None = None

    @property
    def folder(self) -> Path:
        return self.hooks_file.parent


def locate(name: str, project: Path | None = None) -> Host:
    """The user's own settings, or those of a project's folder."""

    def folder(usual: str, variable: str = "") -> Path:
        return project / usual if project else Path(os.environ.get(variable) or f"~/{usual}").expanduser()

    events = {"session-start": "SessionStart", "session-end": "SessionEnd"}
    if name == "claude":
        home = folder(".claude", "CLAUDE_CONFIG_DIR")
        user_servers = (home if os.environ.get("CLAUDE_CONFIG_DIR") else Path.home()) / ".claude.json"
        return Host(
            name,
            "Claude Code",
            project,
            project / ".mcp.json" if project else user_servers,
            "mcpServers",
            home / "settings.json",
            home / "skills",
            events,
            groups_hooks=True,
        )
    if name == "codex":
        home = folder(".codex", "CODEX_HOME")
        return Host(
            name,
            "Codex",
            project,
            home / "config.toml",
            "mcp_servers",
            home / "hooks.json",
            folder(".agents") / "skills",
            events,
            # It warns in every session about a longer one at the end.
            timeouts={"session-start": 10, "session-end": 3},
            groups_hooks=True,
            forwarding_key="env_vars",
        )
    if name == "cursor":
        home = folder(".cursor")
        return Host(
            name,
            "Cursor",
            project,
            home / "mcp.json",
            "mcpServers",
            home / "hooks.json",
            home / "skills",
            {"session-start": "sessionStart", "session-end": "sessionEnd"},
            hooks_file_defaults={"version": 1},
            # It starts a server in the home folder.
            server_arguments=("--host", name, "--folder", "${workspaceFolder}"),
            variable_reference="${env:%s}",
        )
    if name == "gemini":
        home = (project or Path(os.environ.get("GEMINI_CLI_HOME") or "~").expanduser()) / ".gemini"
        return Host(
            name,
            "Gemini CLI",
            project,
            home / "settings.json",
            "mcpServers",
            home / "settings.json",
            home / "skills",
            events,
            timeouts={"session-start": 10_000, "session-end": 10_000},
            groups_hooks=True,
            # It withholds a variable that looks like a secret, as a DSN may.
            variable_reference="${%s}",
        )
    if name == "opencode":
        home = project / ".opencode" if project else folder(".config", "XDG_CONFIG_HOME") / "opencode"
        return Host(
            name,
            "opencode",
            project,
            (project or home) / "opencode.json",
            "mcp",
            home / "plugins/task-db.js",
            home / "skills",
            {},
            environment_key="environment",
        )
    if project:
        raise Invalid("Hermes has no settings for a single project", "Leave out --project and --portable.")
    return hermes_at(_active_hermes_profile(hermes_home()))


def hermes_home() -> Path:
    return Path(os.environ.get("HERMES_HOME") or "~/.hermes").expanduser()


def hermes_at(home: Path) -> Host:
    return Host(
        "hermes",
        "Hermes",
        None,
        home / "config.yaml",
        "mcp_servers",
        home / "config.yaml",
        home / "skills",
        # Its on_session_start can't add context, and its on_session_end fires after every turn.
        {"session-start": "pre_llm_call", "session-end": "on_session_finalize"},
        server_arguments=("--host", "hermes"),
        variable_reference="${%s}",
    )


def _active_hermes_profile(home: Path) -> Path:
    """`hermes profile use` chooses one for every later start, unless HERMES_HOME is itself a profile's folder."""
    chosen = ""
    with suppress(OSError):
        chosen = (home / "active_profile").read_text("utf-8-sig", "replace").strip().lower()
    if home.parent.name == "profiles" or chosen in ("", "default"):
        return home
    if not chosen.replace("-", "").replace("_", "").isalnum() or not (home / "profiles" / chosen).is_dir():
        raise Invalid(
            f"{home / 'active_profile'} names a profile that doesn't exist", "Choose one with `hermes profile use`."
        )
    return home / "profiles" / chosen
