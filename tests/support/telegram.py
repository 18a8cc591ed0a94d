"""A Bot API on loopback that enforces Telegram's limits and gives its errors."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOKEN = "123456:AAH-secret_part"
CHAT = "42"
BOT = {"id": 123456, "is_bot": True, "username": "test_bot"}
WEBHOOK = "Conflict: can't use getUpdates method while webhook is active; use deleteWebhook to delete the webhook first"
OTHER_READER = "Conflict: terminated by other getUpdates request; make sure that only one bot instance is running"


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
        # Each message as it is after its edits, by its id.
        self.shown = {}
        self.topics = {7}
        self.webhook = ""
        self.allowed_updates = None
        self.methods = []
        self.ended_waits = 0
        self._reader = None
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

    def buttons(self, message_id):
        """The labels that the message has now, with their data."""
        rows = self.shown[message_id].get("reply_markup", {}).get("inline_keyboard", [])
        return {button["text"]: button["callback_data"] for row in rows for button in row}

    def press(self, message_id, label, user=int(CHAT), data=None):
        """On the message as it was sent: a phone may not have had its edit yet."""
        message = self.delivered[message_id - 1]
        buttons = {b["text"]: b["callback_data"] for row in message["reply_markup"]["inline_keyboard"] for b in row}
        about = self._as_received(message_id)
        self._update(callback_query={"id": "q", "from": {"id": user}, "message": about, "data": data or buttons[label]})

    def reply(self, message_id, text, user=int(CHAT)):
        other = self._as_received(message_id)
        topic = other.get("message_thread_id")
        # Outside a topic, a chain of replies in a group has a thread id too.
        thread = {"message_thread_id": message_id} if other["chat"]["id"] < 0 and not topic else {}
        return self.write(text, user, other["chat"]["id"], topic, reply_to_message=other, **thread)

    def write(self, text, user=int(CHAT), chat=int(CHAT), topic=None, kind="message", **more):
        """In a topic, what is no reply comes as a reply to the message that opened the topic."""
        message = {"message_id": 1000 + self._sent_updates, "date": int(time.time()), "text": text}
        if topic:
            opening = {"message_id": topic, "forum_topic_created": {"name": "Night", "icon_color": 7322096}}
            message |= {"is_topic_message": True, "message_thread_id": topic, "reply_to_message": opening}
        return self._update(**{kind: message | {"from": {"id": user}, "chat": {"id": chat}} | more})

    def _as_received(self, message_id):
        sent = self.delivered[message_id - 1]
        topic = sent.get("message_thread_id")
        return {"message_id": message_id, "from": BOT, "chat": {"id": int(sent["chat_id"])}, "text": sent["text"]} | (
            {"is_topic_message": True, "message_thread_id": topic} if topic else {}
        )

    def _update(self, **content):
        self._sent_updates += 1
        self.updates.append(update := {"update_id": self._sent_updates, **content})
        return update

    def _get_updates(self, asked):
        """An update stays until a later offset confirms it. A new reader ends the wait of the one before."""
        if self.webhook:
            return error(409, WEBHOOK)
        self._reader = reader = object()
        self.allowed_updates = asked.get("allowed_updates", self.allowed_updates)
        deadline = time.monotonic() + min(asked.get("timeout", 0), 0.5)
        while self.updates and self.updates[0]["update_id"] < asked.get("offset", 0):
            del self.updates[0]
        while not self.updates and time.monotonic() < deadline:
            time.sleep(0.02)
            if self._reader is not reader:
                self.ended_waits += 1
                return error(409, OTHER_READER)
        return 200, {"ok": True, "result": self.updates[: asked.get("limit", 100)]}

    def _edit(self, edit):
        """Without `reply_markup`, the message loses its buttons."""
        if (old := self.shown.get(edit["message_id"])) is None:
            return error(400, "Bad Request: message to edit not found")
        if len(edit["text"].encode("utf-16-le")) > 2 * 4096:
            return error(400, "Bad Request: MESSAGE_TOO_LONG")
        if (old["text"], old.get("reply_markup")) == (edit["text"], edit.get("reply_markup")):
            return error(400, "Bad Request: message is not modified")
        self.shown[edit["message_id"]] = edit
        self.edits.append(edit["text"])
        return 200, {"ok": True, "result": {"message_id": edit["message_id"], "text": edit["text"]}}

    def close(self):
        self.shutdown()
        self.server_close()

    def answer(self, path, message):
        token, _, method = path.removeprefix("/bot").partition("/")
        if token != TOKEN:
            return error(401, "Unauthorized")
        self.methods.append(method)
        if method == "getMe":
            return 200, {"ok": True, "result": BOT}
        if method == "getWebhookInfo":
            allowed = {"allowed_updates": self.allowed_updates} if self.allowed_updates else {}
            return 200, {"ok": True, "result": {"url": self.webhook, "pending_update_count": 0, **allowed}}
        if method == "getChat":
            known = str(message["chat_id"]) in self.chats
            return (200, {"ok": True, "result": {}}) if known else error(400, "Bad Request: chat not found")
        if method == "getUpdates":
            return self._get_updates(message)
        if method == "editMessageText":
            return self._edit(message)
        if method == "answerCallbackQuery":
            if len(message["text"]) > 200:
                return error(400, "Bad Request: MESSAGE_TOO_LONG")
            self.acknowledged.append(message["text"])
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
        if "message_thread_id" in message and message["message_thread_id"] not in self.topics:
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
        self.shown[len(self.delivered) + 1] = message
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
