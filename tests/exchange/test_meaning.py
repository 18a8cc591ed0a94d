"""After an import, what is ready is what the other tool calls ready."""

import json

import pytest

from taskdb.errors import Invalid
from taskdb.exchange import export_text, import_tasks
from taskdb.exchange.intervals import read_every
from tests.support.commands import ROOT

UNTIDY = ROOT.parent / "shared" / "data" / "untidy"
LATER = "2999-01-01T00:00:00Z"


@pytest.fixture
def ready(ada):
    return lambda: sorted(task["content"] for task in ada.ready(all=True)["items"])


def bead(name, *links, **fields):
    """A link is "type:other"."""
    given = [dict(zip(("type", "depends_on_id", "metadata"), link.split(":", 2), strict=False)) for link in links]
    return {"id": name, "title": name, "status": "open", "dependencies": given, **fields}


def test_beads_offers_only_open_work_and_the_rest_says_why(bring, stored, ready, ada):
    aside = [bead(kind, issue_type=kind) for kind in ("gate", "merge-request", "molecule", "message", "agent", "rig")]
    aside += [bead(mark, **{mark: True}) for mark in ("pinned", "ephemeral", "is_template")]
    aside += [bead(f"is {status}", status=status) for status in ("blocked", "deferred", "pinned", "awaiting_qa")]
    result = bring([*aside, bead("work", pinned=False), bead("gated", "blocks:gate"), bead("later", defer_until=LATER)])
    assert ready() == ["work"]
    tasks = stored()
    assert [repair["id"] for repair in result["repairs"]] == [issue["id"] for issue in aside]
    assert tasks["is_template"]["notes"][0]["text"] == "Imported as paused, because it is a template."
    assert (tasks["later"]["status"], tasks["later"]["not_before"]) == ("pending", "2999-01-01T00:00:00+00:00")
    ada.done(tasks["gate"]["id"])
    assert ready() == ["gated", "work"]


def test_a_beads_row_is_an_issue_however_its_type_is_spelled(bring, ready):
    rows = [bead(str(number), _type=kind) for number, kind in enumerate(["issue", "Issue", " issue ", "ISSUE\u00a0"])]
    result = bring([*rows, {"_type": "memory", "value": "Oil the hinge"}])
    assert (ready(), result["skipped"]) == (["0", "1", "2", "3"], 1)


def test_each_kind_of_beads_link_blocks_as_it_does_there(bring, stored, ready, ada):
    any_child = 'waits-for:fan:{"gate": "any-children"}'
    family = [bead("fan"), bead("one", "parent-child:fan"), bead("two", "parent-child:fan", status="closed")]
    free = [
        bead("any", any_child),
        bead("by pin", "blocks:pin"),
        bead("lost", "blocks:gone"),
        bead("kin", "related:one"),
    ]
    waiting = [bead("all", "waits-for:fan"), bead("if", "conditional-blocks:one")]
    bring(
        [*family, bead("pin", status="pinned"), *free, *waiting, bead("hen", "blocks:egg"), bead("egg", "blocks:hen")]
    )
    assert ready() == ["any", "by pin", "kin", "lost", "one"]
    kin = ada.show(stored()["kin"]["id"])
    assert ([link["content"] for link in kin["links"]], kin["metadata"]) == (["one"], {"id": "kin"})
    ada.done(stored()["one"]["id"])
    assert ready() == ["all", "any", "by pin", "if", "kin", "lost"]


def test_a_beads_parent_passes_on_its_blockers_and_its_date_but_not_its_status(bring, ready):
    parents = [bead("a", "blocks:first"), bead("b", defer_until=LATER), bead("c", status="blocked")]
    parents += [bead("d", issue_type="molecule"), bead("e", "blocks:first", status="closed")]
    children = [bead(f"in {name}", f"parent-child:{name}") for name in "abcde"]
    bring([*parents, *children, bead("first"), bead("after e", "blocks:e")])
    assert ready() == ["after e", "first", "in c", "in d", "in e"]


def test_a_parent_whose_children_have_ended_frees_nothing_that_waited(bring, stored, ready, ada):
    parents = [bead("over", issue_type="epic"), bead("awaited", issue_type="epic"), bead("feature")]
    children = [bead(f"in {each['id']}", f"parent-child:{each['id']}", status="closed") for each in parents]
    bring([*parents, *children, bead("next", "blocks:awaited")])
    tasks = stored()
    assert (ready(), tasks["over"]["status"]) == (["feature"], "completed")
    assert ada.show(tasks["awaited"]["id"])["attention"] == "finished"
    ada.add("one more", parent_id=tasks["over"]["id"])
    assert stored()["over"]["status"] == "in_progress"


