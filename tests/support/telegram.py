"""A Bot API on loopback that enforces Telegram's limits and gives its errors."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOKEN = "123456:AAH-secret_part"
CHAT = "42"


def error(status, description, **parameters):
    body = {"ok": False, "error_code": status, "description": description}
    return status, body | ({"parameters": parameters} if parameters else {})


class FakeTelegram(ThreadingHTTPServer):
    def __init__(self, port=0):
        super().__init__(("127.0.0.1", port), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.chats = {CHAT}
        self.moved = {}
        self.least_gap = 1.0
        # Answers for the next sends, and a function that may answer any of them.
        self.script = []
        self.intercept = lambda _message: None
        self.delivered = []
        self.requests = []
        self.floods = 0
        self.updates = []
        self.acknowledged = []
        self.edits = []
        self._sent_updates = 0
        self._last_delivery = 0
        self._lock = threading.Lock()
        threading.Thread(target=self.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()

    @property
    def texts(self):
        return [message["text"] for message in self.delivered]

    @property
    def lines(self):
        return [line for text in self.texts for line in text.splitlines() if line.startswith("[")]

    def press(self, message_id, label, user=int(CHAT), data=None):
        message = self.delivered[message_id - 1]
        buttons = {b["text"]: b["callback_data"] for row in message["reply_markup"]["inline_keyboard"] for b in row}
        about = {"message_id": message_id, "chat": {"id": int(message["chat_id"])}, "text": message["text"]}
        self._update(callback_query={"id": "q", "from": {"id": user}, "message": about, "data": data or buttons[label]})

    def reply(self, message_id, text, user=int(CHAT)):
        chat = {"id": int(self.delivered[message_id - 1]["chat_id"])}
        self._update(
            message={"from": {"id": user}, "chat": chat, "text": text, "reply_to_message": {"message_id": message_id}}
        )

    def _update(self, **content):
        self._sent_updates += 1
        self.updates.append({"update_id": self._sent_updates, **content})

    def _get_updates(self, asked):
        """An update stays until a later offset acknowledges it."""
        deadline = time.monotonic() + min(asked.get("timeout", 0), 0.5)
        while self.updates and self.updates[0]["update_id"] < asked.get("offset", 0):
            del self.updates[0]
        while not self.updates and time.monotonic() < deadline:
            time.sleep(0.02)
        return 200, {"ok": True, "result": list(self.updates)}

    def close(self):
        self.shutdown()
        self.server_close()

    def answer(self, path, message):
        token, _, method = path.removeprefix("/bot").partition("/")
        if token != TOKEN:
            return error(401, "Unauthorized")
        if method == "getMe":
            return 200, {"ok": True, "result": {"id": 123456, "is_bot": True, "username": "test_bot"}}
        if method == "getChat":
            known = str(message["chat_id"]) in self.chats
            return (200, {"ok": True, "result": {}}) if known else error(400, "Bad Request: chat not found")
        if method == "getUpdates":
            return self._get_updates(message)
        if method in ("answerCallbackQuery", "editMessageText"):
            (self.edits if method == "editMessageText" else self.acknowledged).append(message["text"])
            return 200, {"ok": True, "result": True}
        if method != "sendMessage":
            return error(404, "Not Found")
        self.requests.append(time.monotonic())
        special = self.script.pop(0) if self.script else self.intercept(message)
        with self._lock:
            return special or self._send(message)

    def _send(self, message):
        chat, text = str(message["chat_id"]), message["text"]
        if chat in self.moved:
            description = "Bad Request: group chat was upgraded to a supergroup chat"
            return error(400, description, migrate_to_chat_id=self.moved[chat])
        if chat not in self.chats:
            return error(400, "Bad Request: chat not found")
        if message.get("message_thread_id", 7) != 7:
            return error(400, "Bad Request: message thread not found")
        if not text.strip():
            return error(400, "Bad Request: message text is empty")
        if len(text.encode("utf-16-le")) > 2 * 4096:
            return error(400, "Bad Request: message is too long")
        buttons = [button for row in message.get("reply_markup", {}).get("inline_keyboard", []) for button in row]
        if not all(1 <= len(button["callback_data"].encode()) <= 64 for button in buttons):
            return error(400, "Bad Request: BUTTON_DATA_INVALID")
        if message.get("parse_mode") and any(char in text for char in "<&*[_"):
            return error(400, "Bad Request: can't parse entities")
        if time.monotonic() - self._last_delivery < self.least_gap * (3 if chat.startswith("-") else 1):
            self.floods += 1
            return error(429, "Too Many Requests: retry after 1", retry_after=1)
        self._last_delivery = time.monotonic()
        self.delivered.append(message)
        return 200, {"ok": True, "result": {"message_id": len(self.delivered), "text": text}}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        status, body = self.server.answer(self.path, json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        if status is None:
            self.close_connection = True
            return
        data = body.encode() if isinstance(body, str) else json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass
