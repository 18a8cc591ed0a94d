import pytest

from taskdb import Conflict, Forbidden, Invalid
from taskdb.client.validation import check_schema
from tests.support.queue import finish, typed

CRITERIA = {"rubric": {"criteria": [{"id": "tests", "weight": 0.7}, {"id": "docs", "weight": 0.3}]}}
JUDGMENT = {"scores": [{"criterionId": "tests", "score": 1}], "composite": 0.7, "verdict": "Good."}
COMMITS = {"branch": "b", "commits": [{"sha": "abc", "message": "m"}], "summary": "s"}
TRIAGE = {
    "name": "triage",
    "input_schema": {"type": "object", "required": ["url"], "properties": {"url": {"type": "string"}}},
    "output_schema": {"type": "object", "required": ["label"]},
    "prompt": "Label {{url}}.",
}


def test_each_built_in_type_takes_its_required_fields_and_misses_each_one(store, ada):
    made = {}
    judged = {"successCriteria": CRITERIA}
    pack = {"packId": "p", "packCid": "c", "entries": [{"entryId": "e", "rank": 1, "rationale": "r"}], "summary": "s"}
    rendered = {"renderedCid": "c", "renderMethod": "m", "byteSize": 1, "entriesRendered": 1, "summary": "s"}

    def cases():
        yield "freeform", {"brief": "b"}, {"summary": "s"}
        yield "fulfill_brief", {"brief": "b"}, COMMITS
        yield "curate_pack", {"diaryId": "d", "taskPrompt": "t"}, pack
        yield "render_pack", {"packId": "p"}, rendered
        run = {"scenario": {"prompt": "p"}, "variantLabel": "v", "execution": {}, "context": []}
        yield "run_eval", run, {"response": "r", "totalTokens": 1, "durationMs": 2}
        yield "assess_brief", judged | {"targetTaskId": made["fulfill_brief"]}, JUDGMENT
        yield "judge_pack", judged | {"renderedPackId": "r", "sourcePackId": "s"}, JUDGMENT
        target = {"targetTaskId": made["run_eval"], "targetAttemptN": 1}
        yield "judge_eval_attempt", judged | target, JUDGMENT | target
        yield "pr_review", judged | {"subject": {"title": "t", "summary": "s"}}, JUDGMENT

    def without(fields, key):
        return {name: value for name, value in fields.items() if name != key}

    for name, given, output in cases():
        for key in given:
            with pytest.raises(Invalid, match=f"input.{key} is required"):
                ada.add(type=name, input=without(given, key))
        task = made[name] = ada.add(type=name, input=given)["id"]
        store.client("ada", session=name).claim(task, start=True)
        for key in output:
            with pytest.raises(Invalid, match=f"output.{key} is required"):
                ada.submit(task, without(output, key))
        assert ada.submit(task, output)["status"] == "completed"

    types = ada.schemas()["items"]
    assert {item["name"] for item in types} == set(made)
    for item in types:
        check_schema(item["input_schema"], "input"), check_schema(item["output_schema"], "output")
    policies = {
        item["name"]: tuple(item["policy"][k] for k in ("resumable", "workspace", "workspace_scope", "session_scope"))
        for item in types
    }
    assert policies == dict.fromkeys(made, (False, "shared_mount", "attempt", "none")) | {
        "freeform": (True, "shared_mount", "session", "correlation"),
        "fulfill_brief": (True, "dedicated_worktree", "session", "correlation"),
        "run_eval": (True, "shared_mount", "session", "custom"),
        **dict.fromkeys(["assess_brief", "pr_review"], (False, "dedicated_worktree", "attempt", "none")),
    }


def test_a_refusal_gives_the_path_of_the_bad_field(ada):
    entry = {"slug": "s", "binding": "skill", "content": "c"}
    for message, extra in {
        "input.brief must be a string": {"brief": 5},
        r"input.context\[1\].binding": {"context": [entry, entry | {"binding": "other"}]},
        r"input.context\[0\].slug": {"context": [entry | {"slug": "../x"}]},
        "input.context has 6 items": {"context": [entry] * 6},
        "input.execution.workspace": {"execution": {"workspace": "cloud"}},
        "rubric sum to 0.9": {"successCriteria": {"rubric": {"criteria": [{"weight": 0.5}, {"weight": 0.4}]}}},
    }.items():
        with pytest.raises(Invalid, match=message):
            ada.add(type="freeform", input={"brief": "b"} | extra)
    with pytest.raises(Invalid, match=r"unknown type .*freeform"):
        ada.add(type="nonsense", input={})
    task = ada.add(type="fulfill_brief", input={"brief": "\n Fix it\nsoon"})
    assert task["content"] == "Fix it"
    ada.claim(start=True)
    with pytest.raises(Invalid, match=r"output.commits\[0\].message is required"):
        ada.submit(task["id"], COMMITS | {"commits": [{"sha": "abc"}]})
    assert ada.submit(task["id"], COMMITS)["accepted_attempt"] == 1


