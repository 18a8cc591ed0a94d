"""Where each host keeps its settings, and the shape of its hooks."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from taskdb.errors import Invalid


@dataclass(frozen=True)
class Host:
    servers_file: Path
    servers_key: str
    hooks_file: Path
    skills: Path
    start_event: str
    end_event: str
    next_step: str
    # Whether an event lists groups of hooks, as in Claude Code, or the hooks themselves.
    groups_hooks: bool = False
    hooks_file_defaults: dict[str, int] = field(default_factory=dict)
    # How a server gets one of the host's own variables: its entry lists the name under this key, or refers to it in
    # this form. With neither, it inherits them all.
    forwarding_key: str | None = None
    variable_reference: str | None = None


def locate(name: str, project: Path | None) -> Host:
    """The user's own settings, or those of a project's folder."""

    def folder(usual: str, variable: str = "") -> Path:
        return project / usual if project else Path(os.environ.get(variable) or f"~/{usual}").expanduser()

    if name == "claude":
        home = folder(".claude", "CLAUDE_CONFIG_DIR")
        user_servers = (home if os.environ.get("CLAUDE_CONFIG_DIR") else Path.home()) / ".claude.json"
        return Host(
            project / ".mcp.json" if project else user_servers,
            "mcpServers",
            home / "settings.json",
            home / "skills",
            "SessionStart",
            "SessionEnd",
            "Start a new session, and approve the server if Claude Code asks.",
            groups_hooks=True,
        )
    if name == "codex":
        home = folder(".codex", "CODEX_HOME")
        return Host(
            home / "config.toml",
            "mcp_servers",
            home / "hooks.json",
            folder(".agents") / "skills",
            "SessionStart",
            "SessionEnd",
            "Start Codex and trust the new hooks with /hooks; it skips them until then.",
            groups_hooks=True,
            forwarding_key="env_vars",
        )
    if name == "cursor":
        home = folder(".cursor")
        return Host(
            home / "mcp.json",
            "mcpServers",
            home / "hooks.json",
            home / "skills",
            "sessionStart",
            "sessionEnd",
            "Restart Cursor.",
            hooks_file_defaults={"version": 1},
            variable_reference="${env:%s}",
        )
    if project:
        raise Invalid("Hermes has no settings for a single project", "Leave out --project.")
    home = folder(".hermes", "HERMES_HOME")
    return Host(
        home / "config.yaml",
        "mcp_servers",
        home / "config.yaml",
        home / "skills",
        # Its on_session_start can't add context, and its on_session_end fires after every turn.
        "pre_llm_call",
        "on_session_finalize",
        "Start Hermes at a terminal once, and approve the two hooks.",
        variable_reference="${%s}",
    )
