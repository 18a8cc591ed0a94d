"""From the value of --with or --judge to an agent."""

import shlex
from collections.abc import Mapping
from pathlib import PurePath

from taskdb.agents.agent import Agent
from taskdb.agents.claude import Claude
from taskdb.agents.codex import Codex
from taskdb.agents.shell import ShellAgent
from taskdb.errors import Invalid

_HEADLESS: dict[str, type[Claude | Codex]] = {"claude": Claude, "codex": Codex}


def agent_named(text: str, environment: Mapping[str, str]) -> Agent:
    kind, _, command = text.strip().partition(":")
    if kind == "exec":
        return ShellAgent(command, environment)
    if kind == "acp":
        # The protocol's SDK is slow to import.
        from taskdb.agents.acp import AcpAgent

        return AcpAgent(command, environment)
    try:
        program, *arguments = shlex.split(text) or [""]
    except ValueError:
        raise Invalid("the agent's arguments have an open quote", "An example: 'claude --model opus'") from None
    if agent := _HEADLESS.get(PurePath(program).stem):
        return agent(program, arguments, environment)
    raise Invalid(f"there is no agent {program[:60]!r}", "Use claude, codex, acp:COMMAND or exec:COMMAND.")