def test_deeper_levels_are_worked_from_the_bottom_up(bring, stored, ready, ada):
    levels = [bead("top"), bead("mid", "parent-child:top", "blocks:first"), bead("low", "parent-child:mid")]
    put_off = [bead("off", "parent-child:top", defer_until=LATER), bead("under", "parent-child:off")]
    bring([bead("leaf", "parent-child:low"), *levels, *put_off, bead("first")])
    for name in ("first", "leaf", "low", "mid"):
        assert ready() == [name]
        ada.done(stored()[name]["id"])
    assert ready() == []


def test_what_an_agent_needs_is_in_the_description_or_the_acceptance_list(bring, stored, ada, tmp_path):
    bring([bead("oven", description="Heat.", design="A rheostat.", acceptance_criteria="- Warm\n- " + "x" * 1001)])
    bring(json.dumps({"tasks": [{"id": 1, "title": "loaf", "details": "Use rye.", "testStrategy": "Tap it."}]}))
    body = "## Acceptance Criteria\n- [x] #1 Crisp\n  all over\n- [ ] #2 Brown\n## Implementation Plan\nKnead.\n"
    bring(f"---\nid: task-1\ntitle: bun\nreferences: [buns.md]\n---\n{body}")
    oven, loaf, bun = (stored()[name] for name in ("oven", "loaf", "bun"))
    assert oven["description"] == f"Heat.\n\n## Design\n\nA rheostat.\n\n## Acceptance\n\n- Warm\n- {'x' * 1001}"
    assert loaf["description"] == "## Details\n\nUse rye.\n\n## Test strategy\n\nTap it."
    assert bun["description"] == "## Implementation Plan\n\nKnead.\n\n## References\n\n- buns.md"
    assert (oven["acceptance"][0], bun["acceptance"]) == ("Warm", ["Crisp all over", "Brown"])
    assert [ada.search(word)["total"] for word in ("rheostat", "rye", "knead", "crisp")] == [1, 1, 1, 1]


def test_task_master_offers_no_subtask_of_a_task_that_is_put_aside(bring, stored, ready, ada):
    def task(number, status, after=(), *subtasks):
        slices = [{"id": n, "title": f"{number}.{n}", "dependencies": each} for n, each in enumerate(subtasks, 1)]
        return {"id": number, "title": str(number), "status": status, "dependencies": after, "subtasks": slices}

    tasks = [task(n, status, (), []) for n, status in enumerate(["deferred", "cancelled", "done", "review"], 1)]
    tasks += [task(5, "in-progress", [1], [], [1], [11]), task(6, "pending", [7], []), task(7, "pending", [3])]
    tasks += [task(8, "pending", [2]), task(9, "pending", [99]), task(10, "blocked"), task(11, "done")]
    bring(json.dumps({"tasks": tasks}))
    assert ready() == ["5.1", "7"]
    ada.done(stored()["7"]["id"]), ada.done(stored()["5.1"]["id"])
    ada.update(stored()["1"]["id"], status="in_progress")
    assert ready() == ["1.1", "5.2", "6.1"]


@pytest.fixture
def board(tmp_path):
    (tmp_path / "backlog").mkdir()
    (tmp_path / "backlog/config.yml").write_text("statuses:\n  - Ideas\n  - Done\n  - Shipped\nname: a: b\n")
    for folder, name, status, rest in [
        ("tasks", "B-1", "Ideas", ""),
        ("tasks", "B-2", "Shipped", ""),
        ("tasks", "B-3", "Done", ""),
        ("completed", "B-4", "Ideas", ""),
        ("drafts", "DRAFT-1", "Shipped", ""),
        ("archive/tasks", "B-5", "Ideas", ""),
        ("tasks", "B-6", "Ideas", "dependencies: [b-002, B-4]"),
        ("tasks", "B-7", "Ideas", "dependencies: [task-01]"),
        *(("tasks", f"B-{n}", "Ideas", f"dependencies: [{ref}]") for n, ref in enumerate(["B-3", "B-5", "B-99"], 8)),
        ("tasks", "B-11", "Ideas", "dependencies: [task-2]"),
        ("tasks", "B-11.1", "Ideas", "parent_task_id: B-011"),
        ("tasks", "B-12", "Ideas", "dependencies: [task-2]"),
    ]:
        (tmp_path / "backlog" / folder).mkdir(parents=True, exist_ok=True)
        text = f"---\nid: {name}\ntitle: {name}\nstatus: {status}\n{rest}\n---\n"
        (tmp_path / "backlog" / folder / f"{name.lower()} - Title.md").write_text(text)
    return tmp_path


@pytest.mark.parametrize("folder", [".", "backlog/tasks"])
def test_backlog_md_goes_by_folder_last_status_and_number(board, folder, stored, ready, ada):
    import_tasks(ada, board / folder)
    assert ready() == ["B-1", "B-11.1", "B-6"]
    ada.done(stored()["B-1"]["id"]), ada.done(stored()["B-3"]["id"])
    assert ready() == ["B-11.1", "B-6", "B-7", "B-8"]


