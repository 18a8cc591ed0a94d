"""One run, from its input to its output: the hooks, the call and the retries."""

import asyncio
import json
import time
from collections import Counter
from collections.abc import Coroutine, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import to_jsonable_python

from taskdb.errors import TaskDBError
from taskdb.models import providers
from taskdb.models.definition import Context, Hooks, Model, ModelTask, RunFailed

_FIRST_BACKOFF_SECONDS = 0.5
# What each hook may decide, and the key that must come with it.
_ACTIONS: dict[str, dict[str | None, str | None]] = {
    "before_run": {"continue": None, "short_circuit": "output"},
    "after_run": {None: "output"},
    "on_error": {"recover": "output", "retry": None, "fail": None},
}


class Pipeline:
    def __init__(self, task: ModelTask, model: Model, chain: Sequence[Hooks], context: Context) -> None:
        self.usage: Counter[str] = Counter()
        self._task = task
        self._model = model
        self._chain = chain
        self._context = context

    def output(self) -> Any:
        context = self._context
        for decision in self._decisions("before_run"):
            if decision["action"] == "short_circuit":
                return _as_json(decision["output"])
            context.input = decision.get("input", context.input)
        context.output = self._generated()
        for decision in self._decisions("after_run"):
            context.output = decision["output"]
        return _as_json(context.output)

    def _generated(self) -> BaseModel:
        """The first on_error hook that decides, decides. With none, only a passing fault is retried."""
        context, given = self._context, self._context.input
        prompt = given if isinstance(given, str) else json.dumps(_as_json(given), ensure_ascii=False)
        while True:
            context.attempt += 1
            try:
                return self._checked(
                    providers.generate(self._task, self._model, prompt, context.credentials, self.usage)
                )
            except RunFailed as error:
                context.error = error
                decision = next(self._decisions("on_error"), {"action": "retry" if error.is_passing else "fail"})
                context.error = None
                if decision["action"] == "recover":
                    return self._checked(json.dumps(_as_json(decision["output"])))
                if decision["action"] == "fail" or context.attempt >= self._task.attempts:
                    raise
                time.sleep(max(error.retry_after, min(_FIRST_BACKOFF_SECONDS * 2 ** (context.attempt - 1), 8)))

    def _checked(self, text: str) -> BaseModel:
        try:
            return self._task.output.model_validate_json(text)
        except ValidationError as error:
            raise RunFailed("invalid_output", first_problem("output", error), is_passing=True) from None

    def _decisions(self, point: str) -> Iterator[Mapping[str, Any]]:
        actions = _ACTIONS[point]
        for hook in filter(None, (getattr(hooks, point) for hooks in self._chain)):
            try:
                decision = hook(self._context)
                if isinstance(decision, Coroutine):
                    # In a thread of its own, because the caller may be running an event loop.
                    with ThreadPoolExecutor(1) as thread:
                        decision = thread.submit(asyncio.run, decision).result()
            except TaskDBError:
                raise
            except Exception as error:
                raise RunFailed("hook_error", f"{point} raised {type(error).__name__}: {error}") from error
            if decision is None:
                continue
            action = decision.get("action") if isinstance(decision, Mapping) else ""
            if action not in actions or (actions[action] and actions[action] not in decision):
                raise RunFailed("hook_error", f"{point} returned something that it can't; see help(Hooks)")
            yield decision


def first_problem(label: str, error: ValidationError) -> str:
    first = error.errors()[0]
    return f"{'.'.join(map(str, (label, *first['loc'])))[:200]}: {first['msg']}"


def _as_json(value: object) -> Any:
    try:
        return to_jsonable_python(value)
    except ValueError as error:
        raise RunFailed("hook_error", f"a hook gave a value that is not JSON: {error}") from None
