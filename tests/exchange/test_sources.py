"""What is ready after an import from an issue tracker, an agent's plan or a to-do app, and in which order."""

import json
from datetime import UTC, date, datetime, timedelta

import pytest

from taskdb.errors import Invalid
from taskdb.exchange import import_tasks
from taskdb.exchange.formats import READERS


@pytest.fixture
def ready(ada):
    return lambda: [task["content"] for task in ada.ready(limit=200)["items"]]


@pytest.fixture
def waits(stored):
    """What each task waits for, by the first words of the titles."""

    def find():
        tasks = stored().values()
        names = {task["id"]: task["content"].split()[0] for task in tasks}
        return {names[t["id"]]: sorted(names[other] for other in t["depends_on"]) for t in tasks if t["depends_on"]}

    return find


def said(result):
    return "\n".join(f"{repair['where']}: {repair['message']}" for repair in result["repairs"])


def statuses(stored):
    return {title: task["status"] for title, task in stored().items()}


def issue(number, title, state="OPEN", **more):
    url = f"https://forge.example/ada/kiln/issues/{number}"
    return {"number": number, "title": title, "state": state, "url": url, **more}


def test_github_issues_end_by_their_reason_and_are_known_by_their_address(bring, stored, ready):
    issues = [
        issue(9, "Glaze", stateReason="REOPENED", id="I_9", body="Blue", labels=[{"name": "bug", "color": "f00"}]),
        issue(8, "Glaze again", "CLOSED", stateReason="DUPLICATE"),
        issue(7, "Gild", "CLOSED", stateReason="NOT_PLANNED"),
        issue(6, "Throw", "CLOSED", comments=[{"author": {"login": "bob"}, "body": "Wet"}]),
        issue(5, "A patch", url="https://forge.example/ada/kiln/pull/5"),
    ]
    result = bring(json.dumps(issues))
    assert (result["format"], result["skipped"], ready()) == ("github", 1, ["Glaze"])
    tasks = stored()
    assert [tasks[title]["status"] for title in ("Glaze again", "Gild", "Throw")] == ["cancelled"] * 2 + ["completed"]
    assert (tasks["Glaze"]["tags"], tasks["Glaze"]["description"]) == (["bug"], "Blue")
    assert tasks["Throw"]["notes"][0]["text"] == "bob wrote: Wet"
    assert bring(json.dumps([issue(9, "Renamed")]), project="other")["created"] == 0


def test_github_issues_are_untrusted_unless_the_importer_vouches_for_them(bring, stored):
    assert "--include-untrusted" in said(bring([issue(1, "A stranger's")]))
    assert said(bring([issue(2, "My own")], trust=True)) == ""
    assert {title: task["untrusted"] for title, task in stored().items()} == {"A stranger's": True, "My own": False}


def test_github_links_count_from_either_end_and_an_open_blocker_elsewhere_holds(bring, stored, ready):
    bring(
        [
            issue(1, "Fire"),
            issue(2, "Dry", blocking={"nodes": [issue(1, "Fire")]}),
            issue(3, "Sell", blockedBy={"nodes": [issue(90, "Elsewhere")], "totalCount": 1}),
            issue(4, "Wedge", blockedBy=[issue(91, "Long done", "CLOSED")]),
            issue(5, "Stock", subIssues={"nodes": [issue(4, "Wedge")]}),
        ]
    )
    assert ready() == ["Dry", "Wedge"]
    assert (stored()["Sell"]["status"], stored()["Wedge"]["parent_id"]) == ("paused", stored()["Stock"]["id"])


def test_a_claude_code_folder_is_read_in_the_order_of_its_numbers(ada, stored, ready, tmp_path):
    folder = tmp_path / "lists" / "one"
    folder.mkdir(parents=True)
    (folder / ".highwatermark").write_text("12")
    for number, subject, status, blockers in [
        (1, "Dig", "completed", []),
        (2, "Sow", "pending", ["1", "3"]),
        (10, "Fence", "pending", []),
        (12, "Reap", "pending", ["2"]),
    ]:
        task = {"id": str(number), "subject": subject, "description": "Soon", "status": status, "blockedBy": blockers}
        (folder / f"{number}.json").write_text(json.dumps(task, indent=2))
    with pytest.raises(Invalid, match=r"task lists of Claude Code.*lists/one"):
        import_tasks(ada, folder.parent)
    assert "whole folder" in said(import_tasks(ada, folder / "12.json", dry_run=True))
    assert (import_tasks(ada, folder)["format"], ready()) == ("claude", ["Sow", "Fence"])
    assert import_tasks(ada, folder)["existing"] == 4


