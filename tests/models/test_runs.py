import json
from pathlib import Path

import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from pydantic import BaseModel, Field

from taskdb import Conflict, Forbidden, Invalid, NotFound
from taskdb.base.settings import Settings
from taskdb.models import Hooks, Model, RunFailed, Runner, define_task
from taskdb.models.providers import resolved
from tests.support.orders import SAYS_OK, books, deliver, post
from tests.support.server import ORIGINAL_ENVIRONMENT

both = pytest.mark.parametrize("provider", ["anthropic", "openai"])
GOOD = {"label": "bug", "score": 1}


class Report(BaseModel):
    text: str


class Label(BaseModel):
    label: str = Field(max_length=40)
    score: int = Field(default=0, ge=0)


def label_task(provider="anthropic", **more):
    return define_task(
        "label", "Label a report.", more.pop("model", f"{provider}/m"), "Label it.", Report, Label, **more
    )


@both
def test_a_run_is_one_constrained_call_and_is_recorded_apart_from_the_tasks(providers, store, telegram, bob, provider):
    ada = store.client("ada", session="s1")
    ada.call("notify_subscribe", {"chat": "42"})
    providers.script = [GOOD]

    run = Runner(ada).run(label_task(provider), '{"text": "it crashes"}')

    assert run == ada.show_run(run["id"][:8]) == ada.runs(task="label", session="s1", status="completed")["items"][0]
    assert (run["input"], run["output"], run["model"]) == ({"text": "it crashes"}, GOOD, f"{provider}/m")
    assert (run["usage"]["total_tokens"], run["duration_ms"] >= 0, len(providers.requests)) == (10, True, 1)
    ended, started = ada.events()["items"]
    assert (started["kind"], ended["task_id"], ended["detail"]["usage"]) == ("run_started", run["id"], run["usage"])
    assert (ada.list()["total"], ada.pending(), store.sql("SELECT * FROM tasks_internal.outbox")) == (0, [], [])
    assert bob.runs(agent="ada")["total"] == bob.events()["total"] == ada.runs(session="s2")["total"] == 0


@both
def test_refusals_and_cut_off_output_are_failures_never_results(providers, ada, store, provider):
    for answer, cause, calls in [
        (("refusal", GOOD), "refusal", 1),
        (("cut_off", GOOD), "cut_off", 1),
        ({"label": "bug", "score": -1}, "invalid_output", 3),
        (529, "provider_error", 3),
        (401, "provider_error", 1),
    ]:
        providers.script = [answer] * 3
        with pytest.raises(RunFailed) as failure:
            Runner(ada).run(label_task(provider, retry={"attempts": 3}), {"text": "x"})
        run = ada.show_run(failure.value.run_id)
        assert (run["status"], run["output"], run["error"]["code"], run["calls"]) == ("failed", None, cause, calls)
        assert len(providers.script) == 3 - calls
    assert "very-secret" not in str(failure.value) + json.dumps(store.snapshot())


def test_hooks_run_task_then_plugin_then_global_and_get_the_context(providers, ada):
    seen = []

    def hooks(name):
        def before_run(context):
            seen.append(context)
            return {"action": "continue", "input": f"{getattr(context.input, 'text', context.input)} {name}"}

        async def after_run(context):
            return {"output": [name, context.output]}

        return Hooks(before_run, after_run)

    providers.script = [GOOD]
    runner = Runner(ada, plugins=[hooks("plugin")], hooks=hooks("global"), credentials={"OTHER": "x"})
    run = runner.run(label_task(hooks=hooks("task")), {"text": "start"})

    assert providers.requests[0]["messages"][0]["content"] == "start task plugin global"
    assert run["output"] == ["global", ["plugin", ["task", GOOD]]]
    context = seen[0]
    assert (context.agent_id, context.run_id, context.task_name, context.store) == ("ada", run["id"], "label", ada)
    assert (set(context.credentials), "secret" in repr(context)) == ({"ANTHROPIC_API_KEY", "OTHER"}, False)


def test_before_run_short_circuits_and_on_error_recovers_retries_or_fails(providers, ada):
    def outcome(script, **hooks):
        providers.script = list(script)
        try:
            return Runner(ada).run(label_task(hooks=hooks, retry=2), {"text": "x"})["output"], len(providers.script)
        except RunFailed as error:
            return error.cause, len(providers.script)

    refusal = ("refusal", GOOD)
    assert outcome([GOOD], before_run=lambda _: {"action": "short_circuit", "output": 5}, after_run=print) == (5, 1)
    assert outcome([refusal], on_error=lambda _: {"action": "recover", "output": GOOD}) == (GOOD, 0)
    assert outcome([refusal, GOOD], on_error=lambda _: {"action": "retry"}) == (GOOD, 0)
    assert outcome([refusal] * 3, on_error=lambda _: {"action": "retry"}) == ("refusal", 1)
    assert outcome([500, GOOD], on_error=lambda _: {"action": "fail"}) == ("provider_error", 1)
    assert outcome([GOOD], before_run=lambda _: 1 / 0) == outcome([GOOD], before_run=lambda _: 5) == ("hook_error", 1)


