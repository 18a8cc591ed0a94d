"""What a worker gives an agent for one run, and what it gets back. Nothing here knows of the store."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, Protocol

from taskdb.queue_types import MessageKind

# input_tokens, output_tokens, cached_tokens and cost_usd, of one run alone. A key is there only if the agent reported
# it, because unknown is not zero. input_tokens leaves out the cached ones.
Usage = dict[str, Any]
# limited and logged_out are the agent's own trouble, and no fault of the task. no_session: it could not resume.
Ending = Literal["finished", "failed", "limited", "logged_out", "no_session"]


class Watch(Protocol):
    """The worker's side of a run. No method blocks, and each may be called from any thread."""

    def printed(self, stream: str, chunk: bytes) -> None:
        """Bytes of "stdout" or "stderr" that belong in the transcript as they are."""

    def say(self, kind: MessageKind, text: str) -> None:
        """Text for the transcript, as a person would read it, with its own line ends."""

    def heard(self) -> None:
        """The agent showed that it is at work. A record that only says "retrying" doesn't."""

    def stop_within(self) -> float | None:
        """Ask about ten times a second. Once it gives a number, the agent must be gone in that many seconds."""


@dataclass(frozen=True)
class Run:
    prompt: str
    folder: Path
    environment: Mapping[str, str]
    # Outside `folder`, and deleted after the run. The agent must be able to read the task's input files there.
    scratch: Path
    watch: Watch
    # The `session` of an earlier report by the same agent in the same folder, to go on from.
    resume: Mapping[str, Any] | None = None
    # The operator's own --check and --prepare commands, which the agent may run too.
    commands: Sequence[str] = ()
    # A judge only reads. It gets no right to edit, and no way to the store.
    is_judge: bool = False


@dataclass(frozen=True)
class Report:
    ending: Ending
    # Its last words, unmasked.
    answer: str = ""
    # The JSON object that those end with, if any.
    output: dict[str, Any] | None = None
    usage: Usage | None = None
    # What `resume` needs, as JSON: the session's id, and the totals so far if the agent's figures are cumulative.
    session: dict[str, Any] | None = None
    # For any ending but "finished": a sentence that says why.
    problem: str = ""
    # When a limit ends, if the agent said.
    resets_at: datetime | None = None
    # What it was not allowed to do, such as "Write: app.py".
    denials: Sequence[str] = ()


class Agent(ABC):
    # For logs, the digest and an attempt's record. It holds no argument, which might be a secret.
    name: str
    # How the prompt tells it to reach the store.
    store_access: Literal["shell", "mcp"] = "mcp"
    # The figures that it is known to report, or never to report. A cap on any other may or may not bind.
    reports: frozenset[Literal["cost", "tokens"]] = frozenset()
    never_reports: frozenset[Literal["cost", "tokens"]] = frozenset()
    # Whether it shows signs of life as it works, so that silence means a stall.
    streams: bool = True

    @abstractmethod
    def check(self, environment: Mapping[str, str]) -> None:
        """Raise Invalid, with the fix, if it is missing or logged out. This spends no tokens."""

    @abstractmethod
    def run(self, run: Run) -> Report:
        """Return once the agent and all that it started have gone. A stopped run still reports usage and session."""