def test_ralph_goes_by_rank_and_each_branch_has_its_own_stories(bring, stored, ready):
    stories = [
        {
            "id": f"US-{rank}",
            "title": f"Step {rank}",
            "priority": rank,
            "passes": rank == 1,
            "acceptanceCriteria": ["Hot"],
        }
        for rank in (12, 1, 3, 2)
    ]
    plan = {"project": "Kiln", "branchName": "ralph/fire", "description": "Firing", "userStories": stories}
    assert (bring(json.dumps(plan))["format"], ready()) == ("ralph", ["Step 2", "Step 3", "Step 12"])
    assert (stored()["Step 2"]["acceptance"], stored()["Step 1"]["status"]) == (["Hot"], "completed")
    assert "Kiln: Firing" in stored()["Step 2"]["description"]
    assert bring(json.dumps(plan, indent=1))["created"] == 0
    assert bring(json.dumps(plan | {"branchName": "ralph/cool"}))["created"] == 4


SPEC = """# Tasks: Kiln
## Phase 1: Setup
- [ ] T001 Start
- [x] T002 Done early
- [ ] **T003** [P] Lint
- [ ] T004 [P] Format
## Phase 2: User Story 1 - Fire
**Goal**: Pots get hard
### Tests
- [ ] T005 [P] [US1] Test heat
### Code
- [ ] T006 [P] [US1] Heat
  - [ ] Reaches cone six
- [ ] T007 [P] [US1] Cool (depends on T003-T006)
## Phase 3: Glasur
- [ ] T008 [US2] Glaze
## Phase 4: Polish
- [ ] T009 [P] Document
## Notes
- [P] tasks touch other files
"""


def test_spec_kit_runs_in_order_but_parallel_neighbours_and_stories_together(bring, stored, ready, waits):
    result = bring(SPEC)
    assert (result["format"], result["skipped"], ready()) == ("speckit", 1, ["T001 Start"])
    assert waits() == {
        "T003": ["T001"],
        "T004": ["T001"],
        "T005": ["T003", "T004"],
        "T006": ["T005"],
        "T007": ["T003", "T004", "T005", "T006"],
        "T008": ["T003", "T004"],
        "T009": ["T006", "T007", "T008"],
    }
    heat = stored()["T006 Heat"]
    assert (heat["tags"], heat["acceptance"]) == (["US1"], ["Reaches cone six"])
    assert "Pots get hard" in heat["description"]


def test_two_wide_steps_need_only_as_many_dependencies_as_tasks(bring, waits):
    bring("".join(f"## Phase {n // 60}\n" * (n % 60 == 0) + f"- [ ] T{n:03} [P] Pot\n" for n in range(120)))
    assert (len(waits()), sum(map(len, waits().values()))) == (60, 119)


PLAN = """# Implementation Plan: Kiln
- [-] 1. Build
- [x] 1.1 Lay bricks
- [-] 1.2 Fit the door
  - _Requirements: 2.1_
  - [ ]* 1.3 Test the door
- [~] 2. Fire
- [ ] 3. Checkpoint
"""


def test_kiro_nests_by_number_and_an_optional_task_keeps_nothing_waiting(ada, bring, stored, ready):
    assert (bring(PLAN)["format"], ready()) == ("kiro", ["2. Fire", "3. Checkpoint"])
    tasks = stored()
    door, optional = tasks["1.2 Fit the door"], tasks["1.3 Test the door"]
    assert (door["status"], door["parent_id"]) == ("in_progress", tasks["1. Build"]["id"])
    assert ("_Requirements: 2.1_" in door["description"], optional["tags"]) == (True, ["optional"])
    ada.update(door["id"], status="completed")
    assert stored()["1. Build"]["status"] == "completed"


def test_kiro_waves_become_dependencies(bring, waits):
    waves = {"waves": [{"id": 0, "tasks": ["1.1", "1.2", "1.3"]}, {"id": 1, "tasks": ["2"]}, {"tasks": ["3", "9"]}]}
    bring(f"{PLAN}\n## Task Dependency Graph\n```json\n{json.dumps(waves, indent=1)}\n```\n")
    assert waits() == {"2.": ["1.2"], "3.": ["2."]}


