import json

import pytest
import rfc8785
from hypothesis import example, given, settings
from hypothesis import strategies as st

from taskdb import Invalid, TooLarge

TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\0"))
KEYS = st.text("a1é\uffff\ue000\U0001f600\U0010ffff", max_size=3)
NUMBERS = st.floats(allow_nan=False, allow_infinity=False) | st.integers(-(2**53) + 1, 2**53 - 1)
VALUES = st.recursive(
    st.none() | st.booleans() | NUMBERS | TEXT, lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner)
)


def test_canonical_json_agrees_with_the_rfc8785_library(store):
    @given(VALUES | st.lists(NUMBERS, min_size=20))
    @example([1e23, 1e21, 1e20, 1e-6, 1e-7, 5e-324, 1.7976931348623157e308, -0.0, 1.0, 9.5e-5, 123456789012345680000.0])
    @settings(max_examples=150)
    def check(value):
        canonical = store.value("SELECT tasks_internal.canonical_json(%s::jsonb)", [json.dumps(value)])
        assert canonical == rfc8785.dumps(value).decode()

    check()


def test_cids_match_the_published_ones_by_every_route(store, ada):
    wanted = "bagaaierapr4ajh253oxg5yhcgf4y2psengixyzmpfxbbbfyglufmhxeumyaa"
    ada.add_schema({"name": "any", "input_schema": {}, "output_schema": {}})
    task = ada.add(type="any", input={"some": "value"})
    raw = """SELECT tasks.task_upsert('{"type": "any", "input": { "some" : "value" }}') ->> 'input_cid'"""
    ada.claim(task["id"], start=True)

    assert task["input_cid"] == store.connect("ada").execute(raw).fetchone()[0] == wanted
    assert ada.submit(task["id"], {"some": "value"})["output_cid"] == wanted
    assert ada.stage_artifact(b"")["cid"] == "bafkreihdwdcefgh4dqkjv67uzcmw7ojee6xedzdetojuzjevtenxquvyku"


def test_json_is_accepted_up_to_its_limits_and_refused_past_them(ada):
    def nested(levels):
        return json.loads("[" * levels + "]" * levels)

    def add(extra):
        return ada.add(type="freeform", input={"brief": "b", "x": extra})

    room = 2**20 - len('{"brief":"b","x":""}')
    for allowed, refused in ((nested(63), nested(64)), ("a" * room, "a" * (room + 1))):
        assert ada.show(add(allowed)["id"])["input"]["x"] == allowed
        with pytest.raises(TooLarge, match="input"):
            add(refused)
    with pytest.raises(Invalid, match="as a string"):
        add(2**53 + 1)
