"""The coding agents that a worker can run. Each has one small file, since their command lines and records change often."""

from taskdb.agents.agent import Agent, Report, Run, Usage, Watch

__all__ = ["Agent", "Report", "Run", "Usage", "Watch"]
