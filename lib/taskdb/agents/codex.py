"""The Codex CLI: `codex exec --json`, and its records."""

import json
import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from taskdb.agents import store_tools
from taskdb.agents.agent import Ending, Report, Run, Usage
from taskdb.agents.headless import HeadlessAgent
from taskdb.agents.records import Reader, Record, known, record_in, since

# Its errors have no codes, only these words.
_TOO_MANY_REQUESTS = re.compile(r"status:? 429\b")
_LIMITED = re.compile(r"status:? 429\b|usage limit|rate limit|quota exceeded|out of credits|at capacity", re.IGNORECASE)
_LOGGED_OUT = re.compile(
    r"status:? 401\b|Missing environment variable|(sign|log) in again|not logged in", re.IGNORECASE
)
_RESET = re.compile(r"try again at (?:(\w{3} \d+)\w\w, (\d{4}) )?(\d+:\d\d [AP]M)", re.IGNORECASE)
_REFUSED_EDIT = re.compile(r"error=patch rejected: ([^;\n]+)")
_CHOOSES_A_PROVIDER = re.compile(r"--oss|-p|--profile(=.*)?|.*model_provider.*")


class Codex(HeadlessAgent):
    name = "codex"
    package = "@openai/codex"
    login_hint = "Run `codex login`, or set CODEX_API_KEY."
    subcommand = ("exec",)
    reports = frozenset({"tokens"})
    never_reports = frozenset({"cost"})

    def words(self, run: Run, session_id: str | None) -> list[str]:
        # Settings rather than flags, because it refuses a flag that the owner gives too.
        settings: dict[str, object] = {
            "sandbox_mode": "read-only" if run.is_judge else "workspace-write",
            "approval_policy": "never",
            # A login shell resets PATH, and would not find the programs that the checks use.
            "allow_login_shell": False,
            # MCP tools run outside the sandbox without approval, so it gets none but ours.
            "features.apps": False,
            "features.plugins": False,
            **{f"mcp_servers.{name}.enabled": False for name in self._owners_servers(run.environment)},
        }
        if run.is_judge:
            settings["features.hooks"] = False
        else:
            server = {
                "command": store_tools.COMMAND[0],
                "args": store_tools.COMMAND[1:],
                "env_vars": store_tools.variables_in(run.environment),
                "disabled_tools": store_tools.WITHHELD,
                "default_tools_approval_mode": "approve",
                "enabled": True,
                # Otherwise the first request goes out before the tools are known.
                "required": True,
                "startup_timeout_sec": 60,
            }
            settings |= {f"mcp_servers.{store_tools.SERVER}.{name}": value for name, value in server.items()}
        words = [
            w for name, value in settings.items() for w in ("-c", f"{name}={json.dumps(value, ensure_ascii=False)}")
        ]
        words += [flag for flag in ("--json", "--skip-git-repo-check") if flag not in self.arguments]
        # No --add-dir for the scratch folder, which is in the temporary one and so writable already. A session
        # remembers such a folder, and once that is deleted, its sandbox can run nothing.
        return [*words, *self.arguments, *(["resume", session_id] if session_id else []), "-"]

    def reader(self, run: Run) -> Reader:
        return CodexReader(run)

    def is_logged_out(self, environment: Mapping[str, str]) -> bool:
        status, said = self.ask(["login", "status"], environment)
        if status and "not logged in" not in said.lower():
            raise self.cannot_start(said)
        # It says the same when it needs no login.
        return bool(status) and not (
            environment.get("CODEX_API_KEY")
            or _config(environment).get("model_provider", "openai") != "openai"
            or any(map(_CHOOSES_A_PROVIDER.fullmatch, self.arguments))
        )

    def _owners_servers(self, environment: Mapping[str, str]) -> list[str]:
        """Codex doesn't start if a setting names a server that it doesn't have, as one with a dot would."""
        servers = {} if "--ignore-user-config" in self.arguments else _config(environment).get("mcp_servers", {})
        return [name for name in servers if "." not in name]


def _home(environment: Mapping[str, str]) -> Path:
    return Path(environment.get("CODEX_HOME") or Path(environment.get("HOME") or Path.home(), ".codex"))


def _config(environment: Mapping[str, str]) -> dict[str, Any]:
    """Codex itself reports a file that can't be read."""
    with suppress(OSError, ValueError):
        return tomllib.loads((_home(environment) / "config.toml").read_text("utf-8-sig"))
    return {}


