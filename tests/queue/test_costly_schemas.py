"""No schema can freeze whoever checks a value against it."""

import subprocess
import sys
import time
from concurrent.futures import wait

import pytest

from taskdb import Invalid, Worker
from taskdb.client.validation import validate
from tests.support.store import in_background

EVIL, BAIT = "^(a+)+$", "a" * 40 + "!"
DOUBLING = {f"d{n}": {"anyOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(40)} | {"d40": {"type": "null"}}
COSTLY = {
    "pattern": ({"properties": {"text": {"pattern": EVIL}}}, {"text": BAIT}),
    "patternProperties": ({"patternProperties": {EVIL: {}}}, {BAIT: 1}),
    "additionalProperties": ({"additionalProperties": False, "patternProperties": {EVIL: {}}}, {BAIT: 1}),
    "propertyNames": ({"propertyNames": {"pattern": EVIL}}, {BAIT: 1}),
    "lookahead": ({"properties": {"text": {"pattern": r"^(?=a)(a+)+\1$"}}}, {"text": BAIT}),
    "repeats": ({"properties": {"text": {"pattern": "^" + "a*" * 20 + "$"}}}, {"text": BAIT}),
    "references": ({"$defs": DOUBLING, "$ref": "#/$defs/d0"}, {}),
    "uniqueItems": ({"properties": {"all": {"uniqueItems": True}}}, {"all": [{"": n} for n in range(9000)]}),
}


def add_type(client, **schemas):
    client.add_schema(
        {"name": "costly", "input_schema": {"type": "object"}, "output_schema": {"type": "object"}} | schemas
    )


@pytest.mark.parametrize("kind", COSTLY)
def test_a_check_that_would_take_for_ever_is_refused(kind):
    # In a process of its own, which can be ended if it does freeze.
    script = f"from taskdb.client.validation import validate; validate(*{COSTLY[kind][::-1]!r}, 'input', 'costly')"
    done = subprocess.run([sys.executable, "-"], input=script, capture_output=True, text=True, timeout=60)
    assert "Invalid: input takes too long to check" in done.stderr


def test_other_threads_run_meanwhile_and_the_next_check_works(ada):
    schema, value = COSTLY["pattern"]
    add_type(ada, input_schema={"type": "object"} | schema)
    call, turns = in_background(ada.add, "task", type="costly", input=value), 0
    while not wait([call], 0.01).done:
        turns += 1
    assert turns > 20
    assert isinstance(call.exception(), Invalid)
    assert ada.add("task", type="costly", input={"text": "aaa"})["changed"]


def test_a_worker_keeps_its_leases_while_an_output_is_refused(ada):
    schema, value = COSTLY["pattern"]
    add_type(ada, output_schema={"type": "object"} | schema)
    costly, plain = ada.add("costly", type="costly")["id"], ada.add("plain")["id"]

    def handle(job):
        return value if job.id == costly else time.sleep(4)

    Worker(handle, client=ada, concurrency=2, lease=2).run(until_empty=True)
    assert [ada.show(task)["status"] for task in (costly, plain)] == ["failed", "completed"]


@pytest.mark.parametrize(
    ("pattern", "good", "bad"), [(r"^(?!tmp)\w+(?<!_)$", "café", "tmpx"), (r"^(\w+) \1$", "so so", "so no")]
)
def test_lookarounds_and_backreferences_work(pattern, good, bad):
    schema = {"properties": {"text": {"pattern": pattern}}}
    validate({"text": good}, schema, "input", "any")
    with pytest.raises(Invalid, match=r"input\.text: .* does not match"):
        validate({"text": bad}, schema, "input", "any")


def test_the_built_in_types_start_no_process(ada, monkeypatch):
    monkeypatch.setattr("taskdb.client.bounded.run_bounded", None)
    entry = {"slug": "notes", "binding": "skill", "content": "text"}
    assert ada.add("task", type="freeform", input={"brief": "b", "context": [entry]})["changed"]


def test_a_value_near_the_size_limit_has_time_enough():
    schema = {"$defs": {"word": {"type": "string", "pattern": "^[a-z]+$"}}, "items": {"$ref": "#/$defs/word"}}
    with pytest.raises(Invalid, match=r"input\[140000\]"):
        validate(["word"] * 140_000 + ["!"], schema, "input", "any")
