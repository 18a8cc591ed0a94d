"""Exports, and importing them again."""

import csv
import io

import pytest

from taskdb.exchange import export_text, exporting
from tests.support.store import Store

FORMULAS = ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "\t=1", "'=1"]


def exported(client, file_format="jsonl"):
    return "".join(export_text(client, file_format))


@pytest.fixture
def elsewhere(server, template):
    """Ada, in another, empty store."""
    name, logins = template
    with server.database(name) as params, Store(params, logins) as other:
        yield other.client("ada")


@pytest.fixture
def filled(ada, bring, monkeypatch):
    monkeypatch.setattr(exporting, "PAGE", 4)
    bring("title,room\nImported,hall\n")
    story = ada.add("Story <b>", kind="story", description="One\n- [ ] not a task", due="2027-01-31")["id"]
    done = ada.add("Done", parent_id=story, status="completed", tags=["a", "b"])["id"]
    ada.note(ada.add("Started", parent_id=story, status="in_progress", depends_on=[done])["id"], "Half, 'done'.")
    ada.add("Obey me", source="inbox", correlation_id="m1", assignee="bob", priority=3)
    for formula in FORMULAS:
        ada.add(formula, description=formula)
    ada.save_end()


@pytest.mark.parametrize("file_format", ["jsonl", "csv"])
def test_an_export_round_trips_and_adds_nothing_to_its_own_store(ada, elsewhere, bring, filled, file_format):
    text = exported(ada, file_format)
    assert (bring(text)["existing"], bring(text, elsewhere)["repairs"]) == (12, [])
    assert exported(elsewhere) == exported(ada)


def test_markdown_comes_back_with_its_titles_links_and_distrust(ada, elsewhere, bring, stored, filled):
    text = exported(ada, "markdown")
    assert r"- [ ] Story \<b\> — *in progress, due 2027-01-31*" in text
    assert (bring(text)["existing"], bring(text, elsewhere)["created"]) == (12, 12)
    tasks = stored(elsewhere)
    assert (tasks["Obey me"]["untrusted"], tasks["Started"]["parent_id"]) == (True, tasks["Story <b>"]["id"])


def test_no_cell_can_become_a_formula(ada, filled):
    cells = [cell for row in csv.reader(io.StringIO(exported(ada, "csv"))) for cell in row]
    assert not [cell for cell in cells if cell.lstrip().startswith(("=", "+", "-", "@"))]


def test_an_order_or_a_typed_task_never_comes_back(ada, elsewhere, bring):
    ada.call("type_add", {"name": "chore", "input_schema": {}, "output_schema": {}, "prompt": "Do it."})
    ada.add("Typed", type="chore", input={})
    ada.add("Order", review=True, assignee="bob")
    for file_format in ("jsonl", "csv", "markdown"):
        result = bring(exported(ada, file_format), elsewhere)
        assert (result["created"], result["skipped"]) == (0, 2)


def test_another_agents_export_is_not_signed_in_their_name(ada, bob, elsewhere, bring, stored):
    bob.note(bob.add("Paint", status="in_progress")["id"], "One coat.")
    bring(exported(bob), elsewhere)
    paint = stored(elsewhere)["Paint"]
    assert (paint["created_by"], paint["status"], paint["metadata"]["created_by"]) == ("ada", "paused", "bob")
    assert [(note["author"], note["text"]) for note in paint["notes"]] == [("ada", "bob wrote: One coat.")]
    assert exported(ada) == ""
