"""Adding a whole graph in one call."""

import graphlib
import random
import re
from datetime import datetime, timedelta

import pytest

from taskdb import Client, Conflict, Forbidden, Invalid, NotFound, TooLarge, Unavailable
from tests.support.landing import SESSION, Checker
from tests.support.store import contents, task_in


def task(key, *depends_on, **fields):
    return {"key": key, "content": str(key), "depends_on": list(depends_on), **fields}


DIAMOND = [task("ship", "mail", "form"), task("table"), task("mail", "table"), task("form", "table")]


def test_a_plan_is_worked_off_in_the_order_of_its_dependencies(ada):
    planned = ada.plan(DIAMOND, story="Reset", default_repo="shop")
    assert {(each["repo"], each["parent_id"]) for each in ada.list(kind="slice")["items"]} == {
        ("shop", planned["story"])
    }
    for ready in (["table"], ["mail", "form"], ["ship"]):
        assert contents(ada.ready()) == ready
        for key in ready:
            ada.done(planned["ids"][key])


@pytest.mark.parametrize(
    "fields",
    [
        {"priority": "high", "due": "tomorrow", "not_before": "friday", "tags": ["a"], "acceptance": ["Works"]},
        {"type": "freeform", "input": {"brief": "Typed"}, "max_attempts": 3, "content": None},
        {"assignee": "bob", "criteria": ["Works"], "repo": ""},
        {"status": "completed", "reason": "Done before", "scope": "fleet"},
        {"every": "week", "status": "paused"},
        {"type": "fulfill_brief"},
    ],
)
def test_a_planned_task_is_the_one_that_add_makes(ada, fields):
    fields = {"content": "same", "depends_on": [task_in(ada, "completed")]} | fields
    added = ada.show(ada.add(**fields, default_repo="shop")["id"])
    planned = ada.show(ada.plan([{"key": "a", **fields}], default_repo="shop")["ids"]["a"])
    for shown in (added, planned):
        shown["events"] = [(event["kind"], event["changes"], event["reason"]) for event in shown["events"]]
        shown["terms"] = shown["terms"] and shown["terms"]["criteria"]
    differing = {key for key in added if added[key] != planned[key] and not key.endswith("_at")}
    assert differing <= {"id", "revision", "url"}


def test_a_plan_takes_every_key_of_add(ada):
    def keys(call):
        with pytest.raises(Invalid) as refusal:
            call()
        return set(refusal.value.hint.rpartition(": ")[2].rstrip(".").split(", "))

    of_add = keys(lambda: ada.call("task_upsert", {"?": 1}))
    of_plan = keys(lambda: ada.call("task_plan", {"?": 1})) | keys(lambda: ada.plan([task("a", colour=1)]))
    assert of_add - of_plan == {"id", "as_typed"}


@pytest.mark.parametrize("dry_run", [False, True])
def test_a_refusal_names_the_key_and_the_cause_and_stores_nothing(store, ada, dry_run):
    before = store.snapshot()
    for bad, error, words in [
        ([task("a", "b"), task("b", "c"), task("c", "a")], Conflict, "cycle.*: a -> b -> c -> a$"),
        ([task("a", "a")], Conflict, ": a -> a$"),
        ([task(n, (n + 1) % 99) for n in range(99)], Conflict, r": 0 -> 1 .* 9 -> \(80 more\) -> 90 .* -> 0$"),
        ([task("a", "tabel")], Invalid, 'task "a": depends_on names the unknown key "tabel"'),
        ([task("a", "")], Invalid, "unknown key"),
        ([task("a", "0123abcd")], NotFound, 'task "a": no task has the id'),
        ([task("a", {"key": "ok"})], Invalid, 'task "a": depends_on must be a list'),
        ([task("ok")], Invalid, 'several tasks have the key "ok"'),
        ([{"content": "x"}], Invalid, "task number 2: it has no key"),
        (["x"], Invalid, "task number 2: it has no key"),
        ([task(" ")], Invalid, "task number 2: key is empty"),
        ([task("a", title="x")], Invalid, 'task "a": unknown field "title"'),
        ([task("a", prerequisites=[])], Invalid, "unknown field"),
        ([task("a", idempotency_key="k")], Invalid, 'task "a": .*no idempotency key of its own'),
        ([task("a", priority="soon")], Invalid, 'task "a": .*soon'),
        ([task("a", due="someday")], Invalid, "task \"a\": 'someday'"),
        ([task("a", type="freeform", input={"brief": 1})], Invalid, 'task "a": input'),
        ([task("a", type="nonsense")], Invalid, 'task "a": '),
        ([task("a", "ok", status="in_progress")], Conflict, 'task "a": .*blocked'),
        ([task(n) for n in range(5000)], TooLarge, "5,001 tasks; the limit is 5,000"),
        ([task("a", *["ok"] * 20001)], TooLarge, "20,000 dependencies"),
    ]:
        with pytest.raises(error) as refusal:
            ada.plan([task("ok"), *bad], story="Story", idempotency_key="k", dry_run=dry_run)
        assert re.search(words, refusal.value.message)
    for story in ({"content": ""}, {"content": "x", "colour": 1}, ["x"], {"id": "0123abcd", "priority": 1}):
        with pytest.raises(Invalid, match="the story"):
            ada.plan([task("a")], story=story, dry_run=dry_run)
    assert store.snapshot() == before
    assert not ada.plan(DIAMOND, idempotency_key="k")["existed"]


