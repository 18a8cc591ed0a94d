"""What each format's fields become."""

import json

import pytest

from taskdb.errors import Invalid, TooLarge
from taskdb.exchange import import_tasks
from tests.support.commands import ROOT, program

REAL = ROOT.parent / "shared" / "data" / "imports"


@pytest.mark.skipif(not REAL.is_dir(), reason="the real exports are absent")
@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("beads-0.62.0-issues.jsonl", 16),
        ("taskwarrior-2.6.2-export.json", 14),
        ("taskmaster-0.43.1-tasks.json", 15),
        ("backlog-1.52.0-tasks", 15),
    ],
)
def test_a_real_export_arrives_whole_and_only_once(ada, stored, name, count):
    first = import_tasks(ada, REAL / name)
    assert (first["format"], first["created"]) == (name.partition("-")[0], count)
    assert len(first["repairs"]) == first["skipped"] == name.startswith("beads")
    tasks = stored()
    assert tasks["Issue reset token"]["status"] == "in_progress"
    assert tasks["Issue reset token"]["depends_on"] == [tasks["Token table migration"]["id"]]
    assert ada.show(tasks["Send reset email"]["id"])["blocked"]
    ada.save_end()
    assert import_tasks(ada, REAL / name)["existing"] == count


def test_taskwarrior_keeps_annotations_and_unknown_attributes(bring, stored):
    task = {"uuid": "a", "description": "Paint", "status": "pending", "start": "20260102T030405Z", "priority": "H"}
    task |= {"annotations": [{"entry": "20260103T000000Z", "description": "one coat"}], "room": "hall"}
    bring(json.dumps([task], indent=2))
    paint = stored()["Paint"]
    assert (paint["status"], paint["priority"], paint["started_at"]) == ("in_progress", 2, "2026-01-02T03:04:05+00:00")
    assert paint["notes"] == [{"author": "ada", "text": "one coat", "created_at": "2026-01-03T00:00:00+00:00"}]
    assert paint["metadata"] == {"room": "hall", "uuid": "a"}


def test_task_master_ids_count_within_their_task_and_project(bring, stored):
    subtasks = [{"id": 1, "title": "Sand"}, {"id": 2, "title": "Prime", "dependencies": [1]}]
    bring(json.dumps({"tasks": [{"id": 1, "title": "Paint", "subtasks": subtasks}]}))
    assert bring(json.dumps({"master": {"tasks": [{"id": 1, "title": "Another project"}]}}))["created"] == 1
    assert stored()["Prime"]["depends_on"] == [stored()["Sand"]["id"]]


def test_a_backlog_project_is_read_with_its_completed_tasks(ada, stored, tmp_path):
    for folder, text in {
        "completed": "---\nid: task-1\ntitle: Sand\nstatus: Done\nassignee: @bob\n---\n",
        "tasks": "---\nid: task-2\ntitle: Paint\ndependencies: [TASK-1]\n---\n## Description\nTwice\n## Notes\nWet\n",
    }.items():
        (tmp_path / "backlog" / folder).mkdir(parents=True)
        (tmp_path / "backlog" / folder / "task.md").write_text(text)
    import_tasks(ada, tmp_path)
    paint, sand = stored()["Paint"], stored()["Sand"]
    assert (paint["description"], paint["notes"][0]["text"], paint["depends_on"]) == ("Twice", "Wet", [sand["id"]])
    assert sand["metadata"]["assignee"] == "@bob"


def test_a_checklist_nests_by_indent_and_survives_editing(bring, stored):
    text = "# Home\n- [ ] Paint #diy\n  Twice\n  * [X] Sand\n\t1. [ ] Buy paper\n```\n- [ ] Sample\n```\n"
    assert bring(text)["created"] == 3
    tasks = stored()
    assert (tasks["Paint #diy"]["tags"], tasks["Paint #diy"]["description"]) == (["diy"], "Twice")
    assert tasks["Buy paper"]["parent_id"] == tasks["Sand"]["parent_id"] == tasks["Paint #diy"]["id"]
    assert bring(text.replace("# Home\n", "# Home\n- [ ] Sweep\n"))["created"] == 1


def test_a_quoted_checklist_counts_but_not_quoted_code(bring, stored):
    bring(
        "> [!todo]\n> - [ ] Paint\n>   - [x] Sand\n> ```\n> - [ ] Sample\n\n> > - [ ] Sweep\n```\n> ```\n- [ ] Code\n"
    )
    tasks = stored()
    assert sorted(tasks) == ["Paint", "Sand", "Sweep"]
    assert (tasks["Sand"]["status"], tasks["Sand"]["parent_id"]) == ("completed", tasks["Paint"]["id"])


def test_a_wrapped_line_stays_with_its_item_but_a_label_or_paragraph_does_not(bring, stored):
    bring("- [ ] Paint the\nhall, twice\n- [ ] Sand\nLater:\n  - [ ] Sweep\n\nThat is all.\n")
    found = {title: (task["description"], task["parent_id"]) for title, task in stored().items()}
    assert found == {"Paint the": ("hall, twice", None), "Sand": (None, None), "Sweep": (None, None)}