def test_backlog_md_criteria_with_no_break_spaces_lose_their_boxes_and_numbers(bring, stored):
    criteria = "- [ ] #1 It opens\n- [ ] #2 It shuts\n".replace(" ", "\u00a0")
    bring(f"---\nid: B-1\ntitle: Gate\n---\n\n## Acceptance Criteria\n{criteria}")
    assert stored()["Gate"]["acceptance"] == ["It opens", "It shuts"]


def test_taskwarrior_waits_by_date_and_only_its_last_open_turn_recurs(bring, stored, ready, ada):
    def task(name, status="pending", **fields):
        return {"uuid": name, "description": name, "status": status, **fields}

    def turn(day, status):
        return task(f"turn {day}", status, parent="weekly", recur="weekly", due=f"202001{day}T090000Z")

    tasks = [
        task("weekly", "recurring", recur="weekly"),
        turn(24, "pending"),
        turn(17, "pending"),
        turn(10, "completed"),
    ]
    tasks += [task("odd", "recurring", recur="weekdays"), task("odd turn", parent="odd", recur="weekdays")]
    tasks += [task("hidden", "waiting", wait=LATER), task("planned", scheduled=LATER, wait="20200101T000000Z")]
    tasks += [task("back", "waiting", wait="20200101T000000Z"), task("lapsed", until="20200101T000000Z")]
    assert bring(tasks, file_format="taskwarrior")["skipped"] == 1
    assert ready() == ["back", "odd turn", "turn 17", "turn 24"]
    assert [name for name, task in stored().items() if task["every"]] == ["turn 24"]
    assert ada.done(stored()["turn 24"]["id"])["next_turn"]


def test_the_store_reads_every_interval_that_an_import_maps(ada):
    words = {"Every other week": "2 weeks", "P3M": "3 months", "PT90M": "90 minutes", "2q": "6 months", "1d": "1 day"}
    for given, meant in words.items():
        assert ada.add("x", every=f"{read_every(given)} in UTC")["every"] == meant
    assert [read_every(given) for given in ("every friday", "weekdays", "0d", "101y", "5m", "")] == [None] * 6


def test_each_repository_has_its_own_tasks_of_one_title(bring, ada):
    text = "- [ ] Release\n  - [ ] Test\n"
    places = ["acme/api", "zenith/api", "shop", "acme/api", "zenith/api", "API"]
    assert [bring(text, default_repo=place)["created"] for place in places] == [2, 2, 2, 0, 0, 0]
    bring(text + "  - [ ] Tag\n", default_repo="zenith/api")
    assert [task["content"] for task in ada.ready(repo="zenith/api")["items"]] == ["Test", "Tag"]
    assert ada.ready(repo="acme/api")["total"] == 1


def test_a_file_that_came_in_with_no_repository_or_has_uuids_is_not_added_again(bring, stored):
    bring([bead("story"), bead("old", "parent-child:story")])
    again = [bead("story"), bead("old", "parent-child:story"), bead("new", "parent-child:story", "related:old")]
    assert bring(again, default_repo="acme/api")["created"] == 1
    new = stored()["new"]
    assert (new["parent_id"], new["links"][0]["id"]) == (stored()["story"]["id"], stored()["old"]["id"])
    unique = [{"uuid": "a", "description": "Paint", "status": "pending"}]
    assert [bring(unique, file_format="taskwarrior", default_repo=place)["created"] for place in "ab"] == [1, 0]


def test_the_option_names_the_repository_and_an_export_keeps_its_own(bring, stored, ada, bob):
    bring("- [ ] here\n", default_repo="api")
    bring("- [ ] named\n", default_repo="api", repo="shop")
    bring("- [ ] nowhere\n", default_repo="api", repo="")
    with pytest.raises(Invalid, match='line 1: repo "a b"'):
        bring("- [ ] misspelt\n", repo="a b")
    bring("".join(export_text(ada)), bob, default_repo="blog")
    for client in (ada, bob):
        repos = {name: task["repo"] for name, task in stored(client).items()}
        assert repos == {"here": "api", "named": "shop", "nowhere": None}


@pytest.mark.skipif(not UNTIDY.is_dir(), reason="the untidy files are absent")
@pytest.mark.parametrize(
    ("name", "titles", "words"),
    [
        ("beads-issues.jsonl", ["Add loan renewals", "Fix the overdue total"], ["tally", "politely", "kiosk"]),
        ("backlog", ["Add a basket", "Model the seed packets"], ["germination", "spreadsheet"]),
        ("taskmaster-tasks.json", ["Merge equal ingredients", "Scale a recipe"], ["teaspoon", "flapjack"]),
    ],
)
def test_an_untidy_file_is_ready_and_readable_as_in_its_tool(ada, ready, name, titles, words):
    import_tasks(ada, UNTIDY / name)
    assert ready() == titles
    assert [ada.search(word)["total"] for word in words] == [1] * len(words)
