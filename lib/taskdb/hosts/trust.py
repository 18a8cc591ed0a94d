"""What the user has yet to allow in a host before it uses our entries. Granting that is up to the user alone."""

import hashlib
import json
import os
from collections.abc import Iterator
from pathlib import Path

from taskdb.base.settings import Settings
from taskdb.hosts.brief_marks import has_plugin_run
from taskdb.hosts.known import SERVER_NAME, locate
from taskdb.hosts.registered import PLUGIN_ID, Hook, Registration, read, table


def still_needed(registration: Registration, folder: Path) -> list[str]:
    """One sentence for each step, for a session in this folder."""
    steps = {"claude": _claude, "codex": _codex, "gemini": _gemini, "hermes": _hermes}.get(registration.host.name)
    return list(steps(registration, folder)) if steps else []


def _claude(registration: Registration, _folder: Path) -> Iterator[str]:
    host, user = registration.host, locate("claude")
    if registration.hooks and any(read(each.hooks_file).get("disableAllHooks") for each in (host, user)):
        yield "Claude Code runs no hooks, so no brief arrives: remove disableAllHooks from its settings."
    if not host.project:
        return
    projects = table(read(user.servers_file), "projects")
    if not any(table(projects, str(up)).get("hasTrustDialogAccepted") for up in (host.project, *host.project.parents)):
        yield "Start Claude Code in this folder, and trust the folder."
    choices = [table(projects, str(host.project)), read(host.folder / "settings.local.json"), read(user.hooks_file)]
    if registration.server and not any(
        each.get("enableAllProjectMcpServers") or SERVER_NAME in (each.get("enabledMcpjsonServers") or ())
        for each in choices
    ):
        yield f"Approve the project's server {SERVER_NAME} when Claude Code asks, or with /mcp."


def _codex(registration: Registration, _folder: Path) -> Iterator[str]:
    host, config = registration.host, read(locate("codex").servers_file)
    if host.project:
        levels = (table(config, "projects", str(up)).get("trust_level") for up in (host.project, *host.project.parents))
        if next(filter(None, levels), None) != "trusted":
            yield "Start Codex in this folder, and trust the folder; it ignores .codex here until then."
    if registration.hooks and table(config, "features").get("hooks") is False:
        yield "Codex runs no hooks, so no brief arrives: remove `hooks = false` from [features] in its config.toml."
    source = f"{PLUGIN_ID}:plugin.json#hooks[0]" if registration.plugin_root else os.path.realpath(host.hooks_file)

    def is_trusted(hook: Hook) -> bool:
        event = hook.name.replace("-", "_")
        keys = (f"{name}:{event}:{hook.place[0]}:{hook.place[1]}" for name in (source, host.hooks_file))
        states = [table(config, "hooks", "state", key) for key in keys]
        return any(s.get("trusted_hash") == _codexs_hash(event, hook) and s.get("enabled", True) for s in states)

    if not all(map(is_trusted, registration.hooks)):
        yield "Start Codex and trust task-db's hooks with /hooks. Until then it skips them, and no brief arrives."
    # It also keeps a hash of a plugin's files, which we can't work out.
    elif registration.hooks and (root := registration.plugin_root) and not has_plugin_run(Settings().home, root):
        yield "Its hooks have not run since it was installed or updated. Codex may need you to trust them with /hooks."


def _codexs_hash(event: str, hook: Hook) -> str:
    """Codex trusts a hook as it was when the user saw it, so a changed one has to be trusted again."""
    handler = {"async": False, "timeout": 600, **hook.entry}
    if event == "session_end" and isinstance(timeout := hook.entry.get("timeout", 1), int):
        handler["timeout"] = min(timeout, 3)
    seen = {"event_name": event, "hooks": [handler]} | ({"matcher": hook.matcher} if hook.matcher else {})
    text = json.dumps(seen, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"sha256:{hashlib.sha256(text.encode(errors='replace')).hexdigest()}"


def _gemini(_registration: Registration, folder: Path) -> Iterator[str]:
    user = locate("gemini")
    is_waived = table(read(user.servers_file), "security", "folderTrust").get("enabled") is False
    if is_waived or os.environ.get("GEMINI_CLI_TRUST_WORKSPACE") == "true":
        return
    rules = read(Path(os.environ.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or user.folder / "trustedFolders.json"))
    # The longest path that covers the folder decides.
    covering = [
        (len(path), level)
        for path, level in rules.items()
        if folder.is_relative_to(Path(path).parent if level == "TRUST_PARENT" else path)
    ]
    if not covering or max(covering)[1] == "DO_NOT_TRUST":
        yield f"Gemini CLI starts servers only in a folder that you trust. Start it in {folder}, and trust that."


def _hermes(registration: Registration, _folder: Path) -> Iterator[str]:
    host = registration.host
    if read(host.hooks_file).get("hooks_auto_accept") or os.environ.get("HERMES_ACCEPT_HOOKS") == "1":
        return
    approvals = read(host.folder / "shell-hooks-allowlist.json").get("approvals") or ()
    approved = [(each.get("event"), each.get("command")) for each in map(table, approvals)]
    if any((host.events[hook.name], hook.command) not in approved for hook in registration.hooks):
        yield "Start Hermes at a terminal once, and approve the two hooks. Until then no brief arrives."
