from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from taskdb.hosts import agents_md

FILE = Path("AGENTS.md")
BEGIN, END = "<!-- task-db:begin -->", "<!-- task-db:end -->"
RULES = "# Rules\n\nBe naïve.\n"


def test_a_new_file_is_made_once_and_goes_with_the_section(task_db):
    assert task_db("setup", "agents-md", "--json").json["changed"] == [str(FILE.resolve())]
    assert "task-db brief" in FILE.read_text()
    assert task_db("setup", "agents-md", "--json").json["changed"] == []
    task_db("setup", "agents-md", "--remove")
    assert not FILE.exists()


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"])
def test_the_section_is_written_as_the_rest_of_the_file_is(tmp_path, encoding, newline):
    FILE.write_bytes(before := RULES.replace("\n", newline).encode(encoding))
    agents_md.install(tmp_path)
    assert FILE.read_bytes().startswith(before)
    assert f"{newline}## Tasks{newline}" in FILE.read_bytes().decode(encoding)
    agents_md.remove(tmp_path)
    assert FILE.read_bytes() == before


@settings(max_examples=150)
@given(st.lists(st.sampled_from([b"\n", b"\r\n", b"\r", b"text", b" ", b"\xe9", b"\x0c"]), min_size=1, max_size=6))
def test_adding_twice_and_removing_gives_back_every_byte(tmp_path, parts):
    FILE.write_bytes(before := b"".join(parts))
    assert (agents_md.install(tmp_path) != [], agents_md.install(tmp_path)) == (True, [])
    agents_md.remove(tmp_path)
    assert FILE.read_bytes() == before


def test_a_section_that_was_moved_is_rewritten_in_place(tmp_path):
    FILE.write_text(f"Above\n\n{BEGIN.upper()}  \nOld words\n{END}\n\nBelow\n")
    agents_md.install(tmp_path)
    text = FILE.read_text()
    assert (text.startswith(f"Above\n\n{BEGIN}"), text.endswith(f"{END}\n\nBelow\n")) == (True, True)
    assert "Old words" not in text
    agents_md.remove(tmp_path)
    assert FILE.read_text() == "Above\n\nBelow\n"


def test_markers_in_a_code_block_are_the_users_text(tmp_path):
    FILE.write_text(quoted := f"```\n{BEGIN}\nAn example\n{END}\n```\n")
    assert agents_md.remove(tmp_path) == []
    agents_md.install(tmp_path)
    assert FILE.read_text().startswith(f"{quoted}\n{BEGIN}")


@pytest.mark.parametrize("text", [f"{BEGIN}\nMine\n", f"{END}\nMine\n{BEGIN}\n", f"{BEGIN}\n{END}\n" * 2, "```\nopen"])
def test_an_unclear_file_is_refused_unchanged(task_db, text):
    FILE.write_text(text)
    assert task_db("setup", "agents-md", "--json").error["code"] == "invalid"
    assert FILE.read_text() == text


def test_a_link_is_followed_only_within_the_folder(task_db, tmp_path, monkeypatch):
    Path("CLAUDE.md").write_text(RULES)
    FILE.symlink_to("CLAUDE.md")
    task_db("setup", "agents-md")
    assert (FILE.is_symlink(), BEGIN in Path("CLAUDE.md").read_text()) == (True, True)
    (tmp_path / "clone").mkdir()
    monkeypatch.chdir(tmp_path / "clone")
    FILE.symlink_to("../CLAUDE.md")
    assert "outside this folder" in task_db("setup", "agents-md", "--remove").err
