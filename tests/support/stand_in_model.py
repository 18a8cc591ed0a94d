"""A model that follows a script, in the wire formats of Anthropic, OpenAI and Google, for the real agents' programs."""

import json
import secrets
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread

# What each reply is said to have used.
FRESH_TOKENS, CACHED_TOKENS, OUTPUT_TOKENS = 100, 40, 10


@dataclass
class Call:
    tool: str
    arguments: dict
    namespace: str | None = None


@dataclass
class Refusal:
    """An HTTP error. It answers every request until the script is replaced, as a real limit does."""

    status: int
    error: dict
    headers: dict = field(default_factory=dict)


class Silence:
    """The reply never comes."""


class StandInModel(ThreadingHTTPServer):
    """A step is a text, a Call, a Refusal, a Silence, or a function of the request's text that gives one of them."""

    def __init__(self, listener):
        super().__init__(listener.getsockname(), _Handler, bind_and_activate=False)
        self.socket.close()
        self.socket = listener
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        self.requests = []
        self.closed = Event()
        self._steps = deque()
        Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def follow(self, *steps):
        self._steps = deque(steps)

    def next_step(self, request):
        # Agents also ask for titles and the like, and offer no tools then.
        if not json.loads(request).get("tools"):
            return "A title"
        self.requests.append(request)
        if self._steps and isinstance(self._steps[0], Refusal):
            return self._steps[0]
        step = self._steps.popleft() if self._steps else "The script has ended."
        return step(request) if callable(step) else step

    def close(self):
        self.closed.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """A stopped agent hangs up."""


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = self.rfile.read(int(self.headers["Content-Length"])).decode()
        path = self.path.partition("?")[0]
        events = next((events for ending, events in _FORMATS.items() if path.endswith(ending)), None)
        if events is None:
            return self.send_error(404)
        step = self.server.next_step(request)
        if isinstance(step, Silence):
            return self.server.closed.wait()
        if isinstance(step, Refusal):
            body = json.dumps({"type": "error", "error": step.error})
            return self._send(step.status, body, {"Content-Type": "application/json", **step.headers})
        body = "".join(
            (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"
            for event in events(step, secrets.token_hex(8))
        )
        return self._send(200, body, {"Content-Type": "text/event-stream"})

    def _send(self, status, body, headers):
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body.encode())}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


def _anthropic(step, key):
    block, delta, reason = {"type": "text", "text": ""}, {"type": "text_delta", "text": step}, "end_turn"
    if isinstance(step, Call):
        block = {"type": "tool_use", "id": f"toolu_{key}", "name": step.tool, "input": {}}
        delta, reason = {"type": "input_json_delta", "partial_json": json.dumps(step.arguments)}, "tool_use"
    usage = {"input_tokens": FRESH_TOKENS, "cache_read_input_tokens": CACHED_TOKENS, "output_tokens": 1}
    message = {"id": f"msg_{key}", "type": "message", "role": "assistant", "model": "claude-sonnet-4-5", "content": []}
    return [
        {"type": "message_start", "message": message | {"usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": OUTPUT_TOKENS}},
        {"type": "message_stop"},
    ]


def _openai(step, key):
    item = {"type": "message", "role": "assistant", "id": key, "content": [{"type": "output_text", "text": step}]}
    if isinstance(step, Call):
        item = {"type": "function_call", "call_id": key, "name": step.tool, "arguments": json.dumps(step.arguments)}
        item |= {"namespace": step.namespace} if step.namespace else {}
    usage = {
        "input_tokens": FRESH_TOKENS + CACHED_TOKENS,
        "input_tokens_details": {"cached_tokens": CACHED_TOKENS},
        "output_tokens": OUTPUT_TOKENS,
        "total_tokens": FRESH_TOKENS + CACHED_TOKENS + OUTPUT_TOKENS,
    }
    return [
        {"type": "response.created", "response": {"id": key}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": key, "usage": usage}},
    ]


def _google(step, _key):
    part = {"functionCall": {"name": step.tool, "args": step.arguments}} if isinstance(step, Call) else {"text": step}
    usage = {
        "promptTokenCount": FRESH_TOKENS + CACHED_TOKENS,
        "cachedContentTokenCount": CACHED_TOKENS,
        "candidatesTokenCount": OUTPUT_TOKENS,
    }
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    return [{"candidates": [candidate], "usageMetadata": usage}]


_FORMATS = {"/messages": _anthropic, "/responses": _openai, ":streamGenerateContent": _google}
