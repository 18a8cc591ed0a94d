import json
import time
from base64 import b64decode, b64encode

from tests.support.queue import history, typed
from tests.support.store import wait_until


def test_a_typed_task_from_creation_to_its_continuation(call):
    assert "brief" in call("task_schemas", type="freeform")["definition"]["input_schema"]["required"]
    staged = call("task_artifact_stage", text="the spec")["cid"]
    references = json.dumps([{"artifact": {"cid": staged, "title": "spec.md"}}])
    task = call("task_create", type="freeform", input='{"brief": "Write {{it}}"}', references=references)["id"]

    claim = call("task_claim", types="freeform")
    assert (claim["id"], claim["attempt"], claim["artifacts"][0]["title"]) == (task, 1, "spec.md")
    assert "asks for.\n\nWrite {{it}}" in claim["prompt"]
    assert call("task_show", task_id=task, prompt=True)["prompt"] == claim["prompt"]
    assert call("task_claim") == {"claimed": False}
    assert call("task_artifact_download", task_id=task, cid=staged)["text"] == "the spec"
    call("task_heartbeat", task_id=task, progress="0.5", message="halfway")
    call("task_checkpoint_save", task_id=task, text="state")
    assert call("task_submit", task_id=task, output={})["error"]["message"] == "output.summary is required"
    assert call("task_submit", task_id=task, summary="written", retryable=False)["status"] == "completed"

    assert call("task_attempts", task_id=task, accepted_only=True)["items"][0]["output"] == {"summary": "written"}
    assert call("task_messages", task_id=task)["items"][0]["text"] == "halfway"
    assert call("task_artifact_download", task_id=task)["text"] == "state"
    assert call("task_continue", task_id=task, brief="More", mode="fork")["content"] == "More"


def test_submit_also_fails_and_releases(call, ada):
    task = typed(ada, max_attempts=3)
    call("task_claim")
    assert call("task_submit", task_id=task, code="down")["error"]["code"] == "invalid"
    call("task_submit", task_id=task, outcome="released")
    call("task_claim")
    call("task_submit", task_id=task, outcome="failed", code="down", summary="503")
    assert history(ada, task) == ("failed", ["released", "down"])
    assert call("task_show", task_id=task)["latest_attempt"]["reason"] == "503"


def test_the_server_renews_its_leases_and_reports_a_cancel(call, ada):
    task = ada.add("task")["id"]
    call("task_claim", lease=1)
    time.sleep(2.2)
    assert history(ada, task) == ("in_progress", ["running"])
    ada.cancel(task)
    (ended,) = wait_until(lambda: call("task_list").get("claims_ended"))
    assert "cancelled" in ended
    assert "claims_ended" not in call("task_list")


def test_subagents_of_one_server_get_a_task_each_but_a_named_session_keeps_its_own(tools_of, ada, monkeypatch):
    for number in range(4):
        ada.add(f"task {number}")
    shared = tools_of("ada")
    assert shared("task_claim")["id"] != shared("task_claim")["id"]
    monkeypatch.setenv("TASKS_SESSION", "known")
    named = tools_of("ada")
    assert named("task_claim")["id"] == named("task_claim")["id"]


def test_large_content_comes_in_parts_that_add_up(call, ada):
    task = typed(ada, "word " * 20_000)
    assert len(json.dumps(call("task_claim"))) < 20_000
    content = bytes(range(256)) * 100
    cid = call("task_artifact_upload", task_id=task, content_base64=b64encode(content).decode())["cid"]
    parts = [{"next_offset": 0, "content_base64": ""}]
    while "next_offset" in parts[-1]:
        parts.append(call("task_artifact_download", task_id=task, cid=cid, offset=parts[-1]["next_offset"]))
    assert b"".join(b64decode(part["content_base64"]) for part in parts) == content

    ada.add_messages(task, [{"text": "x" * 50_000}] * 20)
    assert (len(json.dumps(page := call("task_messages", task_id=task))) < 20_000, page["next"]) == (True, "1")
    call("task_submit", task_id=task, output={"summary": "ok", "log": "y" * 20_000})
    first = call("task_attempts", task_id=task, attempt=1)["items"][0]
    rest = call("task_attempts", task_id=task, attempt=1, offset=first["next_offset"])["items"][0]
    assert json.loads(first["output_text"] + rest["output_text"])["log"] == "y" * 20_000
