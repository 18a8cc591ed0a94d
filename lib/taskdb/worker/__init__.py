"""Claiming tasks and running them: Python functions with `Worker`, and agent CLIs with `CommandHandler`."""

from taskdb.worker.engine import Worker
from taskdb.worker.job import Failure, Job, Result

__all__ = ["Failure", "Job", "Result", "Worker"]
