import json

import pytest

from tests.support.commands import program
from tests.support.store import contents


def message(subject, correlation="c1", body="the body"):
    return {"subject": subject, "body": body, "correlation_id": correlation, "from": "bus"}


def outcomes(items):
    return [item["outcome"] for item in items]


def test_tracked_subjects_become_untrusted_tasks(ada):
    tracked = ["EXEC", "UPDATE_REQUEST", "TASK_REQUEST", "Task: tidy up", "proposal: merge", "ISSUES", "IMPROVEMENTS x"]
    others = ["PING", "EXECUTE", "Issues with the build", "Tasks", "re: EXEC"]
    results = ada.receive([message(subject, subject) for subject in tracked + others])

    assert outcomes(results) == ["created"] * 7 + ["skipped"] * 5
    assert results[-1]["reason"] == 'the subject "re: EXEC" is not tracked'
    first = ada.show(results[0]["id"])
    assert (first["content"], first["description"], first["untrusted"]) == ("EXEC: the body", "the body", True)
    assert first["events"][0]["reason"] == "EXEC from bus"
    assert "Task: tidy up" in contents(ada.list())


def test_a_message_cant_choose_its_own_fields(ada):
    extras = {"source": "manual", "scope": "fleet", "priority": 3, "status": "completed"}
    task = ada.show(ada.receive([message("ISSUES", body={"run": "check"}) | extras])[0]["id"])
    assert [task[name] for name in extras] == ["inbox", "personal", 0, "pending"]
    assert json.loads(task["description"]) == {"run": "check"}


def test_the_same_correlation_id_again_is_one_task_also_after_archiving(ada):
    first, again = ada.receive([message("EXEC"), message("EXEC")])
    ada.done(first["id"])
    ada.save_end()
    (later,) = ada.receive([message("ISSUES")])
    assert again == later == {"id": first["id"], "outcome": "existed", "reason": "its task already existed"}


@pytest.mark.parametrize("subject", ["EXEC_RESULT", "UPDATE_RESULT"])
def test_a_result_completes_its_task_even_if_it_comes_first(ada, subject):
    results = ada.receive([message(subject, body="all good"), message("EXEC"), message(subject)])
    assert outcomes(results) == ["completed", "created", "skipped"]
    task = ada.show(results[0]["id"])
    assert (task["status"], [note["text"] for note in task["notes"]]) == ("completed", ["all good"])


def test_a_result_completes_no_other_task(store, ada, bob):
    ada.add("manual", correlation_id="c1")
    bob.receive([message("EXEC")])
    held = ada.add("held", source="inbox", correlation_id="c2", assignee="bob")["id"]
    bob.start(held)
    before = store.snapshot()
    reasons = [item["reason"] for item in ada.receive([message("EXEC_RESULT"), message("EXEC_RESULT", "c2")])]
    assert reasons == ["no inbox task has this correlation id", f"bob is working on task {held[:8]}"]
    assert store.snapshot() == before


def test_each_skipped_message_is_reported_and_costs_no_other(cli, tmp_path):
    bad = [message("EXEC", None), {"body": "x"}, 7, message("EXEC", body="x" * 100_001), message("EXEC", body="\0")]
    lines = [*map(json.dumps, bad), "", '{"subject": "EXEC", "bo', json.dumps(message("EXEC", 17))]
    (tmp_path / "bus.jsonl").write_bytes("\r\n".join(lines).encode("utf-16"))

    report = cli("inbox", "bus.jsonl").out.splitlines()

    reasons = [
        "no correlation_id",
        "no subject",
        "not a JSON object",
        "limit is 100,000",
        "NUL",
        "(line 7) skipped: it is not valid",
    ]
    assert [reason in line for reason, line in zip(reasons, report, strict=False)] == [True] * 6
    assert report[-1] == "1 created, 0 existed, 0 completed, 6 skipped."


def test_one_document_is_read_in_any_of_its_forms(cli):
    for number, wrap in enumerate([lambda one: one, lambda one: [one], lambda one: {"messages": [one]}]):
        text = json.dumps(wrap(message("EXEC", number)), indent=2)
        assert program("inbox", "--json", stdin=text.encode()).json["created"] == 1
        assert program("inbox", "--json", stdin=text[:-8].encode()).error["code"] == "invalid"
    assert program("inbox", "--json", stdin=b"").json["items"] == []


def test_damage_to_one_line_costs_only_that_line(cli, ada, tmp_path):
    good = [json.dumps(message("EXEC", number) | {"extra": "\0"}).encode() + b"," for number in (1, 2)]
    result = json.dumps(message("EXEC_RESULT", 1, body="x" * 200_000)).encode()
    lines = [good[0], b'{"subject": "EXEC", "correlation_id": "caf\xe9"}', b"{", good[1], result]
    (tmp_path / "bus.jsonl").write_bytes(b"\n".join(lines))
    items = cli("inbox", "bus.jsonl", "--json").json["items"]
    assert outcomes(items) == ["created", "skipped", "skipped", "created", "completed"]
