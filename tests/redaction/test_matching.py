"""What counts as a copy of the secret, and what is left alone."""

import json
import random
import textwrap
from base64 import b64encode
from urllib.parse import quote, quote_plus

import pytest

from taskdb.errors import Invalid, TooLarge
from tests.support.leaks import KEY, TOKEN

GONE = "[redacted]"


@pytest.mark.parametrize("secret", ['pa"ss\\word\\', "100%_(a|b)*.+?^$[x]{2}", "pässwörd/密码 🙂!", "aaaaaaaaab"])
def test_escaped_copies_are_replaced(rewritten, secret):
    once, in_ascii = json.dumps(secret, ensure_ascii=False)[1:-1], json.dumps(secret)[1:-1]
    copies = [secret, once, in_ascii, json.dumps(in_ascii)[1:-1], quote(secret), quote_plus(secret)]
    assert rewritten(secret, *(f"é a{copy}z" for copy in copies)) == [f"é a{GONE}z"] * len(copies)


def test_a_secret_is_no_pattern_and_similar_text_stays(rewritten):
    innocent = ["abcXdefYghi", "abc.def%gh", "abc.def%ghX"]
    assert rewritten("abc.def%ghi", *innocent, "ABC.DEF%GHI") == [*innocent, GONE]
    innocent = [TOKEN[:-1] + "X", "X" + TOKEN[1:], "keys start with sk-Live-Z", "Jm4Running is a word"]
    assert rewritten(TOKEN, *innocent) == innocent


def test_a_key_is_found_in_a_diff_indented_and_line_by_line(rewritten):
    other = "-----BEGIN PRIVATE KEY-----\nanother\n-----END PRIVATE KEY-----"
    copies = [textwrap.indent(KEY, sign) for sign in ("+", "-", "    ", "+  > ")]
    copies += [KEY.replace("\n", separator) for separator in ("\r\n", " ", "\\n", "\\r\\n")]
    assert rewritten(KEY, *copies, f"a {KEY.split()[4]} b", other) == [
        *(sign + GONE for sign in ("+", "-", "    ", "+  > ")),
        *[GONE] * 4,
        f"a {GONE} b",
        other,
    ]


def test_clipped_copies_are_replaced(rewritten):
    long = "x" * 200
    shapes = {"a {}… b": TOKEN[:10], "a …{} b": TOKEN[-10:], long + "{}": TOKEN[:12], "{}" + long: TOKEN[-12:]}
    shapes |= {"`make` failed:\n\n{} b": TOKEN[-11:], "a {} b": TOKEN[:-3]}
    copies = [shape.format(piece) for shape, piece in shapes.items()]
    assert rewritten(TOKEN, *copies) == [shape.format(GONE) for shape in shapes]


def test_a_title_that_the_store_clipped_loses_its_piece(ada, owner):
    task = ada.add(type="freeform", input={"brief": "x" * 180 + TOKEN})["id"]
    assert ada.show(task)["content"].endswith(TOKEN[:19] + "…")
    owner.redact(TOKEN)
    assert ada.show(task)["content"] == "x" * 180 + GONE + "…"


def test_a_secret_is_found_however_a_transcript_splits_it(ada, owner):
    secret, chance, tasks = f"{KEY[:60]}é🙂{KEY[60:]}", random.Random(7), []
    for longest in (1, 3, 10, 40, 150):
        tasks.append(ada.add("task", status="in_progress")["id"])
        rest, messages = f"ü before {secret} between {secret}", []
        while rest:
            cut = chance.randint(1, longest)
            messages.append({"kind": "text_delta", "text": rest[:cut], "payload": {"stream": "stdout"}})
            messages.append({"kind": "text_delta", "text": "!", "payload": {"stream": "stderr"}})
            rest = rest[cut:]
        ada.add_messages(tasks[-1], messages)
    owner.redact(secret)
    for task in tasks:
        texts = [message["payload"]["text"] for message in ada.messages(task, all=True)["items"]]
        assert "".join(texts[::2]) == f"ü before {GONE} between {GONE}"
        assert set(texts[1::2]) == {"!"}


