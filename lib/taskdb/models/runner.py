"""Running model tasks, and recording each run in the store and as a span."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from opentelemetry import trace
from pydantic import ValidationError

from taskdb.client import Client
from taskdb.errors import Invalid, TaskDBError
from taskdb.models.definition import Context, Hooks, Model, ModelTask, RunFailed
from taskdb.models.pipeline import Pipeline, first_problem
from taskdb.models.providers import resolved
from taskdb.models.registry import Registry
from taskdb.owner_types import Run


class Runner:
    """Hooks run in the order: the task's own, the plugins', the global ones.

    `folder` defaults to the setting TASKS_MODEL_DIR. `credentials` adds to the model's key from the settings.
    """

    def __init__(
        self,
        client: Client,
        folder: str | None = None,
        *,
        tasks: Sequence[ModelTask] = (),
        plugins: Sequence[Hooks] = (),
        hooks: Hooks | None = None,
        credentials: Mapping[str, str] | None = None,
    ) -> None:
        self._client = client
        self._credentials = credentials or {}
        self.registry = Registry(folder or client.settings.model_folder)
        for task in tasks:
            self.registry.add(task)
        folders_plugins, folders_hooks = self.registry.shared_hooks()
        self._shared_hooks = [*folders_plugins, *map(Hooks.of, plugins), *folders_hooks, Hooks.of(hooks)]

    def anthropic_tools(self, names: Sequence[str]) -> list[dict[str, Any]]:
        return [self.registry.get(name).anthropic_tool() for name in names]

    def openai_tools(self, names: Sequence[str]) -> list[dict[str, Any]]:
        return [self.registry.get(name).openai_tool() for name in names]

    def run(self, task: str | ModelTask, arguments: object, *, model: Model | str | None = None) -> Run:
        """Returns the record of the completed run, with its `output`. A failure is recorded, and then raised."""
        task = self.registry.get(task) if isinstance(task, str) else task
        chosen = resolved(Model.of(model) if model else task.model, self._client.settings)
        try:
            # The OpenAI SDK gives a tool call's arguments as JSON text.
            given = (
                task.input.model_validate_json(arguments)
                if isinstance(arguments, str)
                else task.input.model_validate(arguments)
            )
        except ValidationError as error:
            fields = ", ".join(task.input.model_fields) or "nothing"
            raise Invalid(first_problem("input", error), f"{task.name} takes: {fields}.") from None

        client = self._client
        begun = {"task": task.name, "model": str(chosen), "input": given.model_dump(mode="json", by_alias=True)}
        run: Run = client.call("run_start", begun | {"session": client.session})
        context = Context(run["agent"], client.session, run["id"], task.name, self._keys_for(chosen), client, given)
        pipeline = Pipeline(task, chosen, [task.hooks, *self._shared_hooks], context)
        attributes = {
            "gen_ai.provider.name": chosen.provider,
            "gen_ai.request.model": chosen.model,
            "taskdb.task": task.name,
            "taskdb.run_id": run["id"],
        }
        # An exception's text may hold a secret, so the span gets only its kind.
        with trace.get_tracer("taskdb.models").start_as_current_span(
            f"task {task.name}", attributes=attributes, record_exception=False, set_status_on_exception=False
        ) as span:
            try:
                return self._finish(context, pipeline, output=pipeline.output())
            except BaseException as error:
                problem = _problem(error, context)
                span.set_status(trace.StatusCode.ERROR, problem["code"])
                with suppress(TaskDBError):
                    self._finish(context, pipeline, error=problem)
                raise
            finally:
                span.set_attributes({f"gen_ai.usage.{k}": pipeline.usage[k] for k in ("input_tokens", "output_tokens")})

    def _keys_for(self, model: Model) -> dict[str, str]:
        name = model.api_key_env
        key = name and self._client.settings.get(name)
        return {**({name: key} if name and key else {}), **self._credentials}

    def _finish(self, context: Context, pipeline: Pipeline, **ending: object) -> Run:
        spent = {"usage": dict(pipeline.usage), "calls": context.attempt}
        run: Run = self._client.call(
            "run_finish", {"id": context.run_id, "session": context.session_id, **spent, **ending}
        )
        return run


def _problem(error: BaseException, context: Context) -> dict[str, str]:
    code, message = (error.code, error.message) if isinstance(error, TaskDBError) else ("error", repr(error))
    for secret in filter(None, context.credentials.values()):
        message = message.replace(secret, "[secret]")
    if isinstance(error, RunFailed):
        code, error.run_id, error.message = error.cause, context.run_id, message
    return {"code": code, "message": message[:2000].replace("\0", "").encode(errors="replace").decode()}
