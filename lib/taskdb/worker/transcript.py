"""An agent's output: decoded, with secrets masked, and sent to the store as messages."""

import codecs
import os
import re
from collections.abc import Mapping, Sequence
from threading import Lock

from taskdb.base.settings import Settings
from taskdb.db.dsn import parse_dsn
from taskdb.errors import TaskDBError, Unavailable
from taskdb.queue_types import NewMessage
from taskdb.worker.job import Job

MOST_STREAMED = 10 * 2**20
# Room for the largest output, in JSON's escapes.
_MOST_KEPT = 4 * 2**20
_MESSAGE_SIZE = 12_000
_RETRY_SECONDS = 0.25
_SECRET_NAME = re.compile("TOKEN|SECRET|PASSWORD|API_?KEY|ACCESS_KEY|PRIVATE_KEY", re.IGNORECASE)


def secrets_in(environment: Mapping[str, str], settings: Settings) -> list[str]:
    """Longest first. A short value, such as that of MAX_TOKENS, is no secret, and masking it would garble the rest."""
    values = [value for name, value in environment.items() if _SECRET_NAME.search(name) and not value.isdecimal()]
    values += [settings.get("TELEGRAM_BOT_TOKEN") or "", parse_dsn(settings.dsn or "").get("password", "")]
    return sorted({value for value in values if len(value) >= 8}, key=len, reverse=True)


def _masked(text: str, secrets: Sequence[str]) -> str:
    for secret in secrets:
        text = text.replace(secret, "[secret]")
    return text


class _Stream:
    def __init__(self, secrets: Sequence[str]) -> None:
        self.tail = ""
        self._secrets = secrets
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._held_back = ""

    def feed(self, chunk: bytes, is_last: bool) -> str:
        fresh = self._decoder.decode(chunk, is_last).replace("\0", "\ufffd")
        self.tail = (self.tail + fresh)[-_MOST_KEPT:]
        text = _masked(self._held_back + fresh, self._secrets)
        # A secret may be cut in two by the pipe.
        starts = (n for secret in self._secrets for n in range(1, len(secret)) if text.endswith(secret[:n]))
        cut = len(text) - (0 if is_last else max(starts, default=0))
        text, self._held_back = text[:cut], text[cut:]
        return text


class Transcript:
    def __init__(self, job: Job, secrets: Sequence[str]) -> None:
        self._job = job
        self._secrets = secrets
        self._streams = {"stdout": _Stream(secrets), "stderr": _Stream(secrets)}
        self._unsent: list[tuple[str, str]] = []
        self._allowance = MOST_STREAMED
        self._lock = Lock()
        # Sent without a reply. It goes again under the same key, so that it is stored once.
        self._in_flight: tuple[str, list[NewMessage]] | None = None

    def tail(self, stream: str) -> str:
        """As it was printed. Masking could corrupt a result, as a password of "postgres" would."""
        return self._streams[stream].tail

    def masked(self, text: str) -> str:
        return _masked(text, self._secrets)

    def add(self, stream: str, chunk: bytes, is_last: bool = False) -> None:
        if (chunk or is_last) and (text := self._streams[stream].feed(chunk, is_last)[: self._allowance]):
            self._allowance -= len(text)
            if not self._allowance:
                text += "\n[The rest of the output is not kept.]\n"
            with self._lock:
                if self._unsent and self._unsent[-1][0] == stream:
                    text = self._unsent.pop()[1] + text
                self._unsent += [(stream, text[at : at + _MESSAGE_SIZE]) for at in range(0, len(text), _MESSAGE_SIZE)]

    def finish(self) -> None:
        for stream in self._streams:
            self.add(stream, b"", is_last=True)
        while not self.send() and not self._job.stopped.wait(_RETRY_SECONDS):
            pass

    def send(self) -> bool:
        """Returns False if an outage holds something up. `add` may be called meanwhile, from another thread."""
        while batch := self._in_flight or self._next_batch():
            key, messages = self._in_flight = batch
            try:
                self._job.client.add_messages(self._job.id, messages, attempt=self._job.attempt, idempotency_key=key)
            except Unavailable:
                return False
            except TaskDBError:
                pass  # The attempt is over.
            self._in_flight = None
        return True

    def _next_batch(self) -> tuple[str, list[NewMessage]] | None:
        with self._lock:
            batch, self._unsent = self._unsent[:100], self._unsent[100:]
        return (os.urandom(12).hex(), [_message(stream, text) for stream, text in batch]) if batch else None


def _message(stream: str, text: str) -> NewMessage:
    return {"kind": "text_delta", "text": text, "payload": {"stream": stream}}
