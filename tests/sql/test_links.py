"""Links that never block."""

import pytest

from taskdb import Forbidden, Invalid, NotFound
from taskdb.exchange import export_text, import_tasks
from tests.support.store import contents

TYPES = ["relates", "discovered-from", "duplicates"]


def links(client, task):
    return [(link["type"], link["incoming"], link["content"]) for link in client.show(task)["links"]]


@pytest.fixture
def pair(ada):
    return ada.add("one")["id"], ada.add("two")["id"]


@pytest.mark.parametrize("link_type", TYPES)
def test_a_link_shows_from_both_ends_and_blocks_nothing(store, ada, pair, link_type):
    one, two = pair
    assert [ada.add_dependency(one, two, type=link_type)["changed"] for _ in range(2)] == [True, False]
    assert (links(ada, one), links(ada, two)) == ([(link_type, False, "two")], [(link_type, True, "one")])
    assert (contents(ada.ready()), store.value("SELECT count(*) FROM tasks.task_dependencies")) == (["one", "two"], 0)
    ada.remove_dependency(one, two[:8], type=link_type)
    assert links(ada, two) == []
    assert [event["kind"] for event in ada.show(one)["events"]] == ["created", "link_added", "link_removed"]
    with pytest.raises(NotFound):
        ada.remove_dependency(one, two, type=link_type)


def test_relates_is_the_same_link_from_either_end(ada, pair):
    one, two = pair
    ada.add_dependency(one, two, type="relates")
    assert not ada.add_dependency(two, one, type="relates")["changed"]
    ada.remove_dependency(two, one, type="relates")
    assert links(ada, one) == []


def test_removing_without_a_type_takes_the_dependency_first(cli, ada, pair):
    one, two = pair
    cli("dep", "add", one, two, "--type", "blocks")
    cli("dep", "add", one, two, "--type", "duplicates")
    assert f"duplicated by  {one[:8]}" in cli("show", two).out
    assert not cli("dep", "remove", one, two, "--json").json["blocked"]
    assert links(ada, one) == [("duplicates", False, "two")]
    cli("dep", "remove", one, two)
    assert links(ada, one) == []


def test_a_bad_link_is_refused(ada, pair):
    with pytest.raises(Invalid, match="itself"):
        ada.add_dependency(pair[0], pair[0], type="relates")
    with pytest.raises(Invalid, match="unknown type"):
        ada.add_dependency(*pair, type="likes")


def test_a_link_gives_away_no_hidden_task(store, ada, bob):
    shared, private = ada.add("shared", assignee="bob")["id"], ada.add("private")["id"]
    ada.add_dependency(private, shared, type="duplicates")
    assert links(bob, shared) == store.connect("bob").execute("SELECT * FROM tasks.task_links").fetchall() == []
    ada.add_dependency(shared, private, type="discovered-from")
    assert (links(bob, shared), len(links(ada, shared))) == ([], 2)
    with pytest.raises(NotFound):
        bob.add_dependency(bob.add("mine")["id"], private, type="relates")
    with pytest.raises(Forbidden):
        bob.add_dependency(shared, bob.add("mine")["id"], type="relates")
    with pytest.raises(Forbidden):
        bob.remove_dependency(shared, private, type="discovered-from")


def test_prune_keeps_what_an_open_task_links_to(store, ada, pair):
    one, two = pair
    ada.add_dependency(one, two, type="discovered-from")
    ada.done(two), ada.save_end()
    assert (ada.prune("0")["kept"], links(ada, one)) == (1, [("discovered-from", False, "two")])
    ada.done(one), ada.save_end()
    assert (ada.prune("0")["pruned"], store.value("SELECT count(*) FROM tasks.task_links")) == (2, 0)


@pytest.mark.parametrize("file_format", ["jsonl", "csv"])
def test_links_in_a_circle_survive_export_and_import(ada, bob, pair, tmp_path, file_format):
    one, two = pair
    ada.add_dependency(one, two, type="duplicates")
    ada.add_dependency(two, one, type="discovered-from")
    ada.add_dependency(two, ada.add(type="freeform", input={"brief": "not imported"})["id"], type="relates")
    (path := tmp_path / f"tasks.{file_format}").write_text("".join(export_text(ada, file_format)), newline="")
    repairs = import_tasks(bob, path)["repairs"]
    copy = bob.search("two")["items"][0]["id"]
    assert links(bob, copy) == [("discovered-from", False, "one"), ("duplicates", True, "one")]
    assert sum("Dropped its link" in repair["message"] for repair in repairs) == 1


def test_a_beads_file_brings_its_links_and_acceptance(ada, tmp_path):
    (path := tmp_path / "issues.jsonl").write_text(
        '{"id": "bd-1", "title": "one", "acceptance_criteria": "- [ ] Fast, and small\\n- Tested",'
        ' "dependencies": [{"depends_on_id": "bd-2", "type": "discovered-from"}]}\n{"id": "bd-2", "title": "two"}\n'
    )
    import_tasks(ada, path, "beads")
    (task,) = ada.search("tested")["items"]
    assert task["acceptance"] == ["Fast, and small", "Tested"]
    assert links(ada, task["id"]) == [("discovered-from", False, "two")]
