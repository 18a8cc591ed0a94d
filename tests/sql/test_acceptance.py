"""A task's acceptance list. tests/contracts/test_fields.py sends it through each surface."""

import pytest

from taskdb import Forbidden, Invalid, TooLarge
from taskdb.exchange import import_tasks
from taskdb.wording.prompt import task_prompt
from tests.support.orders import post
from tests.support.queue import finish, typed
from tests.support.store import contents

ITEMS = ["Red, green; and blue", "Two\nlines"]


def test_items_stay_whole_and_make_no_order(cli):
    task = cli("add", "task", "--acceptance", ITEMS[0], "--acceptance", ITEMS[1], "--json").json
    assert (task["acceptance"], task["terms"]) == (ITEMS, None)
    assert "│ - Red, green; and blue\n│ - Two\n│   lines" in cli("show", task["id"]).out


def test_an_update_keeps_replaces_or_clears_the_list(cli, ada):
    task = ada.add("task", acceptance=ITEMS)["id"]
    for options, then in (("--priority", "2"), ITEMS), (("--acceptance", "new"), ["new"]), (("--acceptance", ""), []):
        assert cli("update", task, *options, "--json").json["items"][0]["acceptance"] == then


def test_search_follows_the_list(ada):
    task = ada.add("task", acceptance=["Tokens expire", "see src/mail.py"])["id"]
    assert contents(ada.search("expiring token")) == contents(ada.search("mail.p")) == ["task"]
    ada.update(task, acceptance=["Other"])
    assert contents(ada.search("token")) == []


def test_the_agent_gets_the_list_but_a_continuation_does_not(ada):
    task = typed(ada, acceptance=ITEMS)
    assert ada.claim_many()[0]["acceptance"] == ITEMS
    assert "- Red, green; and blue\n- Two\n  lines" in task_prompt(ada.show(task), None)
    ada.release(task)
    finish(ada, task)
    assert ada.continue_task(task)["acceptance"] == []


def test_a_spreadsheets_cell_has_an_item_on_each_line(ada, tmp_path):
    (path := tmp_path / "tasks.csv").write_text(f'Title,Acceptance Criteria\ntask,"1. Red, green\n\n* {"x" * 1001}"\n')
    assert "Cut its acceptance list" in import_tasks(ada, path)["repairs"][0]["message"]
    assert ada.list()["items"][0]["acceptance"] == ["Red, green", "x" * 1000]


def test_the_limits_are_exact(ada):
    assert len(ada.add("task", acceptance=["x" * 1000] * 50)["acceptance"]) == 50
    with pytest.raises(TooLarge, match="51 items"):
        ada.add("task", acceptance=["x"] * 51)
    with pytest.raises(TooLarge, match="item 2 of acceptance"):
        ada.add("task", acceptance=["x", "x" * 1001])
    with pytest.raises(Invalid, match="list of strings"):
        ada.add("task", acceptance=[{"text": "x"}])


def test_an_orders_list_is_frozen(ada):
    with pytest.raises(Forbidden, match="frozen"):
        ada.update(post(ada, acceptance=ITEMS), acceptance=["More"])


def test_the_fleet_gate_reads_the_list(owner):
    with pytest.raises(Invalid, match="fleet"):
        owner.add("task", scope="fleet", acceptance=["It answers at 10.1.2.3"])