@pytest.mark.parametrize("text", [SPEC, PLAN])
def test_two_features_may_have_tasks_in_the_same_words(bring, text):
    count = bring(text)["created"]
    assert (bring(text)["created"], bring(text.replace("Kiln", "Wheel"))["created"]) == (0, count)


@pytest.mark.parametrize(
    ("text", "read_as"),
    [
        (SPEC, "markdown"),
        (PLAN, "markdown"),
        ("ID,Title,Status,Completed,Canceled,Project,UUID\nK-1,Fire,Todo,,,Kiln,u1\n", "csv"),
        ("TYPE,CONTENT,PRIORITY,INDENT\ntask,Mugs @shed,1,1\ntask,Trim,4,2\ntask,Trim,4,1\n", "csv"),
    ],
)
def test_a_file_that_was_imported_as_a_plain_list_adds_nothing(bring, text, read_as):
    bring(text, file_format=read_as)
    again = bring(text)
    assert (again["format"] != read_as, again["created"], again["existing"] > 0) == (True, 0, True)


def test_a_numbered_checklist_is_not_kiro(bring, stored):
    assert (bring("- [-] 1. Gild\n- [ ] 2. Fire\n")["format"], stored()["1. Gild"]["status"]) == (
        "markdown",
        "cancelled",
    )


def test_a_todo_file_has_plain_bullets_struck_items_and_remarks(bring, stored, ready):
    result = bring(
        "# TODO\n- [ ] ~~Gild~~ too dear\n  - [ ] Buy gold\n- Fire\n  - slowly\n- Shed\n  - [ ] Sweep\n  - Paint\n"
        "- ~~Move~~\n* * *\n## Done\n- Throw\n## Notes\n- Clay is heavy\n"
    )
    assert (ready(), stored()["Fire"]["description"]) == (["Fire", "Sweep", "Paint"], "- slowly")
    ended = {title: status for title, status in statuses(stored).items() if status != "pending"}
    assert ended == dict.fromkeys(["~~Gild~~ too dear", "Buy gold", "~~Move~~"], "cancelled") | {"Throw": "completed"}
    assert "line 14: Skipped, because 'Clay is heavy'" in said(result)


def test_plain_bullets_of_another_document_are_tasks_only_on_request(bring, ready):
    assert bring("# Design\n## Aims\n- Be quick\n## Steps\n- [ ] Measure\n")["skipped"] == 1
    with pytest.raises(Invalid, match="--from"):
        bring("# Shed\n- Sweep\n")
    bring("# Shed\n- Sweep\n", file_format="markdown")
    assert ready() == ["Measure", "Sweep"]


TODOIST = "TYPE,CONTENT,DESCRIPTION,PRIORITY,INDENT,AUTHOR,DATE,TIMEZONE,DEADLINE\n"


def test_todoist_nests_by_indent_and_its_first_priority_is_the_highest(bring, stored, ready):
    result = bring(
        f"{TODOIST}meta,view_style=board,,,,,,,\nsection,Shed,,,,,,,\ntask,Mugs,,4,1,,,,\ntask,Trim,,4,2,,,,\n"
        "task,Bowls,,4,1,,,,\ntask,Trim,,3,2,,,,\ntask,* Mind the cat,,4,1,,,,\n"
        "task,Order clay @phone,,1,1,,2031-03-01 09:00,Asia/Tokyo,\nnote,Red,,,,bob (7),,,\n"
    )
    assert (result["format"], result["skipped"], ready()) == ("todoist", 1, ["Order clay", "Trim", "Trim"])
    clay = stored()["Order clay"]
    assert (clay["priority"], clay["tags"], clay["due"]) == (3, ["phone"], "2031-03-01T00:00:00+00:00")
    assert (clay["notes"][0]["text"], clay["metadata"]["section"]) == ("bob wrote: Red", "Shed")
    assert [stored()[title]["kind"] for title in ("Mugs", "Bowls")] == ["story", "story"]


