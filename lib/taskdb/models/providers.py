"""One schema-constrained call to a model. The SDKs' own retries are off, so that a task's `retry` bounds them all."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from typing import Any

from taskdb.base.settings import Settings
from taskdb.errors import Invalid
from taskdb.models.definition import Model, ModelTask, RunFailed

_TIMEOUT_SECONDS = 600


def resolved(model: Model, settings: Settings) -> Model:
    """With its address and the name of its key. A server that a task names gets only a key that the task names too."""
    if model.base_url:
        return model
    prefix = model.provider.upper()
    return replace(
        model, base_url=settings.get(f"{prefix}_BASE_URL"), api_key_env=model.api_key_env or f"{prefix}_API_KEY"
    )


def generate(task: ModelTask, model: Model, prompt: str, credentials: Mapping[str, str], usage: Counter[str]) -> str:
    """The model's JSON text. Tokens are added to `usage`, those of a failure too."""
    try:
        sdk = import_module(model.provider)
    except ImportError:
        raise Invalid(
            f"the {model.provider} SDK is not installed", 'Install the extra: pip install ".[models]"'
        ) from None
    key, base_url = credentials.get(model.api_key_env or ""), model.base_url
    if not key and not base_url:
        raise RunFailed("provider_error", f"{model.api_key_env} is not set")
    settings = {"api_key": key or "none", "base_url": base_url, "max_retries": 0, "timeout": _TIMEOUT_SECONDS}
    with _our_errors(sdk, key):
        return (_anthropic if model.provider == "anthropic" else _openai)(sdk, settings, task, model, prompt, usage)


def _anthropic(
    sdk: Any, settings: dict[str, Any], task: ModelTask, model: Model, prompt: str, usage: Counter[str]
) -> str:
    with sdk.Anthropic(**settings) as client:
        reply = client.messages.create(
            model=model.model,
            max_tokens=task.max_tokens,
            system=task.instructions,
            messages=[{"role": "user", "content": prompt}],
            output_config={"format": {"type": "json_schema", "schema": sdk.transform_schema(task.output)}},
        )
    _count(usage, reply.usage, "input_tokens", "output_tokens")
    if reply.stop_reason != "end_turn":
        causes = {"refusal": "refusal", "max_tokens": "cut_off", "model_context_window_exceeded": "cut_off"}
        raise _unusable(causes.get(reply.stop_reason, "invalid_output"), reply.stop_reason)
    return "".join(block.text for block in reply.content if block.type == "text")


def _openai(sdk: Any, settings: dict[str, Any], task: ModelTask, model: Model, prompt: str, usage: Counter[str]) -> str:
    schema = sdk.pydantic_function_tool(task.output)["function"]["parameters"]
    # Some compatible servers don't show the model the schema, and Ollama reads only the older name of the limit.
    is_compatible = settings["base_url"] is not None
    described = f"\n\nAnswer with JSON of this schema: {json.dumps(schema)}" if is_compatible else ""
    with sdk.OpenAI(**settings) as client:
        reply = client.chat.completions.create(
            model=model.model,
            messages=[
                {"role": "system", "content": task.instructions + described},
                {"role": "user", "content": prompt},
            ],
            response_format={
                "type": "json_schema",
                "json_schema": {"name": task.name, "strict": True, "schema": schema},
            },
            **{"max_tokens" if is_compatible else "max_completion_tokens": task.max_tokens},
        )
    _count(usage, reply.usage, "prompt_tokens", "completion_tokens")
    choice = reply.choices[0]
    if choice.message.refusal:
        raise _unusable("refusal", choice.message.refusal)
    if choice.finish_reason != "stop":
        causes = {"content_filter": "refusal", "length": "cut_off"}
        raise _unusable(causes.get(choice.finish_reason, "invalid_output"), choice.finish_reason)
    return choice.message.content or ""


def _count(usage: Counter[str], reported: object, read: str, written: str) -> None:
    tokens_in, tokens_out = (getattr(reported, name, None) or 0 for name in (read, written))
    usage.update(input_tokens=tokens_in, output_tokens=tokens_out, total_tokens=tokens_in + tokens_out)


def _unusable(cause: str, detail: object) -> RunFailed:
    what = {"refusal": "the model refused", "cut_off": "the answer was cut off"}.get(cause, "the answer is unusable")
    return RunFailed(cause, f"{what} ({str(detail)[:300]})", is_passing=cause == "invalid_output")


@contextmanager
def _our_errors(sdk: Any, key: str | None) -> Iterator[None]:
    try:
        yield
    except sdk.APIStatusError as error:
        asked = error.response.headers.get("retry-after", "")
        message = error.message.replace(key, "[secret]") if key else error.message
        raise RunFailed(
            "provider_error",
            f"the provider answered {error.status_code}: {message[:500]}",
            is_passing=error.status_code in (408, 409, 429) or error.status_code >= 500,
            retry_after=min(int(asked), 60) if asked.isdecimal() else 0,
        ) from None
    except sdk.APIError as error:
        raise RunFailed(
            "provider_error", f"can't reach the provider ({type(error).__name__})", is_passing=True
        ) from None
    except (AttributeError, IndexError, TypeError, ValueError) as error:
        message = (
            f"the call doesn't fit the provider's API ({type(error).__name__}); check the base URL and the output model"
        )
        raise RunFailed("provider_error", message) from None
