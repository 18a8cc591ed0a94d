"""Both model APIs on loopback, with the refusals that the real ones are documented to give."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_STOPS = {
    "anthropic": {"ok": "end_turn", "refusal": "refusal", "cut_off": "max_tokens"},
    "openai": {"ok": "stop", "refusal": "stop", "cut_off": "length"},
}


def _objects_in(schema):
    if isinstance(schema, dict):
        yield from [schema] if schema.get("type") == "object" else []
    for part in schema.values() if isinstance(schema, dict) else schema if isinstance(schema, list) else ():
        yield from _objects_in(part)


class FakeProviders(ThreadingHTTPServer):
    """`script` holds the next answers: a JSON value, (how it stops, a JSON value), or an HTTP status."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script = []
        self.requests = []
        self.keys = []
        self.headers = []
        self.reply_headers = {}
        # OpenAI's reasoning models refuse max_tokens, and Mistral max_completion_tokens.
        self.unknown_parameter = None
        self.most_tokens = 128_000
        threading.Thread(target=self.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()

    def answer(self, path, request, key):
        self.requests.append(request)
        self.keys.append(key)
        provider = "anthropic" if path == "/v1/messages" else "openai"
        if problem := self._problem_with_limit(request):
            return 400, {"type": "error", "error": {"type": "invalid_request_error", "message": problem}}
        step = 400 if self._is_malformed(provider, request) else self.script.pop(0)
        if isinstance(step, int):
            return step, {"type": "error", "error": {"type": "api_error", "message": f"refused the key {key}"}}
        ending, value = step if isinstance(step, tuple) else ("ok", step)
        text, stop = json.dumps(value), _STOPS[provider][ending]
        if provider == "anthropic":
            content = [{"type": "thinking", "thinking": "{}", "signature": ""}, {"type": "text", "text": text}]
            usage = {"input_tokens": 7, "output_tokens": 3}
            return 200, {
                "type": "message",
                "role": "assistant",
                "content": content,
                "stop_reason": stop,
                "usage": usage,
            }
        message = {"role": "assistant", "content": text, "refusal": "No." if ending == "refusal" else None}
        usage = {"prompt_tokens": 7, "completion_tokens": 3, "total_tokens": 10}
        return 200, {"choices": [{"index": 0, "message": message, "finish_reason": stop}], "usage": usage}

    def _problem_with_limit(self, request):
        if self.unknown_parameter in request:
            return f"Unsupported parameter: '{self.unknown_parameter}' is not supported with this model."
        if (limit := request.get("max_tokens") or request["max_completion_tokens"]) > self.most_tokens:
            return f"'max_tokens' or 'max_completion_tokens' is too large: {limit}."
        return None

    @staticmethod
    def _is_malformed(provider, request):
        if provider == "anthropic":
            schema = request["output_config"]["format"]["schema"]
            bounds = any(f'"{word}":' in json.dumps(schema) for word in ("minimum", "maxLength", "maxItems"))
            faults = [bounds, "temperature" in request]
        else:
            schema = request["response_format"]["json_schema"]["schema"]
            faults = [set(part["required"]) != set(part["properties"]) for part in _objects_in(schema)]
        return any(faults) or any(part.get("additionalProperties") is not False for part in _objects_in(schema))


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        key = self.headers.get("x-api-key") or self.headers.get("Authorization", "").removeprefix("Bearer ")
        self.server.headers.append({name.lower(): value for name, value in self.headers.items()})
        status, body = self.server.answer(self.path, request, key)
        data = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        for name, value in self.server.reply_headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass
