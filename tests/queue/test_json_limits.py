"""Size and depth are refused first. Each value here has a second fault, which only the slow work would find."""

import json

import pytest

from taskdb import TooLarge
from tests.support.commands import program
from tests.support.queue import typed

LONG = [0] * 600_000


def nested(levels):
    value = []
    for _ in range(levels - 1):
        value = [value]
    return value


@pytest.mark.parametrize("bulk", [LONG, nested(64), nested(900), nested(5000)], ids=["long", "65", "901", "5001"])
def test_the_client_refuses_before_it_validates(ada, bulk):
    ada.claim(task := typed(ada), start=True)
    schema = {"type": "no such type", "enum": bulk}
    for label, call in {
        "input": lambda: ada.add(type="freeform", input={"no brief": bulk}),
        "output": lambda: ada.submit(task, {"no summary": bulk}),
        "input_schema": lambda: ada.add_schema({"name": "t", "input_schema": schema, "output_schema": {}}),
    }.items():
        with pytest.raises(TooLarge, match=f"^{label} .* the limit of"):
            call()
    (outcome,) = ada.submit_many([{"id": task, "attempt": 1, "output": {"no summary": bulk}}])["items"]
    assert outcome["error"]["code"] == "too_large"


def test_the_store_refuses_before_it_makes_canonical_json(ada):
    ada.claim(task := ada.add("plain")["id"], start=True)
    with pytest.raises(TooLarge, match="1 MiB"):
        ada.call("task_submit", {"id": task, "output": [2**70 + 1, *LONG]})


def test_what_is_just_within_the_limits_is_taken(ada):
    # Python and PostgreSQL both write these numbers longer than the canonical JSON that is measured.
    numbers, canonical = [1.0, -0.0, 1e-7, 1e30] * 100, ",".join(["1,0,1e-7,1e+30"] * 100)
    fill = "x" * (2**20 - len(f'["",{canonical}]'))
    for output in ([fill, *numbers], nested(64)):
        ada.claim(task := ada.add("plain")["id"], start=True)
        assert ada.submit(task, output)["status"] == "completed"
    ada.claim(task := ada.add("plain")["id"], start=True)
    with pytest.raises(TooLarge):
        ada.submit(task, [fill + "x", *numbers])


def test_a_huge_file_is_refused_before_it_is_parsed(cli, tmp_path):
    (tmp_path / "huge.json").write_text("not JSON" + " " * 17 * 2**20)
    for command in (["add", "--type", "freeform", "--input", "@huge.json"], ["schemas", "add", "huge.json"]):
        assert cli(*command, "--json").error["message"] == "huge.json is over the limit of 16 MiB"
    piped = program("add", "--type", "freeform", "--json", stdin=json.dumps({"no brief": LONG}).encode())
    assert piped.error["message"] == "input is over the limit of 1 MiB"
