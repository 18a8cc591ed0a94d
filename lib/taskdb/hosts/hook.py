"""Answering a host's hook without ever holding the host up."""

import json
import os
import select
import shlex
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from taskdb.base.inherited import has_parent_agents_session, runs_under_a_worker
from taskdb.base.settings import Settings
from taskdb.base.terminal_text import one_line
from taskdb.brief import MOST_CHARACTERS, brief_text
from taskdb.client import Client
from taskdb.db.private.layout import Layout
from taskdb.errors import TaskDBError
from taskdb.git_repo import current_repo

# Claude Code allows 1.5 seconds at the end of a session, unless its settings say more.
START_SECONDS, END_SECONDS, INPUT_SECONDS = 4.0, 0.7, 0.3
# A plugin's code is compiled at its first start after each update. With no `init` before, it may also have to fetch
# PostgreSQL and create the store.
_PLUGIN_SECONDS, _NEW_STORE_SECONDS = 15.0, 100.0
CHECKED = "The hook reaches the store as"
_CHECK_SECONDS = 20.0
_WORKER_SECONDS = 600
_HOSTS_LIMIT = 10_000


def read_payload() -> dict[str, Any]:
    """The host's JSON on standard input. It may be absent or broken, and the pipe may never be closed."""
    with suppress(OSError, ValueError, RecursionError):
        payload = None if os.isatty(0) else json.loads(_read(0, INPUT_SECONDS)[0])
        if isinstance(payload, dict):
            return payload
    return {}


def session_start(host: str | None, payload: dict[str, Any], *, is_plugin: bool = False) -> str:
    """What to print for the host to put into the agent's context."""
    extra = payload.get("extra")
    if host == "hermes" and isinstance(extra, dict) and not extra.get("is_first_turn", True):
        return ""
    _name_the_session(payload)
    if not _is_first_to_brief(host, payload):
        return ""
    repo, fits = current_repo(_folder(payload)), partial(_fits, host)
    seconds = START_SECONDS
    if is_plugin:
        seconds = _NEW_STORE_SECONDS if _has_no_store_yet() else _PLUGIN_SECONDS
    text = _detached(lambda client: brief_text(client.brief(repo), fits=fits), seconds)
    if text is None:
        text = "task-db did not answer in time, so there is no brief here. `task-db brief` shows it."
    if host == "gemini":
        return json.dumps({"hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": text}})
    key = {"cursor": "additional_context", "hermes": "context"}.get(host or "")
    return json.dumps({key: text}) if key else text


def check() -> str:
    """Who the hook would act as. Even the brief ends expired claims, so `doctor` asks for this instead."""
    text = _detached(lambda client: f"{CHECKED} {client.whoami()['profile']}", _CHECK_SECONDS)
    return text or "The store did not answer in time."


def session_end(payload: dict[str, Any]) -> str | None:
    """A problem to report, if there was one."""
    if runs_under_a_worker():
        return None

    def save(client: Client) -> str:
        client.folder = _folder(payload)
        client.save_end()
        return ""

    return _detached(save, END_SECONDS)


def _fits(host: str | None, text: str) -> bool:
    """Past its limit a host cuts the text. Codex counts four bytes as a token, and the others UTF-16 units."""
    size = len(text.encode(errors="replace")) if host == "codex" else len(text.encode("utf-16-le", "replace")) // 2
    return len(text) <= MOST_CHARACTERS and size < _HOSTS_LIMIT


def _is_first_to_brief(host: str | None, payload: dict[str, Any]) -> bool:
    from taskdb.hosts import brief_marks

    settings = Settings()
    # What is wrong with the settings is said in place of the brief.
    with suppress(TaskDBError):
        if host == "codex" and (plugin_root := os.environ.get("PLUGIN_ROOT")):
            brief_marks.note_plugin_ran(settings.home, plugin_root)
        if host == "cursor":
            brief_marks.owe_brief(settings.home, settings.profile, _folder(payload))
        if session := payload.get("session_id"):
            event = settings.profile, str(session), str(payload.get("source"))
            return brief_marks.is_first_to_brief(settings.home, *event)
    return True


def _has_no_store_yet() -> bool:
    with suppress(TaskDBError):
        settings = Settings()
        return not (settings.dsn or Layout(settings.home).read_state())
    return False


def _folder(payload: dict[str, Any]) -> str:
    roots = payload.get("workspace_roots")
    folder = payload.get("cwd") or (roots[0] if isinstance(roots, list) and roots else None)
    return folder if isinstance(folder, str) else os.curdir


def _name_the_session(payload: dict[str, Any]) -> None:
    """Claude Code applies this file to the agent's shell commands, so the CLI acts as the same agent and session."""
    if not (path := os.environ.get("CLAUDE_ENV_FILE")):
        return
    settings = Settings()
    # A session that the host was given stands, because its MCP server has that one too.
    session = None if has_parent_agents_session() else settings.session
    if not session and (session := str(payload.get("session_id") or "")[:200]):
        from taskdb.hosts.session_link import announce

        announce(settings.home, session)
    values = {name: os.environ.get(name) for name in ("AGENT_NAME", "TASKS_HOME")}
    values |= {"TASKS_SESSION": session, "TASKS_PARENT_SESSION": session}
    with suppress(OSError, ValueError), open(path, "a", encoding="utf-8") as file:
        file.writelines(f"export {name}={shlex.quote(value)}\n" for name, value in values.items() if value)
        os.environ["TASKS_SESSION"] = session or ""


def _detached(work: Callable[[Client], str], seconds: float) -> str | None:
    """The work's text, or None if it takes too long. It then goes on alone, so a slow start still finishes."""
    sys.stdout.flush()
    ours, theirs = os.pipe()
    if os.fork() == 0:
        try:
            os.setsid()
            signal.alarm(_WORKER_SECONDS)
            # The host waits until every holder of its pipes has let go.
            for stream in range(3):
                os.dup2(os.open(os.devnull, os.O_RDWR), stream)
            os.closerange(3, theirs)
            os.closerange(theirs + 1, 1024)
            with open(theirs, "w", encoding="utf-8") as pipe:
                pipe.write(_attempt(work))
        finally:
            os._exit(0)
    os.close(theirs)
    answer, is_whole = _read(ours, seconds)
    return answer.decode(errors="replace") if is_whole else None


def _attempt(work: Callable[[Client], str]) -> str:
    try:
        with Client(transport="psql") as client:
            return work(client)
    except TaskDBError as error:
        return one_line(f"task-db is not available: {error.message}. {error.hint}")


def _read(descriptor: int, seconds: float) -> tuple[bytes, bool]:
    """What arrived in time, and whether that was all."""
    deadline, parts = time.monotonic() + seconds, []
    while (left := deadline - time.monotonic()) > 0 and select.select([descriptor], [], [], left)[0]:
        parts.append(os.read(descriptor, 2**20))
        if not parts[-1]:
            return b"".join(parts), True
    return b"".join(parts), False
