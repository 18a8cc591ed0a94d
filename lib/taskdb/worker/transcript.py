"""What an agent says and does: with secrets masked, and sent to the store as messages."""

import codecs
import os
from threading import Lock

from taskdb.base.secrets import Secrets
from taskdb.errors import TaskDBError, Unavailable
from taskdb.queue_types import MessageKind, NewMessage
from taskdb.worker.job import Job

MOST_STREAMED = 10 * 2**20
_MESSAGE_SIZE = 12_000
_RETRY_SECONDS = 0.25

# A message's kind, and for a command's output its stream.
_Channel = tuple[MessageKind, str | None]


class Transcript:
    """`printed` and `say` never wait for the store. Another thread calls `send`."""

    def __init__(self, job: Job, secrets: Secrets) -> None:
        self._job = job
        self._secrets = secrets
        self._lock = Lock()
        self._decoders = {name: codecs.getincrementaldecoder("utf-8")("replace") for name in ("stdout", "stderr")}
        self._held_back: dict[_Channel, str] = {}
        self._unsent: list[tuple[_Channel, str]] = []
        self._allowance = MOST_STREAMED
        # Sent without a reply. It goes again under the same key, so that it is stored once.
        self._in_flight: tuple[str, list[NewMessage]] | None = None

    def printed(self, stream: str, chunk: bytes, is_last: bool = False) -> None:
        self._add(("text_delta", stream), self._decoders[stream].decode(chunk, is_last))

    def say(self, kind: MessageKind, text: str) -> None:
        self._add((kind, None), text)

    def finish(self) -> None:
        for stream in self._decoders:
            self.printed(stream, b"", is_last=True)
        for channel in list(self._held_back):
            self._add(channel, "", is_last=True)
        while not self.send() and not self._job.stopped.wait(_RETRY_SECONDS):
            pass

    def send(self) -> bool:
        """Returns False if an outage holds something up."""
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

    def _add(self, channel: _Channel, fresh: str, is_last: bool = False) -> None:
        with self._lock:
            text = self._secrets.masked(self._held_back.get(channel, "") + fresh)
            # A secret may be cut in two by the pipe.
            cut = len(text) - (0 if is_last else self._secrets.unfinished(text))
            text, self._held_back[channel] = text[: min(cut, self._allowance)], text[cut:]
            if not text:
                return
            self._allowance -= len(text)
            if not self._allowance:
                text += "\n[The rest of the output is not kept.]\n"
            if channel[0] == "text_delta" and self._unsent and self._unsent[-1][0] == channel:
                text = self._unsent.pop()[1] + text
            self._unsent += [(channel, text[at : at + _MESSAGE_SIZE]) for at in range(0, len(text), _MESSAGE_SIZE)]

    def _next_batch(self) -> tuple[str, list[NewMessage]] | None:
        with self._lock:
            batch, self._unsent = self._unsent[:100], self._unsent[100:]
        return (os.urandom(12).hex(), [_message(*each) for each in batch]) if batch else None


def _message(channel: _Channel, text: str) -> NewMessage:
    kind, stream = channel
    return {"kind": kind, "text": text, "payload": {"stream": stream} if stream else {}}