class CodexReader(Reader):
    def __init__(self, run: Run | None = None) -> None:
        super().__init__(run)
        self._tokens: Record | None = None

    def take(self, record: Record) -> None:
        match record:
            case {"type": "thread.started", "thread_id": str(thread_id)}:
                self.session_id = thread_id
            case {"type": "turn.completed"}:
                self.ending, self._tokens = "finished", record.get("usage")
            case {"type": "turn.failed", "error": {"message": str(message)}} if not self.is_hopeless:
                self._end_with(message)
            case {"type": "error", "message": str(message)}:
                self.say("error", self.brief(message))
                self.problem = self.problem if self.is_hopeless else message
                # It would sleep for as long as the provider asks, without saying how long that is.
                if message.startswith("Reconnecting") and _TOO_MANY_REQUESTS.search(message):
                    self._end_with(message)
                    self.is_hopeless = True
            case {"type": "item.started" | "item.completed", "item": {"type": "error"} as item}:
                self.say("info", self.brief(item["message"]))
            case {"type": "item.started", "item": item}:
                self.heard()
                if item["type"] == "command_execution":
                    self.say_call("Shell", item["command"])
                elif item["type"] == "mcp_tool_call":
                    self.say_call(item["tool"], item.get("arguments"))
            case {"type": "item.completed", "item": item}:
                self.heard()
                self._take_finished(item)

    def figures(self) -> tuple[Usage, Usage]:
        if not (tokens := self._tokens or self._saved_tokens()):
            return {}, self.earlier.get("totals", {})
        totals = known(
            input_tokens=tokens["input_tokens"] - tokens.get("cached_input_tokens", 0),
            output_tokens=tokens["output_tokens"],
            cached_tokens=tokens.get("cached_input_tokens"),
        )
        return since(totals, self.earlier), totals

    def report(self, status: int) -> Report:
        if self.earlier and not self.session_id and re.search(rb"thread/resume|no rollout found", self.stderr):
            self.ending, self.problem = "no_session", self.last_stderr()
        # An edit that it refuses outright makes no record.
        for reason in _REFUSED_EDIT.findall(self.stderr.decode(errors="replace")):
            self.deny("Edit", reason)
        return super().report(status)

    def _take_finished(self, item: Record) -> None:
        has_failed = item.get("status") in ("failed", "declined")
        match item["type"]:
            case "agent_message":
                self.answer = str(item["text"])
                self.say("text_delta", self.answer)
            case "command_execution":
                self.say_result(item.get("aggregated_output"), has_failed)
                if item.get("status") == "declined":
                    self.deny("Shell", item["command"])
            case "mcp_tool_call":
                self.say_result(item.get("result") or (item.get("error") or {}).get("message"), has_failed)
            case "file_change":
                paths = ", ".join(change["path"] for change in item["changes"])
                self.say_call("Edit", paths)
                self.say_result("", has_failed)
                if has_failed:
                    self.deny("Edit", paths)
            case "web_search":
                self.say_call("Search", item.get("query"))

    def _end_with(self, message: str) -> None:
        ending: Ending = "limited" if _LIMITED.search(message) else "failed"
        self.ending, self.problem = "logged_out" if _LOGGED_OUT.search(message) else ending, message
        if found := _RESET.search(message):
            # Local time, cut to the minute, and with no date if it is today's.
            day = f"{found[1]} {found[2]}" if found[1] else f"{datetime.now().astimezone():%b %d %Y}"
            moment = datetime.strptime(f"{day} {found[3]}", "%b %d %Y %I:%M %p").astimezone()
            self.resets_at = moment + timedelta(minutes=1)

    def _saved_tokens(self) -> Record | None:
        """A run that fails or is stopped prints no usage, but the session's own file has it."""
        tokens = None
        if self.run and self.session_id:
            for path in _home(self.run.environment).glob(f"sessions/*/*/*/rollout-*{self.session_id}.jsonl"):
                with suppress(OSError), path.open(encoding="utf-8", errors="replace") as lines:
                    for line in lines:
                        match record_in(line) if '"token_count"' in line else None:
                            case {"payload": {"type": "token_count", "info": {"total_token_usage": dict(found)}}}:
                                tokens = found
        return tokens
