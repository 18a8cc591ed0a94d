"""What the operator asked for. Commands come from here alone, never from a task, the store or the repository."""

from collections.abc import Sequence
from dataclasses import dataclass

from taskdb.agents import Agent


@dataclass(frozen=True)
class Options:
    # None: the work is only checked, and stays on the task's own branch.
    branch: str | None = None
    checks: Sequence[str] = ()
    prepare: Sequence[str] = ()
    judge: Agent | None = None
    approve: Sequence[str] = ()
    push: bool = False
    tries: int = 3
    follow_ups: bool = False
    no_notify: bool = False
    # The repository's name in the store.
    repo: str | None = None
    # For the digest to print: a command line that lands approved work, and runs no agent.
    landing_command: str | None = None