def test_a_key_is_never_mistaken_for_an_id(ada):
    existing = ada.add("existing")["id"]
    short, long = existing[:4], existing[:8]
    ids = ada.plan([task(short), task("a", short), task("b", long)])["ids"]
    assert [ada.show(ids[key])["depends_on"][0]["id"] for key in "ab"] == [ids[short], existing]
    with pytest.raises(Invalid, match="unknown key"):
        ada.plan([task("a", short)])
    with pytest.raises(Conflict, match="both a key and the id"):
        ada.plan([task(long), task("a", long)])
    with pytest.raises(Invalid, match="title is the id"):
        ada.plan([task("a")], story=long)


def test_a_plan_adds_slices_to_a_story_unless_they_would_wait_for_it(ada):
    gate = ada.add("gate")["id"]
    first = ada.plan([task("a")], story={"content": "Story", "project": "p", "depends_on": [gate]})
    story = {"id": first["story"][:4]}
    more = ada.plan([task("b", first["ids"]["a"]), task("c")], story=story)
    added = ada.show(more["ids"]["c"])
    assert (more["story"], added["project"], added["blocked"]) == (first["story"], "p", True)
    later = ada.add("later", depends_on=[first["story"]])["id"]
    with pytest.raises(Conflict, match="cycle") as refusal:
        ada.plan([task("d", later)], story=story)
    assert set(refusal.value.message.partition(": ")[2].split(" -> ")) == {"d", later[:8], first["story"][:8]}
    with pytest.raises(Conflict, match="the story -> a -> the story"):
        ada.plan([task("a")], story={"content": "Story", "depends_on": ["a"]})


def test_a_plan_may_hold_several_stories(ada):
    tasks = [
        task("b1", parent_id="B"),
        task("B", "A", kind="story"),
        task("A", kind="story"),
        task("a1", parent_id="A"),
    ]
    graph = ada.plan(tasks, dry_run=True)["graph"]
    assert {node["id"]: node["stage"] for node in graph["nodes"]} == {"A": 1, "a1": 1, "B": 2, "b1": 2}
    with pytest.raises(Conflict, match="cycle"):
        ada.plan([*tasks, task("a2", "b1", parent_id="A")])


def test_cycles_and_stages_agree_with_graphlib(ada):
    chance, outcomes = random.Random(1), set()
    for _ in range(30):
        edges = {key: chance.sample("abcdefgh".replace(key, ""), chance.choice([0, 0, 1, 2])) for key in "abcdefgh"}
        tasks, sorter = [task(key, *on) for key, on in edges.items()], graphlib.TopologicalSorter(edges)
        try:
            sorter.prepare()
        except graphlib.CycleError:
            with pytest.raises(Conflict) as refusal:
                ada.plan(tasks, dry_run=True)
            cycle = refusal.value.message.partition(": ")[2].split(" -> ")
            assert all(cycle[n + 1] in edges[cycle[n]] for n in range(len(cycle) - 1))
            outcomes.add(cycle[0] == cycle[-1] and "cycle")
            continue
        nodes, stage = ada.plan(tasks, story="Story", dry_run=True)["graph"]["nodes"], 0
        while ready := sorter.get_ready():
            stage += 1
            assert {node["id"] for node in nodes if node["stage"] == stage} == set(ready)
            sorter.done(*ready)
        outcomes.add("stages")
    assert outcomes == {"cycle", "stages"}


def test_a_repeat_with_its_key_adds_nothing_even_days_later(store, ada, bob):
    tasks = [*DIAMOND, task("timed", due="in 2 hours", type="freeform", input={"brief": "x"})]
    first = ada.plan(tasks, story="Story", idempotency_key="k")
    store.move_clock("3 days")
    store.sql("SELECT tasks_internal.remove_expired_keys()")
    before, again = store.snapshot(), ada.plan(tasks, story="Story", idempotency_key="k")
    assert (again["story"], again["ids"], again["existed"]) == (first["story"], first["ids"], True)
    for other in ({"tasks": tasks, "story": "Another"}, {"tasks": DIAMOND, "story": "Story"}):
        with pytest.raises(Conflict, match="idempotency key"):
            ada.plan(**other, idempotency_key="k")
    assert store.snapshot() == before
    assert not bob.plan(tasks, story="Story", idempotency_key="k")["existed"]


