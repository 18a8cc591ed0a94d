import json
from hashlib import sha256

import pytest
import rfc8785

from taskdb import Invalid, TooLarge
from tests.support.orders import SAYS_OK, deliver, post


def test_criteria_are_frozen_by_their_hash_and_shown_before_anyone_takes_them(ada, bob):
    order = post(ada, criteria=["Reads well", *SAYS_OK, {"type": "min_length", "value": "3"}], description="naïve")
    shown = bob.order(order)
    assert [(c["id"], c["text"]) for c in shown["criteria"]] == [
        (1, "Reads well"),
        (2, "It says so"),
        (3, "min_length 3"),
    ]
    assert shown["criteria_sha256"] == sha256(rfc8785.dumps(shown["criteria"])).hexdigest()
    assert shown["terms_sha256"] == sha256(rfc8785.dumps(shown["frozen"])).hexdigest()
    assert bob.ready()["items"][0]["terms"] == shown["terms"]


def test_each_check_runs_on_what_is_submitted(ada, bob):
    checks = [
        {"type": "contains", "value": "50%_"},
        {"type": "contains_any", "values": ["nope", ".*"]},
        {"type": "min_length", "value": 27},
        {"type": "max_length", "value": 27},
        {"type": "has_url"},
        {"type": "json_keys", "keys": ["a", "b"]},
    ]
    order = post(ada, criteria=["no check", *checks])

    def failed(summary, output):
        review = deliver(bob, order, summary, output)["review"]
        ada.verdict(order, False, retry=True)
        assert review["verdict"] == ("pass" if all(check["ok"] for check in review["checks"]) else "fail")
        return [check["id"] for check in review["checks"] if not check["ok"]]

    assert failed("50%_ .* https://a.example 🙂", {"a": None, "b": 1}) == []
    assert failed("50xy http://a.example" + " " * 20, {"a": {"b": 1}}) == [2, 3, 4, 6, 7]
    assert failed('50%_ nope {"a": 1, "b": 2} https://a.example', ["a", "b"]) == [5, 7]
    assert failed(None, None) == [2, 3, 4, 6, 7]


GENUINE = [
    "https://example.com",
    "See https://docs.Example.COM:8443/a?b#c.",
    "(https://example.com), then",
    "[the PR](https://example.com/pr/1)",
    '{"file":"src/a.py","pr":"https://example.com","a":1}',
    "Fixed src/a.py...https://example.com/1",
    "\u201chttps://example.com\u201d\u00a0<https://example.com|PR>",
    "link:<HTTPS://example.com>",
    "https://evil.test\nhttps://example.com/a@b",
]
FOOLING = [
    "https://example.com.evil.test",
    "https://evilexample.com",
    "https://example.com@evil.test",
    "https://example.com:443@evil.test/",
    "https://example.com\\@evil.test",
    "https://evil.test\\@example.com",
    "https://evil.test\\.example.com",
    'https://example.com"@evil.test',
    "a" * 100_000,
    "https://evil.test/example.com",
    "https://evil.test?.example.com",
    "https://evil.test#.example.com",
    "https://evil.test/?to=https://example.com",
    "http://evil.test/https://example.com",
    "[https://example.com](https://evil.test)",
    "https://example.com\u3002evil.test",
    "https://example.com%2eevil.test",
    "https://example.com).evil.test",
    "https://exampleXcom",
    "http://example.com",
    "xhttps://example.com",
    "example.com",
    "[" * 50_000 + "https://" * 6000,
]


def test_has_url_is_not_fooled(store):
    check = json.dumps({"type": "has_url", "domain": "example.com"})
    passing = [
        text for text in GENUINE + FOOLING if store.value("SELECT tasks_internal.passes(%s, %s, NULL)", [check, text])
    ]
    assert passing == GENUINE


def test_a_failed_check_outvotes_a_model_and_the_poster_may_still_accept(ada, bob):
    order = post(ada, criteria=SAYS_OK)
    deliver(bob, order, "no")
    assert ada.give_opinion(order, "pass", "fine by me", model="m")["verdict"] == "fail"
    assert "failed a check" in ada.verdict(order, True)["warnings"][0]
    assert ada.receipt(order)["work_order"]["checks"] == [{"id": 1, "ok": False}]


def test_bad_criteria_are_refused_by_number(ada):
    for criterion, words in [
        ({"type": "regex", "value": "a+"}, "unknown type"),
        ({"type": "contains"}, "value is empty"),
        ({"type": "contains", "values": ["a"]}, "unknown key"),
        ({"type": "contains_any", "values": ["a", ""]}, "values is empty"),
        ({"type": "json_keys", "keys": []}, "keys is empty"),
        ({"type": "min_length", "value": -1}, "can't be"),
        ({"type": "has_url", "domain": "https://example.com"}, "not a domain"),
        ({"text": "x", "check": {}}, "needs a type"),
        ({"text": "x", "chek": {}}, "unknown key"),
        ("", "text is empty"),
        (5, "JSON object"),
    ]:
        with pytest.raises(Invalid, match=f"criterion 2: .*{words}"):
            post(ada, criteria=["fine", criterion])
    with pytest.raises(TooLarge, match="limit is 10"):
        post(ada, criteria=["x"] * 11)
    assert ada.list()["total"] == 0
