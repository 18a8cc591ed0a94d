"""One schema-constrained call to a model. The SDKs' own retries are off, so that a task's `retry` bounds them all."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from typing import Any

from taskdb.base.retry_after import seconds_to_wait
from taskdb.base.settings import Settings
from taskdb.errors import Invalid
from taskdb.models.definition import DEFAULT_MAX_TOKENS, Model, ModelTask, RunFailed

_TIMEOUT_SECONDS = 600
_LONGEST_WAIT_SECONDS = 60
# For a model that has no room for the default limit.
_SMALL_MAX_TOKENS = 4096
_WANTS_NEWER_NAME = re.compile(r"(?=.*(unsupported|not supported))(?=.*max_tokens)", re.IGNORECASE | re.DOTALL)
_ABOUT_THE_LIMIT = re.compile(r"max_\w*tokens|maximum context length", re.IGNORECASE)
_NEEDED_HEADERS = {"accept", "accept-encoding", "anthropic-version", "content-length", "content-type", "user-agent"}


class _FromSettings(Model):
    """A model at the address that the user's settings give, as opposed to one that a task names."""


def resolved(model: Model, settings: Settings) -> Model:
    """With its address and the name of its key. A server that a task names gets only a key that the task names too."""
    if model.base_url:
        return model
    prefix = model.provider.upper()
    return _FromSettings(
        model.provider, model.model, settings.get(f"{prefix}_BASE_URL"), model.api_key_env or f"{prefix}_API_KEY"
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
    if base_url and not isinstance(model, _FromSettings):
        settings["http_client"] = sdk.DefaultHttpxClient(event_hooks={"request": [partial(_strip_headers, key)]})
    with _our_errors(sdk, key):
        return (_anthropic if model.provider == "anthropic" else _openai)(sdk, settings, task, model, prompt, usage)


def _strip_headers(key: str | None, request: Any) -> None:
    """The SDKs add headers from the environment, such as ANTHROPIC_CUSTOM_HEADERS, which are meant for the provider."""
    headers = {name: value for name, value in request.headers.items() if name in _NEEDED_HEADERS}
    # There is none after a redirect to another host, and a password in the address takes the key's place.
    if authorization := request.headers.get("authorization"):
        headers["authorization"] = authorization if request.url.userinfo else f"Bearer {key or 'none'}"
    request.headers.clear()
    request.headers.update({"host": request.url.netloc.decode(), **headers})


def _send(sdk: Any, create: Callable[..., Any], names: list[str], limit: int) -> tuple[Any, int]:
    """The reply, and the token limit that the server took, under the first of `names` that it knows.

    A model's name tells neither, and a request that is refused for them costs nothing.
    """
    try:
        return create(**{names[0]: limit}), limit
    except (sdk.BadRequestError, sdk.UnprocessableEntityError) as error:
        if names[1:] and _WANTS_NEWER_NAME.match(error.message):
            return _send(sdk, create, names[1:], limit)
        if limit == DEFAULT_MAX_TOKENS and _ABOUT_THE_LIMIT.search(error.message):
            return _send(sdk, create, names, _SMALL_MAX_TOKENS)
        raise


def _anthropic(
    sdk: Any, settings: dict[str, Any], task: ModelTask, model: Model, prompt: str, usage: Counter[str]
) -> str:
    with sdk.Anthropic(**settings) as client:
        create = partial(
            client.messages.create,
            model=model.model,
            system=task.instructions,
            messages=[{"role": "user", "content": prompt}],
            output_config={"format": {"type": "json_schema", "schema": sdk.transform_schema(task.output)}},
        )
        reply, limit = _send(sdk, create, ["max_tokens"], task.max_tokens)
    _count(usage, reply.usage, "input_tokens", "output_tokens")
    if reply.stop_reason == "max_tokens":
        raise _cut_off(limit)
    if reply.stop_reason != "end_turn":
        causes = {"refusal": "refusal", "model_context_window_exceeded": "cut_off"}
        raise _unusable(causes.get(reply.stop_reason, "invalid_output"), reply.stop_reason)
    return "".join(block.text for block in reply.content if block.type == "text")


def _openai(sdk: Any, settings: dict[str, Any], task: ModelTask, model: Model, prompt: str, usage: Counter[str]) -> str:
    schema = sdk.pydantic_function_tool(task.output)["function"]["parameters"]
    # Some compatible servers don't show the model the schema.
    is_compatible = settings["base_url"] is not None
    described = f"\n\nAnswer with JSON of this schema: {json.dumps(schema)}" if is_compatible else ""
    # The older name first: a reasoning model refuses it aloud, but Ollama ignores the newer one in silence.
    names = ["max_tokens", "max_completion_tokens"] if is_compatible else ["max_completion_tokens"]
    with sdk.OpenAI(**settings) as client:
        create = partial(
            client.chat.completions.create,
            model=model.model,
            messages=[
                {"role": "system", "content": task.instructions + described},
                {"role": "user", "content": prompt},
            ],
            response_format={
                "type": "json_schema",
                "json_schema": {"name": task.name, "strict": True, "schema": schema},
            },
        )
        reply, limit = _send(sdk, create, names, task.max_tokens)
    _count(usage, reply.usage, "prompt_tokens", "completion_tokens")
    choice = reply.choices[0]
    if choice.message.refusal:
        raise _unusable("refusal", choice.message.refusal)
    if choice.finish_reason == "length":
        raise _cut_off(limit)
    if choice.finish_reason != "stop":
        cause = "refusal" if choice.finish_reason == "content_filter" else "invalid_output"
        raise _unusable(cause, choice.finish_reason)
    return choice.message.content or ""


def _count(usage: Counter[str], reported: object, read: str, written: str) -> None:
    tokens_in, tokens_out = (getattr(reported, name, None) or 0 for name in (read, written))
    usage.update(input_tokens=tokens_in, output_tokens=tokens_out, total_tokens=tokens_in + tokens_out)


def _cut_off(limit: int) -> RunFailed:
    fix = "raise max_tokens in define_task, or shorten the input"
    return RunFailed("cut_off", f"the answer was cut off (the limit of {limit} tokens includes thinking; {fix})")


def _unusable(cause: str, detail: object) -> RunFailed:
    what = {"refusal": "the model refused", "cut_off": "the answer was cut off"}.get(cause, "the answer is unusable")
    return RunFailed(cause, f"{what} ({str(detail)[:300]})", is_passing=cause == "invalid_output")


@contextmanager
def _our_errors(sdk: Any, key: str | None) -> Iterator[None]:
    try:
        yield
    except sdk.APIStatusError as error:
        message = error.message.replace(key, "[secret]") if key else error.message
        raise RunFailed(
            "provider_error",
            f"the provider answered {error.status_code}: {message[:500]}",
            is_passing=error.status_code in (408, 409, 429) or error.status_code >= 500,
            retry_after=min(seconds_to_wait(error.response.headers) or 0, _LONGEST_WAIT_SECONDS),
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