def test_two_sendings_at_once_add_one_plan(store, ada):
    results = []

    def send(client):
        results.append(client.plan(DIAMOND, idempotency_key="k"))

    store.race(send, send).result()
    assert (results[0]["ids"], ada.list()["total"]) == (results[1]["ids"], 4)


def test_a_prerequisite_that_completes_meanwhile_leaves_nothing_blocked(store, ada):
    existing = ada.add("existing")["id"]
    store.race(lambda ahead: ahead.done(existing), lambda behind: behind.plan([task("a", existing)])).result()
    assert contents(ada.ready()) == ["a"]


@pytest.mark.parametrize("transport", ["psql", "psycopg"])
def test_a_lost_reply_does_not_double_a_plan_without_a_key(store, relay, ada, transport):
    with Client("ada", dsn=relay.dsn(store.params("ada")), transport=transport) as client:
        lost = relay.drop_reply(b"task_plan")
        planned = client.plan(DIAMOND)
    assert (lost.is_set(), planned["existed"]) == (True, False)
    assert {each["id"] for each in ada.list()["items"]} == set(planned["ids"].values())


def test_after_two_lost_replies_the_error_names_the_key_to_repeat_with(store, relay, ada, monkeypatch):
    with Client("ada", dsn=relay.dsn(store.params("ada"))) as client:
        call = client.call
        monkeypatch.setattr(client, "call", lambda *given: relay.drop_reply(b"task_plan") and call(*given))
        with pytest.raises(Unavailable) as failure:
            client.plan(DIAMOND)
    assert ada.plan(DIAMOND, idempotency_key=failure.value.hint.split()[-1].rstrip("."))["existed"]


def test_a_dry_run_leaves_no_trace(store, telegram):
    ada = store.client("ada")
    ada.start(existing := ada.add("existing")["id"])
    tables = ["outbox", "idempotency_keys", "search_documents"]

    def everything():
        return store.snapshot(), [store.value(f"SELECT count(*) FROM tasks_internal.{name}") for name in tables]

    tasks, before = [task("a", existing), task("b", status="in_progress", due="tomorrow")], everything()
    planned = ada.plan(tasks, story="Story", idempotency_key="k", dry_run=True)
    assert (planned["story"], planned["ids"], planned["graph"]["edges"]) == (None, {}, [{"id": "a", "on": existing}])
    assert everything() == before
    due = ada.show(ada.plan(tasks, story="Story", idempotency_key="k")["ids"]["b"])["due"]
    assert due == str(datetime.now().astimezone().date() + timedelta(1))
    assert all(now > then for now, then in zip(everything()[1], before[1], strict=True))


@pytest.mark.parametrize("follow_ups", [False, True])
def test_a_plan_made_during_a_checked_run_is_held(store, ada, owner, follow_ups):
    ada.add("the run")
    run = Checker(ada, follow_ups=follow_ups)
    planned = store.client("ada", session=SESSION).plan(DIAMOND, story="Story")
    for added in map(ada.show, [planned["story"], *planned["ids"].values()]):
        assert (added["held"], [link["id"] for link in added["links"]]) == (not follow_ups, [run.id])
    if not follow_ups:
        assert (contents(ada.ready()), len(planned["warnings"])) == ([], 1)
        owner.retry(planned["story"])
    assert contents(ada.ready()) == ["table"]


def test_only_an_editor_plans_into_a_story(ada, bob):
    with pytest.raises(Forbidden):
        bob.plan([task("a")], story={"id": ada.add("Story", kind="story", assignee="bob")["id"]})


def test_a_plan_goes_through_mcp_and_http(call, http, ada):
    assert call("task_plan", tasks=DIAMOND, dry_run=True)["stages"] == [["table"], ["mail", "form"], ["ship"]]
    story = call("task_plan", tasks=DIAMOND, story="2027")["story"]
    assert call("task_plan", tasks='[{"key": "a", "content": "a"}]', story=f'{{"id": "{story}"}}')["story"] == story
    assert "ids" in call("task_plan", tasks=[task("b", parent=story, due=None)])
    web, body = http("ada"), {"story": {"id": story}, "tasks": [task("c")], "idempotency_key": "k"}
    answers = [web.post("/v1/plans", json=body | more) for more in ({"dry_run": True}, {}, {})]
    assert [answer.status_code for answer in answers] == [200, 201, 200]
    graph = web.get(f"/v1/tasks/{story}/graph").json()
    assert (graph, graph["total"], graph["story"]["content"]) == (ada.graph(story), 7, "2027")


def test_a_plan_repeated_in_another_repository_says_where_its_tasks_are(ada):
    def send(repo):
        return ada.plan([{"key": "a", "content": "a"}], idempotency_key="once", default_repo=repo)["warnings"][1:]

    assert [send("acme/api"), send("acme/api"), send(None)] == [[], [], []]
    assert send("zenith/api") == ["Its tasks are in acme/api. To add it here too, give it another key."]
