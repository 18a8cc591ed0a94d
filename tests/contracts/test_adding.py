"""A recurring task, and a title as the brief, through each surface."""

import pytest


def test_every_is_set_and_shown_on_every_surface(call, http, cli, ada):
    every = "2 weeks in Europe/Berlin"
    first = cli("add", "task", "--every", every, "--not-before", "2097-01-07", "--json").json["id"]
    assert http("ada").post("/v1/tasks", json={"content": "task", "every": every}).json()["every"] == every
    by_mcp = call("task_add", content="task", every=every)
    assert call("task_update", task_id=by_mcp["id"], status="completed")["next_turn"]["not_before"]

    said = cli("done", first).out
    second = ada.show(first)["next_turn"]["id"]
    assert f"Next turn: {second[:8]}, ready 2097-01-21" in said
    assert "[every 2 weeks]" in cli("list").out
    shown = cli("show", second).out
    assert every in shown
    assert f"{first[:8]}  completed" in shown
    assert call("task_show", task_id=second)["every"] == every
    browser = http()
    browser.post("/login", data={"token": http("ada").token})
    page = browser.get(f"/tasks/{second}").text
    assert every in page
    assert f'href="/tasks/{first}"' in page
    assert "has ended" in cli("cancel", second).out


@pytest.mark.parametrize("task_type", ["fulfill_brief", "freeform"])
def test_a_title_is_the_brief_on_every_surface(cli, http, ada, task_type):
    given = {"content": "Add a flag", "type": task_type}
    for task in (
        cli("add", "Add a flag", "--type", task_type, "-d", "In detail", "--json").json,
        http("ada").post("/v1/tasks", json=given).json(),
        ada.call("task_upsert", given),
    ):
        assert (task["content"], task["input"]) == ("Add a flag", {"brief": "Add a flag"})
    assert ada.add("Title", type=task_type, input={"brief": "Mine"})["input"] == {"brief": "Mine"}
    assert ada.add("Title", type=task_type, input={"context": []})["input"] == {"brief": "Title", "context": []}
