"""From the value of --with or --judge to an agent."""

from collections.abc import Mapping

from taskdb.agents.agent import Agent
from taskdb.agents.shell import ShellAgent
from taskdb.errors import Invalid


def agent_named(text: str, environment: Mapping[str, str]) -> Agent:
    kind, _, command = text.strip().partition(":")
    if kind == "exec":
        return ShellAgent(command, environment)
    raise Invalid(f"there is no agent {text[:60]!r}", "Use claude, codex, acp:COMMAND or exec:COMMAND.")
