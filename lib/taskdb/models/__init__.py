"""One-shot model tasks: a typed input, one schema-constrained call, a typed output. Needs the `models` extra."""

from taskdb.models.definition import Context, Hooks, Model, ModelTask, RunFailed, define_task
from taskdb.models.runner import Runner

__all__ = ["Context", "Hooks", "Model", "ModelTask", "RunFailed", "Runner", "define_task"]