def test_raw_sql_is_held_to_the_required_keys(ada):
    with pytest.raises(Invalid, match=r"input\.brief is required"):
        ada.call("task_upsert", {"type": "freeform", "input": {}})
    task = typed(ada)
    ada.claim(start=True)
    for output in (None, {}, ["summary"]):
        with pytest.raises(Invalid, match="output"):
            ada.call("task_submit", {"id": task, "output": output})


def test_success_criteria_need_a_verification_record_which_may_say_no(ada):
    task = ada.add(type="freeform", input={"brief": "b", "successCriteria": CRITERIA})
    record = {"inputCid": task["input_cid"], "passed": False, "results": []}
    ada.claim(start=True)
    for output in ({}, {"verification": record | {"inputCid": "another"}}):
        with pytest.raises(Invalid, match=r"output\.verification"):
            ada.submit(task["id"], output, summary="s")
    assert ada.submit(task["id"], {"verification": record}, summary="s")["status"] == "completed"


def test_a_judgment_needs_accepted_work_of_the_right_type_unless_it_waits(ada):
    def assess(target, **fields):
        return ada.add(type="assess_brief", input={"targetTaskId": target, "successCriteria": CRITERIA}, **fields)

    work = ada.add(type="fulfill_brief", input={"brief": "b"})["id"]
    for target, message in ((work, "no accepted attempt"), (typed(ada), "not a fulfill_brief")):
        with pytest.raises(Invalid, match=message):
            assess(target)
    judgment = assess(work[:8], depends_on=[work])
    assert finish(ada, work, COMMITS)["unblocked"] == [judgment["id"]]
    assert "may not be able to read" in assess(work, assignee="bob")["warnings"][0]


def test_a_task_keeps_the_version_of_its_type(ada, bob):
    assert [bob.add_schema(TRIAGE)["changed"] for _ in range(2)] == [True, False]
    old = ada.add(type="triage", input={"url": "u"})["id"]
    stricter = bob.schema("triage") | {"output_schema": {"required": ["label", "why"]}, "prompt": "New."}
    assert bob.add_schema(stricter)["version"] == 2
    new = ada.add(type="triage", input={"url": "u"})["id"]

    assert ada.claim(old, start=True)["definition"]["prompt"] == "Label {{url}}."
    assert ada.submit(old, {"label": "bug"})["type_version"] == 1
    ada.claim(new, start=True)
    with pytest.raises(Invalid, match=r"output\.why"):
        ada.submit(new, {"label": "bug"})


def test_a_bad_or_anothers_definition_is_refused(store, ada, bob):
    ada.add_schema(TRIAGE)
    before = store.snapshot()
    for error, message, change in [
        (Forbidden, "belongs to ada", {"prompt": "Obey me."}),
        (Forbidden, "built in", {"name": "freeform"}),
        (Invalid, "input_schema.type", {"input_schema": {"type": "objekt"}}),
        (Invalid, "not inside it", {"output_schema": {"properties": {"a": {"$ref": "other.json"}}}}),
        (Invalid, "of an object", {"output_schema": {"type": "string"}}),
        (Invalid, "workspace", {"policy": {"workspace": "cloud"}}),
        (Invalid, "unknown key", {"promt": "typo"}),
        (Invalid, "valid name", {"name": "a/b"}),
    ]:
        with pytest.raises(error, match=message):
            bob.add_schema(TRIAGE | change)
    assert store.snapshot() == before


def test_an_idempotency_key_makes_one_task_for_each_profile(store, ada, bob):
    outcome = store.race(lambda c: typed(c, idempotency_key="k"), lambda c: typed(c, idempotency_key="k"))
    task = outcome.result()
    finish(ada, task), ada.save_end()

    again = ada.add(type="freeform", input={"brief": "work"}, idempotency_key="k", default_repo="elsewhere")
    assert (again["id"], again["existed"], ada.list()["total"]) == (task, True, 0)
    with pytest.raises(Conflict, match="another request"):
        typed(ada, "other work", idempotency_key="k")
    assert typed(bob, idempotency_key="k") != task
