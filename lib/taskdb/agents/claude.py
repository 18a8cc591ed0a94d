"""Claude Code: `claude -p`, and its `stream-json` records."""

import json
import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta

from taskdb.agents import allowed_commands, store_tools
from taskdb.agents.agent import Ending, Run, Usage
from taskdb.agents.headless import HeadlessAgent
from taskdb.agents.records import Reader, Record, added, known, since

# By an error's HTTP status, or by Claude Code's name for it.
_TROUBLES: dict[object, Ending] = {
    **dict.fromkeys((429, 529, "rate_limit", "usage_limit_reached", "billing_error"), "limited"),
    **dict.fromkeys((401, "authentication_failed", "no_credential"), "logged_out"),
}
# Left alone, it tries eleven times in three minutes. A short burst or a token's renewal is over sooner.
_MOST_RETRIES = 3
_LONGEST_WAIT = timedelta(seconds=20)


class Claude(HeadlessAgent):
    name = "claude"
    package = "@anthropic-ai/claude-code"
    login_hint = "Run `claude auth login`, or set ANTHROPIC_API_KEY."
    reports = frozenset({"cost", "tokens"})

    def words(self, run: Run, session_id: str | None) -> list[str]:
        words = ["--output-format", "stream-json", "--verbose", "--add-dir", str(run.scratch), "--strict-mcp-config"]
        if run.is_judge:
            # The change under review may have brought settings and hooks of its own.
            words += ["--setting-sources", "user", "--settings", '{"disableAllHooks":true}']
            words += ["--permission-mode", "dontAsk", "--tools", "Read,Grep,Glob"]
        else:
            # The server inherits the identity and the store from the environment.
            server = {"command": store_tools.COMMAND[0], "args": store_tools.COMMAND[1:], "alwaysLoad": True}
            prefix = f"mcp__{store_tools.SERVER}"
            words += ["--mcp-config", json.dumps({"mcpServers": {store_tools.SERVER: server}})]
            words += ["--permission-mode", "acceptEdits", "--allowedTools", prefix]
            words += ["--disallowedTools", *(f"{prefix}__{tool}" for tool in store_tools.WITHHELD)]
            # Not in --allowedTools, which would split a command at its parentheses.
            words += ["--settings", json.dumps({"permissions": {"allow": _shell_rules(run.commands)}})]
        return [*words, *(["--resume", session_id] if session_id else []), "-p", *self.arguments]

    def reader(self, run: Run) -> Reader:
        return ClaudeReader(run)

    def is_logged_out(self, environment: Mapping[str, str]) -> bool:
        status, said = self.ask(["auth", "status"], environment)
        if status and '"loggedIn"' not in said:
            raise self.cannot_start(said)
        return bool(status)


def _shell_rules(commands: Sequence[str]) -> list[str]:
    def escaped(text: str) -> str:
        return re.sub(r"[\\()]", r"\\\g<0>", text)

    return [
        *(f"Bash({escaped(command)})" for command in allowed_commands.exact(commands)),
        *(f"Bash({stem} *)" for stem in allowed_commands.stems(commands)),
    ]


class ClaudeReader(Reader):
    def __init__(self, run: Run | None = None) -> None:
        super().__init__(run)
        self.result: Record = {}
        self._trouble: Ending | None = None
        self._of_results: list[Usage] = []
        self._of_messages: dict[str, Usage] = {}

    def take(self, record: Record) -> None:
        if isinstance(record.get("session_id"), str):
            self.session_id = record["session_id"]
        match record:
            case {"type": "result"}:
                self._take_result(record)
            case {"type": "system", "subtype": "api_retry"}:
                self._take_retry(record)
            case {"type": "system", "subtype": "init", "mcp_servers": servers}:
                if any(server["name"] == store_tools.SERVER and server["status"] == "failed" for server in servers):
                    self.say("error", "The store's MCP server did not start.")
            case {"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", "resetsAt": seconds}}:
                self.resets_at = datetime.fromtimestamp(seconds, UTC)
            case {"type": "assistant", "error": str(error)}:
                self._trouble = _TROUBLES.get(error)
            case {"type": "assistant", "message": message}:
                self.heard()
                self._trouble = None
                for block in message["content"]:
                    if block["type"] == "text":
                        self.say("text_delta", block["text"])
                    elif block["type"] == "tool_use":
                        self.say_call(block["name"].removeprefix(f"mcp__{store_tools.SERVER}__"), block["input"])
                self._of_messages[message["id"]] = _of_api(message["usage"])
            case {"type": "user", "message": {"content": list(blocks)}}:
                self.heard()
                for block in blocks:
                    if block["type"] == "tool_result":
                        self.say_result(block.get("content"), bool(block.get("is_error")))

    def figures(self) -> tuple[Usage, Usage]:
        totals = known(cost_usd=self.result.get("total_cost_usd"))
        # A run that was killed has no result, and so no cost.
        usage = added(self._of_results or self._of_messages.values())
        return since(totals, self.earlier) | usage, totals or self.earlier.get("totals", {})

    def _take_retry(self, record: Record) -> None:
        reason = f"{record.get('error')} ({record.get('error_status') or 'no reply'})"
        self.say("info", f"Retrying after {reason}.")
        trouble = _TROUBLES.get(record.get("error_status"))
        wait = timedelta(milliseconds=record.get("retry_delay_ms", 0))
        if trouble and (record["attempt"] > _MOST_RETRIES or wait > _LONGEST_WAIT):
            self.ending, self.problem, self.is_hopeless = trouble, f"The provider answers {reason}.", True
            if wait > _LONGEST_WAIT:
                self.resets_at = self.resets_at or datetime.now(UTC) + wait

    def _take_result(self, record: Record) -> None:
        self.result = record
        self.answer = str(record.get("result") or (record.get("subtype") if record["is_error"] else "") or "")
        self.output = record["structured_output"] if isinstance(record.get("structured_output"), dict) else None
        if not self.is_hopeless:
            self.ending, self.problem = self._ending_of(record), " ".join(record.get("errors") or [self.answer])
        if self.ending != "finished":
            self.say("error", self.brief(self.problem))
        for denial in record.get("permission_denials") or ():
            self.deny(denial["tool_name"], denial.get("tool_input"))
        # Unlike `usage`, this includes subagents, and unlike `total_cost_usd`, no earlier run of the session.
        if models := record.get("model_usage_since_last_result"):
            self._of_results += map(_of_model, models.values())
        elif "usage" in record:
            self._of_results.append(_of_api(record["usage"]))

    def _ending_of(self, result: Record) -> Ending:
        if not result["is_error"]:
            return "finished"
        if self.earlier and (result.get("startup_failure_reason") or "No conversation" in str(result.get("errors"))):
            return "no_session"
        trouble = _TROUBLES.get(result.get("api_error_status")) or _TROUBLES.get(result.get("api_error"))
        return trouble or self._trouble or "failed"


def _of_api(usage: Record) -> Usage:
    fresh = known(input_tokens=usage.get("input_tokens")), known(input_tokens=usage.get("cache_creation_input_tokens"))
    rest = known(output_tokens=usage.get("output_tokens"), cached_tokens=usage.get("cache_read_input_tokens"))
    return added([*fresh, rest])


def _of_model(usage: Record) -> Usage:
    return known(
        input_tokens=usage["inputTokens"] + usage.get("cacheCreationInputTokens", 0),
        output_tokens=usage["outputTokens"],
        cached_tokens=usage.get("cacheReadInputTokens"),
        cost_usd=usage.get("costUSD"),
    )