def test_todoist_recurrence_is_the_stores_own_where_it_can_be(bring, stored, ready):
    dates = ["every friday", "every! 3 days", "every 15th", "every day at 9am starting 2099-01-05", "every mon, fri"]
    result = bring(TODOIST + "".join(f'task,{n},,4,1,,"{text}",UTC,\n' for n, text in enumerate(dates)))
    tasks = list(stored().values())
    assert [task["every"] for task in tasks] == ["1 week", "3 days", "1 month", "1 day", None]
    friday = date.fromisoformat(tasks[0]["due"])
    assert friday.weekday() == 4
    assert timedelta(0) <= friday - datetime.now(UTC).date() < timedelta(7)
    assert (tasks[2]["due"][-2:], tasks[3]["due"]) == ("15", "2099-01-05T09:00:00+00:00")
    assert (sorted(ready()), "'every mon, fri'" in said(result)) == (["0", "1", "2", "4"], True)


LINEAR = "ID,Title,Status,Priority,Started,Completed,Canceled,Archived,Blocked by,Related to,UUID\n"


def test_linear_goes_by_its_times_whatever_a_team_calls_a_status(bring, stored, ready):
    day = "2026-02-01T09:00:00.000Z"
    text = (
        f"{LINEAR}K-1,Sweep,Up next,Low,,,,,,K-2,u1\nK-2,Wedge,Todo,Medium,{day},,,,K-5,,u2\n"
        f"K-3,Throw,On the wheel,,{day},,,,,,u3\nK-4,Dig,Live,,,{day},,{day},,,u4\nK-5,Gild,Nope,,,,{day},,,,u5\n"
        f"K-6,Move,Backlog,,,,,{day},,,u6\nK-7,Crack,Triage,,,,,,,,u7\nK-8,Fire,Todo,Urgent,,,,,K-3,,u8\n"
    )
    assert (bring(text)["format"], ready()) == ("linear", ["Wedge", "Sweep"])
    found = [statuses(stored)[title] for title in ("Throw", "Dig", "Gild", "Move", "Crack")]
    assert found == ["in_progress", "completed", "cancelled", "cancelled", "paused"]
    assert stored()["Sweep"]["links"] == [{"type": "relates", "id": stored()["Wedge"]["id"]}]
    assert bring(text.replace("Sweep", "Mop"))["created"] == 0


@pytest.mark.parametrize("more", ["", ",Status,Completed,Canceled"])
def test_a_row_may_be_named_by_its_second_id_column(bring, stored, more):
    bring(f"UUID,Title,ID,Parent issue{more}\nu1,Fire,K-1,\nu2,Load,K-2,K-1\n")
    assert stored()["Load"]["parent_id"] == stored()["Fire"]["id"]


@pytest.mark.parametrize("cell", ["1.0", "1E+00", "1.000000e+00", "p1", "\uff11"])
def test_todoists_first_priority_is_urgent_however_it_is_written(bring, stored, cell):
    bring(f"{TODOIST}Task.,Fire,,{cell},1,,,,\n")
    assert stored()["Fire"]["priority"] == 3


def test_a_started_linear_issue_has_ended_only_if_a_time_says_so(bring, stored):
    rows = ["A-1,Fixed,Resolved,2026-01-05,,", "A-2,Sent back,Rejected,2026-01-05,,", "A-3,Typed,Done,,,"]
    bring("\n".join(["ID,Title,Status,Started,Completed,Canceled", *rows]))
    assert statuses(stored) == {"Fixed": "in_progress", "Sent back": "in_progress", "Typed": "completed"}


def test_trello_goes_by_list_and_position(bring, stored, ready):
    names = ["To Do", "Doing", "Done 🎉", "On hold", "Old"]
    lists = [{"id": name, "name": name, "pos": pos, "closed": name == "Old"} for pos, name in enumerate(names)]
    cards = [{"id": name, "name": f"In {name}", "idList": name, "pos": 9} for name in names]
    cards += [
        {"id": "top", "name": "Top", "idList": "To Do", "pos": 1.5, "labels": [{"name": "", "color": "red"}]},
        {"id": "a", "name": "Archived", "idList": "To Do", "closed": True},
        {"id": "b", "name": "Ticked", "idList": "To Do", "dueComplete": True},
        {"id": "c", "name": "Blank", "idList": "To Do", "isTemplate": True},
    ]
    items = [{"name": "Dry", "state": "incomplete"}, {"name": "Trim", "state": "complete"}]
    comment = {"type": "commentCard", "data": {"text": "Soon", "card": {"id": "top"}}}
    board = {
        "actions": [comment],
        "cards": cards,
        "lists": lists,
        "checklists": [{"idCard": "top", "checkItems": items}],
    }
    result = bring(json.dumps(board))
    assert (result["format"], result["skipped"], ready()) == ("trello", 1, ["Top", "In To Do"])
    found = [statuses(stored)[title] for title in (*(f"In {name}" for name in names[1:]), "Archived", "Ticked")]
    assert found == ["in_progress", "completed", "paused", "cancelled", "cancelled", "completed"]
    top = stored()["Top"]
    assert (top["acceptance"], top["tags"], top["notes"][0]["text"]) == (["Dry"], ["red"], "Soon")
    assert "Trim" in top["description"]


