"""The Bot API. The token is part of every address, so no exception or log line of requests gets out as it is.

That is why this uses no Telegram library: their errors and logs repeat the address.
"""

import logging
import os
import re
from dataclasses import dataclass, replace
from typing import Any, Literal

import requests

from taskdb.base.retry_after import as_number, seconds_to_wait
from taskdb.base.secrets import Secrets
from taskdb.notify.config import NotifyConfig
from taskdb.notify.messages import Buttons

# Connecting, and waiting for the answer. Together they stay well within a notifier's turn of one minute.
_TIMEOUTS = (5, 15)
_ABOUT_THE_CHAT = re.compile(r"chat not found|chat_id|thread not found|topic|rights|peer_id|forbidden", re.IGNORECASE)
FIX_THE_CHAT = "Check TELEGRAM_CHAT_ID and TELEGRAM_THREAD_ID, and that the bot may write there."
_OWN_BOT = "Give task-db a bot of its own, or set TELEGRAM_OWNER_ID=none so that it only sends."
_NO_PREVIEW = {"link_preview_options": {"is_disabled": True}}
_FIXES = {
    401: "Check TELEGRAM_BOT_TOKEN.",
    403: "Add the bot to the chat again, or open a chat with it and press Start.",
    404: "Check TELEGRAM_BOT_TOKEN and TELEGRAM_API_URL.",
    400: FIX_THE_CHAT,
}


@dataclass(frozen=True)
class Reply:
    """refused: this message will never pass. misconfigured: none will until someone acts. outage: try later."""

    kind: Literal["ok", "slow_down", "moved", "refused", "misconfigured", "outage", "webhook", "other_reader"]
    problem: str = ""
    fix: str = ""
    retry_after: float = 0
    new_chat: str | None = None
    result: Any = None


_WEBHOOK = Reply("webhook", "the bot has a webhook, which gets all of its updates", _OWN_BOT)
_OTHER_READER = Reply("other_reader", "another program reads this bot's updates", _OWN_BOT)


class Telegram:
    def __init__(self, config: NotifyConfig) -> None:
        self._config = config
        self._masked = Secrets(os.environ, (config.token, config.password)).masked_where_cut
        for name in ("urllib3.connectionpool", "urllib3.connection", "urllib3.util.retry"):
            logging.getLogger(name).addFilter(_hide_token)

    def send(self, chat: str, topic: int | None, text: str, buttons: Buttons) -> Reply:
        # Plain text, with no parse_mode: no title can be markup, broken or otherwise.
        message = {"chat_id": chat, "text": self._masked(text), **_NO_PREVIEW}
        thread = {"message_thread_id": topic} if topic else {}
        rows = [[button | {"text": self._masked(button["text"])} for button in row] for row in buttons]
        markup = {"reply_markup": {"inline_keyboard": rows}} if rows else {}
        return self._post("sendMessage", {**message, **thread, **markup})

    def updates(self, seconds: int) -> Reply:
        """Those that nobody has confirmed. No offset is kept: after a quiet week, ids start anew at random."""
        reply = self._post("getUpdates", {"timeout": seconds}, seconds)
        found = reply.result if isinstance(reply.result, list) else []
        return replace(reply, result=[u for u in found if isinstance(u, dict) and isinstance(u.get("update_id"), int)])

    def confirm(self, update: int) -> None:
        """Telegram forgets this update, and all before it."""
        self._post("getUpdates", {"offset": update + 1, "limit": 1})

    def acknowledge(self, press: object, text: str, is_refusal: bool = False) -> None:
        """A refusal stays on the screen until it is dismissed."""
        words = self._masked(text).encode("utf-16-le")[:400].decode("utf-16-le", errors="ignore")
        self._post("answerCallbackQuery", {"callback_query_id": press, "text": words, "show_alert": is_refusal})

    def edit(self, chat: str, message: int, text: str) -> Reply:
        """This also takes its buttons away."""
        edit = {"chat_id": chat, "message_id": message, "text": self._masked(text), **_NO_PREVIEW}
        return self._post("editMessageText", edit)

    def whoami(self) -> Reply:
        return self._post("getMe", {})

    def check(self) -> Reply:
        """Whether the token works, the bot knows the chat, and answers can arrive. It sends and takes nothing."""
        token = self.whoami()
        if token.kind != "ok":
            return token
        chat = self._post("getChat", {"chat_id": self._config.chat})
        if chat.fix in (_FIXES[400], _FIXES[403]):
            return chat
        match self._post("getWebhookInfo", {}).result if self._config.owner else None:
            case {"url": url} if url:
                return _WEBHOOK
            case {"allowed_updates": list(kinds)} if kinds and not {"message", "callback_query"} <= set(kinds):
                return Reply("misconfigured", "another program has turned off this bot's presses or messages", _OWN_BOT)
        return token

    def _post(self, method: str, body: dict[str, Any], longer: int = 0) -> Reply:
        url = f"{self._config.api_url}/bot{self._config.token}/{method}"
        try:
            response = requests.post(
                url, json=body, timeout=(_TIMEOUTS[0], _TIMEOUTS[1] + longer), allow_redirects=False
            )
        except (requests.RequestException, ValueError) as error:
            fix = "Check the network, and TELEGRAM_API_URL if it is set."
            return Reply("outage", f"can't reach Telegram ({type(error).__name__})", fix)
        try:
            answer = dict(response.json())
            details = dict(answer.get("parameters") or {})
        except (ValueError, TypeError):
            answer, details = {}, {}
        status = response.status_code
        if status == 200 and answer.get("ok") is True:
            return Reply("ok", result=answer.get("result"))

        description = str(answer.get("description") or "not a Bot API answer")
        for secret in (self._config.token, self._config.token.rpartition(":")[2]):
            description = description.replace(secret, "[token]") if secret else description
        problem = f"Telegram answered {status}: {''.join(filter(str.isprintable, description))[:200]}"
        if status == 409 and method == "getUpdates":
            return _WEBHOOK if "webhook" in description.lower() else _OTHER_READER
        if status == 429:
            asked = as_number(details.get("retry_after")) or seconds_to_wait(response.headers)
            return Reply("slow_down", problem, retry_after=5 if asked is None else min(asked, 86400))
        if status == 400 and isinstance(details.get("migrate_to_chat_id"), int):
            return Reply("moved", problem, new_chat=str(details["migrate_to_chat_id"]))
        if status in (400, 413) and answer and not _ABOUT_THE_CHAT.search(description):
            return Reply("refused", problem)
        if status in _FIXES:
            return Reply("misconfigured", problem, _FIXES[status])
        return Reply("outage", problem, "Messages wait, and go out when Telegram answers again.")


def _hide_token(record: logging.LogRecord) -> bool:
    record.msg, record.args = re.sub(r"/bot[^/\s]+", "/bot[token]", record.getMessage()), None
    return True