def test_a_server_that_a_task_names_gets_none_of_the_providers_key(providers, ada):
    providers.script = [GOOD]
    Runner(ada).run(label_task(model=Model("openai", "local", base_url=f"{providers.url}/v1")), {"text": "x"})
    assert providers.keys == ["none"]


def test_the_address_comes_from_the_same_settings_as_the_key_and_a_dict_is_refused(providers, monkeypatch):
    class Counts(BaseModel):
        counts: dict[str, int]

    (Path.home() / "hermes-cortex").mkdir()
    (Path.home() / "hermes-cortex" / ".env").write_text(f"OPENAI_BASE_URL={providers.url}/v1\n")
    monkeypatch.delenv("OPENAI_BASE_URL")
    assert resolved(Model.of("openai/m"), Settings()).base_url == f"{providers.url}/v1"
    with pytest.raises(Invalid, match="has a dict"):
        define_task("count", "Count.", "openai/m", "Count.", Report, Counts)


def test_bad_input_and_an_unknown_task_call_nothing(providers, ada):
    with pytest.raises(Invalid, match=r"input\.text"):
        Runner(ada).run(label_task(), {})
    with pytest.raises(NotFound, match="TASK_NOT_FOUND"):
        Runner(ada).openai_tools(["nope"])
    assert (providers.requests, ada.runs()["total"]) == ([], 0)
    runner = Runner(ada, tasks=[label_task()])
    (first,), (second,) = runner.anthropic_tools(["label"]), runner.openai_tools(["label"])
    assert first["input_schema"] == second["function"]["parameters"] == Report.model_json_schema()


def test_a_run_is_a_span(providers, ada, monkeypatch):
    spans, tracing = InMemorySpanExporter(), TracerProvider()
    tracing.add_span_processor(SimpleSpanProcessor(spans))
    monkeypatch.setattr(trace, "get_tracer", tracing.get_tracer)
    providers.script = [("cut_off", GOOD)]
    with pytest.raises(RunFailed) as failure:
        Runner(ada).run(label_task(), {"text": "x"})
    span = spans.get_finished_spans()[-1]
    assert (span.name, span.status.description) == ("task label", "cut_off")
    assert (span.attributes["taskdb.run_id"], span.attributes["gen_ai.usage.input_tokens"]) == (failure.value.run_id, 7)


def test_the_sweep_ends_a_run_whose_process_died(ada, admin, store):
    run = ada.call("run_start", {"task": "label", "model": "m"})["id"]
    store.move_clock("25 hours")
    admin.sweep()
    assert ada.show_run(run)["error"]["code"] == "abandoned"


def test_the_built_in_review_can_send_work_back_but_never_slashes(providers, ada, bob, admin, store):
    for name in ("ada", "bob"):
        admin.grant(name, 100)
    order = post(ada, price=40, bond=20, criteria=[*SAYS_OK, "Has a test"])
    with pytest.raises(Conflict, match="not in review"):
        Runner(ada).run("review_order", {"order_id": order})
    deliver(bob, order, "ok, trust me")
    with pytest.raises(Forbidden):
        Runner(bob).run("review_order", {"order_id": order})
    providers.script = [{"criteria": [], "reason": "No test is shown.", "verdict": "fail"}]

    review = Runner(ada).run("review_order", {"order_id": order[:8]})["output"]["review"]

    assert all(words in providers.requests[0]["messages"][0]["content"] for words in ("Has a test", "trust me"))
    assert (review["checks"], review["opinion"]["reason"]) == ([{"id": 1, "ok": True}], "No test is shown.")
    store.move_clock("25 hours")
    admin.sweep()
    assert (ada.show(order)["status"], books(admin)) == ("pending", {"ada": 60, "bob": 100, "held": 40})


@pytest.mark.skipif("TASKS_TEST_LLAMA" not in ORIGINAL_ENVIRONMENT, reason="set TASKS_TEST_LLAMA to a server's /v1")
def test_a_real_llama_cpp_server_keeps_to_the_schema_and_reports_a_cut_off(ada):
    class Answer(BaseModel):
        is_a_bug: bool

    model = Model("openai", "any", base_url=ORIGINAL_ENVIRONMENT["TASKS_TEST_LLAMA"])

    def run(max_tokens):
        task = define_task("ask", "Ask.", model, "Is this a bug?", Report, Answer, max_tokens=max_tokens)
        return Runner(ada).run(task, {"text": "It crashes."})

    assert isinstance(run(200)["output"]["is_a_bug"], bool)
    with pytest.raises(RunFailed, match="cut off"):
        run(2)
