"""The coding agents that a worker can run: one small file each, since their commands and records change often."""

from taskdb.agents.agent import Agent, Report, Run, Usage, Watch

__all__ = ["Agent", "Report", "Run", "Usage", "Watch"]
