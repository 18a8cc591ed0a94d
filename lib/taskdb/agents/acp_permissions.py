"""The answer to an ACP agent that asks whether it may make a tool call."""

import re
import shlex
from pathlib import Path

from taskdb.agents import allowed_commands, store_tools
from taskdb.agents.agent import Run
from taskdb.agents.records import Record

# The protocol has no field for an MCP tool's server, and each agent names the tool in its own way.
_STORE_TOOL = re.compile(rf"(?:Tool: )?(?:mcp[_.]+)?{store_tools.SERVER}[_./:]+(task_\w+)")


def permits(run: Run, call: Record) -> bool:
    """`call` is all that the agent has said of it. What it leaves unclear is refused."""
    kind, title = call.get("kind"), call.get("title") or ""
    arguments = call["rawInput"] if isinstance(call.get("rawInput"), dict) else {}
    if kind in ("read", "search"):
        return _stays_inside(run, call, arguments)
    if run.is_judge:
        return False
    if kind in ("edit", "delete", "move"):
        return _stays_inside(run, call, arguments)
    if kind == "execute":
        command = arguments.get("command") or title
        if isinstance(command, list):
            is_script = len(command) == 3 and re.fullmatch(r"(\S*/)?(ba|z)?sh -l?c", " ".join(command[:2]))
            command = command[2] if is_script else shlex.join(command)
        folder = arguments.get("cwd") or arguments.get("workdir") or "."
        return _is_inside(run, folder) and allowed_commands.allows(run.commands, command, run.folder)
    return kind == "think" or _store_tool(call) not in (None, *store_tools.WITHHELD)


def _store_tool(call: Record) -> str | None:
    match call.get("_meta"):
        case {"gemini-cli": {"mcp": {"server_name": server, "tool_name": str(tool)}}}:
            return tool if server == store_tools.SERVER else None
    found = _STORE_TOOL.fullmatch(call.get("name") or "") or _STORE_TOOL.fullmatch(call.get("title") or "")
    return found[1] if found else None


def _stays_inside(run: Run, call: Record, arguments: Record) -> bool:
    paths = [part["path"] for part in (*call.get("locations", ()), *call.get("content", ())) if "path" in part]
    paths += [value for name, value in arguments.items() if name.lower().endswith("path")]
    return bool(paths) and all(_is_inside(run, path) for path in paths)


def _is_inside(run: Run, path: str) -> bool:
    real = (run.folder / Path(path).expanduser()).resolve()
    return any(
        real.is_relative_to(root) and ".git" not in real.relative_to(root).parts
        for root in (run.folder.resolve(), run.scratch.resolve())
    )