def test_a_csv_dependency_may_be_a_title_with_a_comma(bring, stored):
    result = bring('title,depends on\nPaint,"sand, then prime, Tape; Gone"\n"Sand, then prime",\nSand,\nTape,\n')
    tasks = stored()
    assert set(tasks["Paint"]["depends_on"]) == {tasks["Sand, then prime"]["id"], tasks["Tape"]["id"]}
    assert (len(result["repairs"]), tasks["Paint"]["metadata"]) == (1, {"dropped_dependencies": ["Gone"]})


def test_csv_as_a_spreadsheet_saves_it(ada, stored, tmp_path):
    text = 'My list;;\r\n\r\nTITLE;Due Date;Room\r\n;;\r\n"Café; paint";31.01.2027;hall\r\n'
    (tmp_path / "list.csv").write_bytes(text.encode("cp1252"))
    with pytest.raises(Invalid, match=r"line 5.*--encoding"):
        import_tasks(ada, tmp_path / "list.csv")
    import_tasks(ada, tmp_path / "list.csv", encoding="cp1252")
    assert (stored()["Café; paint"]["due"], stored()["Café; paint"]["metadata"]) == ("2027-01-31", {"Room": "hall"})


def test_a_resaved_table_is_the_same_tasks_and_a_total_row_is_none(bring):
    bring("id,title,priority\n1,Café door,2\n")
    result = bring("id,title,priority\n1.0,Cafe\u0301\u00a0door,2.0\nTotal,,2\n")
    assert (result["created"], result["existing"], result["skipped"]) == (0, 1, 1)


def test_csv_with_repeated_columns_two_ids_and_two_names(bring, stored):
    bring(
        "Name,Summary,Issue key,Issue id,Parent,Labels,Labels,Comment,Comment,Status,Completed,Due\n"
        "Al,Shop,S-1,101,,web,pay,one,two,To Do,,Sun Jan 31 2027 10:00:00 GMT-0800 (PST)\n"
        "Al,Cart,S-2,102,101,,,,,✓,2026-03-05T10:00:00Z,2027-01-31 10:00 UTC+2\n"
    )
    shop, cart = stored()["Shop"], stored()["Cart"]
    assert (sorted(shop["tags"]), [note["text"] for note in shop["notes"]]) == (["pay", "web"], ["one", "two"])
    assert (shop["due"], cart["due"]) == ("2027-01-31T18:00:00+00:00", "2027-01-31T08:00:00+00:00")
    assert (cart["parent_id"], cart["finished_at"]) == (shop["id"], "2026-03-05T10:00:00+00:00")


def test_an_ambiguous_date_names_its_line_and_the_option(bring, stored):
    text = "title,due\nSand,Jan 5 2024\nPaint,01/02/2024\n"
    with pytest.raises(Invalid, match=r"line 3.*--date-order"):
        bring(text)
    assert stored() == {}
    bring(text, date_order="dmy")
    assert [task["due"] for task in stored().values()] == ["2024-01-05", "2024-02-01"]


def test_a_broken_file_names_the_line_and_the_cause(bring):
    for text, cause in {
        'title,tags\nSand,a\n"Paint,b\n': "line 3: a quote is never closed",
        "title,tags\nSand,a,b\n": "line 2: 3 cells",
        '{"id": "a", "title": "Sand"}\n<<<<<<< HEAD\n': "line 2.*merge conflict",
        '[\n{"description": "Sand"},\n{oops}]': "line 3",
        '```json\n{"id": "a", "title": "Sand"}\n```': "line 1.*before the JSON",
        '// mine\n{\n"tasks": [\n{\n"title": "Sand",\n"status": "done"}]}': "before the JSON",
        'title,tags\n"Sand,a\nBuy 5" nails,b\n': "line 2: a quote is never closed",
        "title,tags,due\nSand,a,\nPai": "line 3: the file ends in the middle",
        "title,due\nSand,27-01-31\n": "line 2: can't tell the year",
        "title,due\nSand,12.25.2027\n": "line 2: .* not in the order dmy",
        "Just some prose.": "--from",
        " \n": "is empty",
    }.items():
        with pytest.raises(Invalid, match=cause):
            bring(text)


def test_a_file_over_the_limit_is_refused_unread(ada, tmp_path):
    with open(tmp_path / "huge.csv", "wb") as file:
        file.truncate(2**30 + 1)
    with pytest.raises(TooLarge, match="1 GiB"):
        import_tasks(ada, tmp_path / "huge.csv")


def test_the_command_reads_a_pipe_and_show_prints_metadata_as_text(cli, stored):
    done = program("import", "-", stdin="title,room\nPaint,\x1b[2Jhall\n".encode("utf-16"))
    assert (done.out, done.err) == ("Imported 1 task from csv; 0 already here, 0 skipped.\n", "")
    assert "│ room: \ufffd[2Jhall" in cli("show", stored()["Paint"]["id"]).out
    assert cli("export", "--json").json["content"] == "Paint"


@pytest.mark.parametrize("cell", ["12.0", "1.20E+01", "\uff11\uff12"])
def test_a_csv_id_is_the_same_however_its_number_is_written(bring, stored, cell):
    bring(f"id,title,depends on\n12,Sand,\n13,Paint,{cell}\n")
    assert stored()["Paint"]["depends_on"] == [stored()["Sand"]["id"]]


def test_a_control_character_in_front_matter_is_named_with_its_line(bring):
    with pytest.raises(Invalid, match=r"line 4: .*control characters"):
        bring("---\nid: task-1\nstatus: é\ntitle: \x1b[32mSand\n---\n")