def test_a_trello_list_that_only_mentions_done_has_not_finished_its_cards(bring, stored):
    meant = {
        "pending": ["Things to get done", "Not finished", "Not yet released", "Not blocked", "To be deployed"],
        "in_progress": ["Almost done", "Half-finished", "Being deployed"],
        "paused": ["Definition of Done"],
        "completed": ["Done this week"],
    }
    expected = {name: status for status, names in meant.items() for name in names}
    lists = [{"id": name, "name": name} for name in expected]
    bring(json.dumps({"lists": lists, "cards": [column | {"idList": column["id"]} for column in lists]}))
    assert statuses(stored) == expected


def test_a_struck_out_spec_kit_task_has_no_tildes_in_its_title(bring, stored):
    bring("- [ ] ~~T001 [P] Glaze~~\n- [ ] ~~T002~~ Fire\n- [ ] T003 Pack\n")
    assert statuses(stored) == {"T001 Glaze": "cancelled", "T002 Fire": "cancelled", "T003 Pack": "pending"}


def test_todo_txt_has_priorities_thresholds_recurrence_and_dependencies(ada, bring, stored, ready):
    text = (
        "xerox the price list\n(D) Sweep @shed\n(C) Ask @bob about 1+1 +Kiln due:2031-01-31\n(A) Fire id:1\n"
        "(B) 2026-01-02 Dry p:1\nOrder clay t:2099-01-01\nx 2026-01-09 2026-01-02 Water rec:+2w\nWater rec:+2w\n"
        "+Kiln @shed h:1\n"
    )
    result = bring(text)
    assert (result["format"], result["skipped"]) == ("todotxt", 1)
    assert ready() == ["Dry", "Ask @bob about 1+1", "Sweep", "xerox the price list", "Water"]
    ask = stored()["Ask @bob about 1+1"]
    assert (ask["project"], ask["tags"], ask["due"]) == ("Kiln", ["bob"], "2031-01-31")
    assert ada.ready()["items"][-1]["every"].startswith("2 weeks")
    assert bring(text.replace("(D) Sweep", "x 2026-02-01 Sweep"))["created"] == 0


def test_plain_lines_are_todo_txt_by_the_files_name(ada, ready, tmp_path):
    (tmp_path / "todo.txt").write_text("Sweep\nFire\n")
    assert (import_tasks(ada, tmp_path / "todo.txt")["format"], ready()) == ("todotxt", ["Sweep", "Fire"])


@pytest.mark.parametrize(
    "text",
    [
        '{"name": "kiln", "version": "1.0.0", "description": "A package"}',
        '[{"description": "Only this"}]',
        '[{"role": "user", "content": "Hello"}]',
        '[{"id": 1, "title": "A film", "year": 1999}]',
        '{"version": "2.0.0", "tasks": [{"label": "build", "command": "make"}]}',
        "Dear Bob,\n\nSummary\nThe kiln is hot, so ask @ada first.\nIt stays hot.\n",
        "2026-01-02 server started\n2026-01-03 server stopped\n",
    ],
)
def test_what_only_resembles_a_format_is_refused_by_name_with_the_formats(bring, text):
    with pytest.raises(Invalid, match=f"input .*recognised.*{', '.join(READERS)}"):
        bring(text)


def test_the_command_offers_every_format(cli):
    assert ", ".join(READERS) in " ".join(cli("import", "--help").out.split())


@pytest.mark.parametrize("name", ["ralph", "trello", "github", "speckit", "kiro", "todoist", "linear"])
def test_a_file_of_another_format_than_the_named_one_is_refused(bring, name):
    with pytest.raises(Invalid, match="input"):
        bring("title,due\nSweep,\n" if name in ("todoist", "linear") else '{"description": "a"}', file_format=name)
