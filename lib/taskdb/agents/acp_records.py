"""What an ACP agent sends while it works: text, tool calls, usage and errors."""

import re
from contextlib import suppress

from taskdb.agents.acp_permissions import permits
from taskdb.agents.agent import Run, Usage
from taskdb.agents.records import Reader, Record, known, since, text_in

_AUTH_REQUIRED, _QUOTA_EXCEEDED, _OVERLOADED = -32000, -32003, -32004
# Many agents pass the provider's error on as an internal one, or with its HTTP status as the code.
_LIMITED = re.compile(r"\b429\b|rate[ _-]?limit|usage[ _]?limit|quota ?(exceeded|error)|hit your .{0,20}limit", re.I)
_LOGGED_OUT = re.compile(r"\b401\b|authentication[ _](required|failed|error)|api key (is )?not valid", re.IGNORECASE)
_LONGEST_ANSWER = 4 * 2**20


class AcpReader(Reader):
    run: Run

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        # Until then, an agent that loads a session only replays it.
        self.is_prompted = False
        self._calls: dict[str, Record] = {}
        self._is_speaking = False
        self._totals: Usage = {}
        self._of_turn: Usage = {}

    def take(self, record: Record) -> None:
        match record if self.is_prompted else None:
            case {"method": "session/update", "params": {"update": update}}:
                self._take_update(update)
            case {"result": {"stopReason": _, "usage": dict(tokens)}}:
                self._of_turn = _usage_of(tokens)

    def figures(self) -> tuple[Usage, Usage]:
        return self._of_turn | since(self._totals, self.earlier), self.earlier.get("totals", {}) | self._totals

    def decide(self, request: Record) -> bool:
        """A request may hold no more than the id of a call that was announced before."""
        call, is_allowed = self._calls.get(request["toolCallId"], {}) | request, False
        with suppress(AttributeError, TypeError, ValueError, OSError, RuntimeError):
            is_allowed = permits(self.run, call)
        if not is_allowed:
            self.deny(call.get("kind", "other"), call.get("title"))
            self.say("info", f"Not allowed: {self.brief(str(call.get('title')))}")
        return is_allowed

    def take_stop(self, reason: str) -> None:
        self._end_speech()
        self.ending = "finished" if reason == "end_turn" else "failed"
        self.problem = f"It stopped with the reason {reason}."

    def take_error(self, code: int, message: str, data: object) -> None:
        self._end_speech()
        self.problem = f"{message} {data or ''}"
        if code in (_QUOTA_EXCEEDED, _OVERLOADED, 429) or _LIMITED.search(self.problem):
            self.ending = "limited"
        elif code in (_AUTH_REQUIRED, 401) or _LOGGED_OUT.search(self.problem):
            self.ending = "logged_out"
        else:
            self.ending = "no_session" if self.earlier and not self.session_id else "failed"
        self.say("error", self.brief(self.problem))

    def _take_update(self, update: Record) -> None:
        match update["sessionUpdate"]:
            case "agent_message_chunk":
                text = text_in(update["content"])
                # The answer is what it said after its last tool call.
                self.answer = ((self.answer if self._is_speaking else "") + text)[-_LONGEST_ANSWER:]
                self._is_speaking = True
                self.say("text_delta", text, end="")
            case "tool_call" | "tool_call_update":
                self._take_call(update)
            case "usage_update":
                self._totals |= _usage_of(update.get("cumulativeUsage") or {})
                if (cost := update.get("cost") or {}).get("currency") == "USD":
                    self._totals |= known(cost_usd=cost["amount"])
            case "agent_thought_chunk" | "plan":
                pass
            case _:
                return
        self.heard()

    def _take_call(self, update: Record) -> None:
        self._end_speech()
        before = self._calls.get(key := update["toolCallId"], {})
        call = self._calls[key] = before | {name: value for name, value in update.items() if value is not None}
        if call.get("title") != before.get("title") and not (before and call.get("status") == "completed"):
            self.say_call(call["title"])
        if call.get("status") in ("completed", "failed"):
            del self._calls[key]
            self.say_result(update.get("content"), call["status"] == "failed")

    def _end_speech(self) -> None:
        if self._is_speaking:
            self._is_speaking = False
            self.say("text_delta", "\n", end="")


def _usage_of(tokens: Record) -> Usage:
    usage = known(
        input_tokens=tokens.get("inputTokens"),
        output_tokens=tokens.get("outputTokens"),
        cached_tokens=tokens.get("cachedReadTokens"),
    )
    # The protocol counts cached tokens as input too. An agent that doesn't has a larger total than the two.
    if len(usage) == 3 and tokens.get("totalTokens", 0) < sum(usage.values()):
        usage["input_tokens"] = max(usage["input_tokens"] - usage["cached_tokens"], 0)
    return usage