def test_json_keeps_its_shape_and_all_its_values(ada, owner):
    task = ada.add("task", status="in_progress")["id"]
    ada.submit(task, {"pin-4815162342": 1, "PIN-4815162342": 2, "n": 4815162342, "rest": [None, True, 1.5, {}, []]})
    owner.redact("pin-4815162342"), owner.redact("4815162342")
    output = ada.attempts(task)["items"][0]["output"]
    assert {output.pop(GONE), output.pop(f"{GONE}-2")} == {1, 2}
    assert output == {"n": 0, "rest": [None, True, 1.5, {}, []]}


def test_a_full_field_stays_within_its_limit_and_names_stay_valid(ada, owner):
    task = ada.add("x" * 3992 + "Zq7Xv9Kw", tags=["Zq7Xv9Kw", "redacted", "b"], assignee="Zq7Xv9Kw")["id"]
    owner.redact("Zq7Xv9Kw")
    shown = ada.show(task)
    assert (shown["content"][-9:], shown["assignee"]) == ("xredacted", "redacted")
    assert sorted(shown["tags"]) == ["b", "redacted"]
    ada.update(task, content=shown["content"], tags=shown["tags"], assignee="ada")
    assert ada.claim()["id"] == task


def test_values_that_differed_only_in_their_secrets_stay_apart(store, ada, owner):
    secrets = [TOKEN, "another-Secret-77"]
    task = ada.add("task", status="in_progress")["id"]
    for secret in secrets:
        ada.add("keyed", idempotency_key=secret)
        ada.receive([{"subject": "EXEC: x", "correlation_id": secret}])
        ada.upload_artifact(task, secret.encode(), title="key.txt"), ada.stage_artifact(secret.encode())
        ada.upload_artifact(task, b"same", title=secret)
    for secret in secrets:
        owner.redact(secret)
    keys = [key for (key,) in store.sql("SELECT key FROM tasks_internal.idempotency_keys")]
    assert ["redacted" in key for key in keys] == [True, True]
    files = sorted(ada.download_artifact(task, item["cid"]) for item in ada.artifacts(task)["items"])
    assert files == [GONE.encode(), b"same", b"same"]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "latin-1"])
def test_a_file_in_another_encoding_keeps_its_layout(ada, owner, encoding):
    task = ada.add("task", status="in_progress")["id"]
    ada.upload_artifact(task, f"é {TOKEN} é".encode(encoding))
    owner.redact(TOKEN)
    (item,) = ada.artifacts(task)["items"]
    assert ada.download_artifact(task, item["cid"]).decode(encoding) == f"é {'*' * len(TOKEN)} é"
    assert item["title"] == item["cid"]


def test_the_longest_secret_works_and_a_longer_one_is_refused(rewritten, owner):
    secret = textwrap.fill(b64encode(random.Random(1).randbytes(12_090)).decode(), 64)
    assert rewritten(secret, textwrap.indent(secret, "+")) == ["+" + GONE]
    with pytest.raises(TooLarge, match="16 KiB"):
        owner.redact(secret + "x" * 20)


def test_what_would_wreck_the_store_is_refused_without_being_repeated(store, admin, ada, owner):
    admin.add_team("night-shift-crew", ["ada"])
    task = ada.add("night-shift-crew, pending", type="freeform", input={"brief": "x"})
    before = store.snapshot()
    causes = dict.fromkeys(["pending", "ada", "a       b"], "fewer than 8") | {" \r\n": "empty"}
    causes |= dict.fromkeys(["in_progress", "Completed", "description", "redacted", "2027-01-31"], "itself uses")
    causes |= {"shift-crew": "a team", task["id"][:13].upper(): "an id", task["input_cid"][-20:]: "content id"}
    # Nearly all of these would be taken for a clipped copy.
    causes |= {"night-shift-crew-7": "a team", f"{task['id']}:key": "an id"}
    for secret, cause in causes.items():
        with pytest.raises(Invalid, match=cause) as refusal:
            owner.redact(secret)
        assert secret not in refusal.value.message + refusal.value.hint
    assert store.snapshot() == before


def test_a_secret_that_looks_like_an_id_but_is_none_is_replaced(rewritten):
    secret = "3f2a9c1e-7b4d-4e8a-9f60-1c2d3e4f5a6b"
    assert rewritten(secret, f"key {secret}") == [f"key {GONE}"]
