"""A story's graph, and what graphs, plans and links keep hidden."""

import json

import pytest

from taskdb import Conflict, NotFound
from taskdb.exchange import export_text
from tests.plans.test_plan import DIAMOND, task

LINK_TYPES = ["relates", "discovered-from", "duplicates"]


def test_a_diamond_is_drawn_with_each_task_once(cli, ada):
    keys = ada.add("Get the keys", source="inbox")["id"]
    planned = ada.plan([*DIAMOND, task("docs", keys, content="Write\n\x1b[2Jit")], story="Reset")
    ada.done(planned["ids"]["table"]), ada.start(planned["ids"]["mail"])
    drawn = cli("dep", "tree", planned["story"]).out
    for key, task_id in (planned["ids"] | {"keys": keys}).items():
        drawn = drawn.replace(task_id[:8], key.upper())
    assert [" ".join(line.split()) for line in drawn.splitlines()] == [
        "Story: Reset (in_progress)",
        "5 tasks in 3 stages: 1 completed, 2 blocked, 1 in_progress, 1 ready.",
        "The tasks of a stage can run side by side; the widest has 2.",
        "",
        "STAGE ID STATUS AFTER TASK",
        "outside KEYS ready [untrusted] Get the keys",
        "1 TABLE completed table",
        "DOCS blocked KEYS Write \ufffd[2Jit",
        "2 MAIL in_progress TABLE mail",
        "FORM ready TABLE form",
        "3 SHIP blocked MAIL FORM ship",
    ]


def test_another_tasks_graph_is_its_chain_in_both_directions(ada):
    ids = ada.plan([*DIAMOND, task("unrelated")])["ids"]
    graph = ada.graph(ids["mail"])
    assert [(node["stage"], node["content"]) for node in graph["nodes"]] == [(1, "table"), (2, "mail"), (3, "ship")]
    assert (graph["story"], [node["content"] for node in graph["outside"]], len(graph["edges"])) == (None, ["form"], 3)


def test_a_large_graph_fits_a_screen_and_says_what_it_left_out(cli, ada):
    outside = list(ada.plan([task(n) for n in range(60)])["ids"].values())
    ada.done(outside[0])
    tasks = [task("first", *outside), *(task(n, "first" if n < 30 else n - 30) for n in range(150))]
    story = ada.plan(tasks, story="Large")["story"]
    graph, lines = ada.graph(story), cli("dep", "tree", story).out.splitlines()
    assert (len(graph["outside"]), graph["outside_total"], len(graph["edges"])) == (50, 60, 200)
    assert {node["status"] for node in graph["outside"]} == {"pending"}
    assert (len(lines) < 65, max(map(len, lines)) <= 80) == (True, True)
    assert all(words in "\n".join(lines) for words in ("50 more outside", "20 more in this stage", "40 of 151 tasks"))
    assert cli("dep", "tree", story, "--all").out.count(" blocked ") == 151


def test_a_graph_is_the_same_with_and_without_hidden_tasks(ada, bob):
    shared = {"assignee": "bob"}
    planned = ada.plan([task("a", **shared), task("b", **shared)], story={"content": "Story", **shared})
    story, a, b = planned["story"], *planned["ids"].values()
    # Finished, so that they leave the `blocked` flags as they were.
    ada.done(a)

    def seen():
        return [*map(bob.graph, (story, a, b)), bob.plan([task("mine", a, b)], dry_run=True)]

    before = seen()
    secrets = [task("slice", a, status="completed"), task("outside", status="completed", parent_id="")]
    for hidden in ada.plan(secrets, story={"id": story})["ids"].values():
        ada.add_dependency(b, hidden)
    assert seen() == before
    assert (ada.graph(story)["total"], ada.graph(story)["outside_total"]) == (3, 1)


def test_to_a_plan_a_hidden_task_is_a_missing_one(ada, bob):
    def answers(name):
        for call in (
            lambda: bob.graph(name),
            lambda: bob.plan([task("a", name)]),
            lambda: bob.plan([task("a", parent_id=name)], dry_run=True),
            lambda: bob.plan([task("a")], story={"id": name}),
        ):
            with pytest.raises(NotFound) as refusal:
                call()
            yield str(refusal.value).replace(name, "ID")
        yield bob.plan([task(name), task("a", name)], story=name)["warnings"]

    assert list(answers(ada.add("secret", kind="story")["id"][:8])) == list(answers("0123abcd"))


def test_a_cycle_is_shown_without_its_hidden_tasks(ada, bob):
    story = bob.add("Story", kind="story", assignee="ada")["id"]
    ids = ada.plan([task("secret", story), task("shared", "secret", assignee="bob")])["ids"]
    with pytest.raises(Conflict, match="cycle") as refusal:
        bob.plan([task("a", ids["shared"])], story={"id": story})
    names = refusal.value.message.partition(": ")[2].split(" -> ")
    assert (set(names), len(names)) == ({"a", ids["shared"][:8], story[:8]}, 4)


def test_no_link_tells_of_a_hidden_task(store, ada, bob):
    shared, secret = ada.add("shared", assignee="bob")["id"], ada.add("secret")["id"]
    raw = store.connect("bob")

    def seen():
        rows = [raw.execute(f"SELECT count(*) FROM tasks.{name}").fetchall() for name in ("task_links", "task_events")]
        events = [bob.events(*given)["items"] for given in ([], [shared])]
        return (
            rows,
            events,
            bob.show(shared),
            bob.graph(shared),
            bob.background(shared),
            "".join(export_text(bob, "jsonl")),
        )

    before = seen()
    for link_type in LINK_TYPES:
        ada.add_dependency(shared, secret, type=link_type), ada.add_dependency(secret, shared, type=link_type)
        assert seen() == before
        ada.remove_dependency(shared, secret, type=link_type)
        assert seen() == before
    assert secret in json.dumps(ada.show(shared)["events"])

    bob.add_dependency(bob.add("bob's secret")["id"], shared, type="relates")
    ada.cancel(secret), ada.done(shared), ada.save_end()
    assert ada.prune("0")["kept"] == 0


def test_each_link_type_is_whole_on_every_surface(cli, call, http, ada):
    one, two, web = ada.add("one")["id"], ada.add("two")["id"], http("ada")
    for kind in LINK_TYPES:
        for add, remove in [
            (lambda t: cli("dep", "add", one, two, "--type", t), lambda t: cli("dep", "remove", one, two, "--type", t)),
            (
                lambda t: call("task_depend", task_id=one, on=two, type=t),
                lambda t: call("task_depend", task_id=one, on=two, type=t, remove=True),
            ),
            (
                lambda t: web.post(f"/v1/tasks/{one}/dependencies", json={"on": two, "type": t}),
                lambda t: web.delete(f"/v1/tasks/{one}/dependencies/{two}?type={t}"),
            ),
        ]:
            add(kind)
            assert [link["type"] for link in web.get(f"/v1/tasks/{one}").json()["links"]] == [kind]
            assert two[:8] in json.dumps(call("task_show", task_id=one)["links"])
            assert (two[:8] in cli("show", one).out.partition("link_added")[0], ada.show(one)["blocked"]) == (
                True,
                False,
            )
            remove(kind)
            assert ada.show(one)["links"] == []
