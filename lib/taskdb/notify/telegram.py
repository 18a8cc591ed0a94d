"""The Bot API. The token is part of every address, so no exception or log line of requests gets out as it is.

That is why this uses no Telegram library: their errors and logs repeat the address.
"""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import requests

from taskdb.notify.config import NotifyConfig

# Connecting, and waiting for the answer. Together they stay well within a notifier's turn of one minute.
_TIMEOUTS = (5, 15)
_ABOUT_THE_CHAT = re.compile(r"chat not found|chat_id|thread not found|topic|rights|peer_id|forbidden", re.IGNORECASE)
FIX_THE_CHAT = "Check TELEGRAM_CHAT_ID and TELEGRAM_THREAD_ID, and that the bot may write there."
_FIXES = {
    401: "Check TELEGRAM_BOT_TOKEN.",
    403: "Add the bot to the chat again, or open a chat with it and press Start.",
    404: "Check TELEGRAM_BOT_TOKEN and TELEGRAM_API_URL.",
    400: FIX_THE_CHAT,
}


@dataclass(frozen=True)
class Reply:
    """refused: this message will never pass. misconfigured: none will until someone acts. outage: try later."""

    kind: Literal["ok", "slow_down", "moved", "refused", "misconfigured", "outage"]
    problem: str = ""
    fix: str = ""
    retry_after: float = 0
    new_chat: str | None = None
    result: Any = None


class Telegram:
    def __init__(self, config: NotifyConfig) -> None:
        self._config = config
        for name in ("urllib3.connectionpool", "urllib3.connection", "urllib3.util.retry"):
            logging.getLogger(name).addFilter(_hide_token)

    def send(self, chat: str, text: str, buttons: Sequence[object] = ()) -> Reply:
        # Plain text, with no parse_mode: no title can be markup, broken or otherwise.
        message = {"chat_id": chat, "text": text, "link_preview_options": {"is_disabled": True}}
        thread = {"message_thread_id": self._config.thread} if self._config.thread else {}
        markup = {"reply_markup": {"inline_keyboard": buttons}} if buttons else {}
        return self._post("sendMessage", {**message, **thread, **markup})

    def updates(self, offset: int | None, seconds: int) -> list[dict[str, Any]] | None:
        """Presses and messages from `offset` on, which acknowledges those before it. None if there is no answer."""
        wanted = {"offset": offset or 0, "timeout": seconds, "allowed_updates": ["message", "callback_query"]}
        found = self._post("getUpdates", wanted, seconds).result
        if not isinstance(found, list):
            return None
        return [update for update in found if isinstance(update, dict) and isinstance(update.get("update_id"), int)]

    def acknowledge(self, press: object, text: str) -> None:
        self._post("answerCallbackQuery", {"callback_query_id": press, "text": text[:200]})

    def edit(self, chat: object, message: object, text: str) -> None:
        """This also takes its buttons away."""
        self._post("editMessageText", {"chat_id": chat, "message_id": message, "text": text})

    def check(self) -> Reply:
        """Whether the token works and the bot knows the chat. It sends nothing."""
        token = self._post("getMe", {})
        if token.kind != "ok":
            return token
        chat = self._post("getChat", {"chat_id": self._config.chat})
        return chat if chat.fix in (_FIXES[400], _FIXES[403]) else token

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
        if status == 429:
            asked = str(details.get("retry_after") or response.headers.get("Retry-After"))
            return Reply("slow_down", problem, retry_after=min(int(asked), 86400) if asked.isdecimal() else 5)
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
