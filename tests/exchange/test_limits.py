import pytest

from taskdb import Invalid, TooLarge

FILES = {
    "jsonl": '{"content": "a", "status": "pending", "x": DEEP}\n',
    "beads": '{"id": "b-1", "title": "a", "status": "open", "design": DEEP}\n',
    "taskwarrior": '[\n{"uuid": "u", "description": "a", "x": DEEP}\n]',
    "taskmaster": '{"tasks": [{"id": 1, "title": "a", "details": DEEP}]}',
    "backlog": "---\nid: task-1\ntitle: a\nx: DEEP\n---\n",
    "csv": "content,source,lifecycle,metadata\na,manual,plain,DEEP\n",
}


@pytest.mark.parametrize("levels", [70, 900, 100_000])
@pytest.mark.parametrize("file_format", FILES)
def test_deep_nesting_is_refused_in_every_format(bring, stored, file_format, levels):
    text = FILES[file_format].replace("DEEP", "[" * levels + "]" * levels)
    # The YAML parser may reach a limit of its own first.
    with pytest.raises((TooLarge, Invalid) if file_format == "backlog" else TooLarge, match=r"nests|nesting"):
        bring(text)
    assert stored() == {}


def test_subtasks_nested_too_deeply_are_refused(bring):
    with pytest.raises(TooLarge, match="nests"):
        bring('{"tasks": [' + '{"title": "a", "subtasks": [' * 450 + "]}" * 450 + "]}")


def test_a_checklist_may_nest_as_deeply_as_it_likes(bring):
    assert bring("".join(f"{' ' * level}- [ ] t{level}\n" for level in range(1100)))["created"] == 1100


@pytest.mark.parametrize("cell", ["270131", "2027-13-01", "tomorrow"])
def test_what_is_not_surely_a_date_is_kept_as_it_was_written(bring, stored, cell):
    bring(f"title,due\nSand,{cell}\n")
    assert (stored()["Sand"]["due"], stored()["Sand"]["metadata"]) == (None, {"due": cell})
