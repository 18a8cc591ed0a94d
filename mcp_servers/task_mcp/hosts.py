"""The shape of a result, and what three hosts need done differently. `task-mcp --host` chooses."""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, ClassVar
from urllib.parse import unquote, urlsplit

from mcp import types

from task_mcp.core import Brief
from task_mcp.session import Session
from task_mcp.tool import Result, Tool
from taskdb import TaskDBError
from taskdb.hosts.brief_marks import take_owed_brief

_CODEXS_STATE = "codex/sandbox-state-meta"


class AnyHost:
    capabilities: ClassVar[dict[str, dict[str, Any]]] = {}
    adds_to_answers = False

    def before_call(self, meta: Mapping[str, Any]) -> None:
        pass

    def answer(self, result: Result, is_error: bool = False) -> types.CallToolResult:
        text = _text(json.dumps(result, ensure_ascii=False, separators=(",", ":")))
        return types.CallToolResult(content=[text], structured_content=json.loads(text.text), is_error=is_error)

    def refusal(self, error: TaskDBError) -> types.CallToolResult:
        return self.answer(error.as_json(), is_error=True)

    def additions(self, tool: Tool, session: Session) -> list[types.TextContent]:
        return []


class Codex(AnyHost):
    """It starts a plugin's server in the plugin's folder, and names the session's folder to a server that asks."""

    capabilities: ClassVar[dict[str, dict[str, Any]]] = {_CODEXS_STATE: {}}

    def before_call(self, meta: Mapping[str, Any]) -> None:
        if isinstance(state := meta.get(_CODEXS_STATE), dict) and isinstance(folder := state.get("sandboxCwd"), str):
            move_to(unquote(urlsplit(folder).path) if folder.startswith("file:") else folder)


class Cursor(AnyHost):
    """It may drop the start hook's text, so a new chat's first result brings the brief along."""

    adds_to_answers = True

    def additions(self, tool: Tool, session: Session) -> list[types.TextContent]:
        # The tool has done its work, so a failure here must not look like its own.
        with suppress(TaskDBError):
            settings = session.settings
            if take_owed_brief(settings.home, settings.profile, os.curdir) and not isinstance(tool, Brief):
                return [_text(Brief().run(session)["brief"])]
        return []


class Hermes(AnyHost):
    def answer(self, result: Result, is_error: bool = False) -> types.CallToolResult:
        """Text alone, since it would show the model both copies."""
        return super().answer(result, is_error).model_copy(update={"structured_content": None})

    def refusal(self, error: TaskDBError) -> types.CallToolResult:
        """It blocks all our tools for a minute after three errors in a row. That suits only a store that is down."""
        return self.answer(error.as_json(), is_error=error.code == "unavailable")


def named(host: str | None) -> AnyHost:
    return {"codex": Codex, "cursor": Cursor, "hermes": Hermes}.get((host or "").lower(), AnyHost)()


def move_to(folder: str | None) -> None:
    """With no project open, Cursor leaves ${workspaceFolder} as it is or empty. The server then stays where it is."""
    if folder:
        with suppress(OSError, ValueError):
            os.chdir(os.path.expanduser(folder))


def _text(text: str) -> types.TextContent:
    # A hint may quote a path with bytes that are not UTF-8.
    return types.TextContent(type="text", text=text.encode(errors="replace").decode())
