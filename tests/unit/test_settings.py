import io
import os
from pathlib import Path

import pytest
from dotenv import dotenv_values
from hypothesis import given
from hypothesis import strategies as st

from taskdb import Invalid
from taskdb.base.env_file import parse_plain
from taskdb.base.settings import HOST_FILES, Settings


def write(path, text, encoding="utf-8"):
    path = Path(path).expanduser()
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(text.encode(encoding))
    return path


def test_identity_comes_from_each_place_in_order(monkeypatch):
    for number, path in reversed(list(enumerate([*HOST_FILES, Settings().config_file]))):
        write(path, f"AGENT_NAME=file{number}\n")
        assert Settings().profile == f"file{number}"
    for name in ("AGENT_NAME", "HERMES_PROFILE"):
        monkeypatch.setenv(name, name)
        assert Settings().profile == name.lower()
    monkeypatch.setenv("HERMES_PROFILE", "")
    assert Settings().profile == "agent_name"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    ['export AGENT_NAME="ada"\r\n', "# me\nOTHER='a\nb'\nAGENT_NAME = ada  # note", "junk\nAGENT_NAME='Ada'\n"],
)
def test_env_files_are_read_as_people_write_them(text, encoding):
    write(HOST_FILES[0], text, encoding)
    assert Settings().profile == "ada"


@given(st.lists(st.sampled_from([*"AB=='\"#\\ \n\n\r$\t", "export ", "A=", "\nB="])).map("".join))
def test_the_quick_reader_agrees_with_dotenv_or_declines(text):
    quick = parse_plain(text)
    assert quick is None or quick == dotenv_values(stream=io.StringIO(text), interpolate=False)


@pytest.mark.parametrize("name", ["a b", "a/b", "x" * 41, "é", "a'b", "\u212a"])
def test_a_bad_name_is_refused(monkeypatch, name):
    monkeypatch.setenv("AGENT_NAME", name)
    with pytest.raises(Invalid, match="not a valid agent name"):
        Settings().profile  # noqa: B018


def test_saving_keeps_other_lines_and_odd_values():
    path = write(Settings().config_file, "# mine\nOTHER=1\nexport AGENT_NAME=old")
    Settings().save({"AGENT_NAME": "ada", "TASKS_DSN": "password='a\\'b $HOME #'"})
    assert path.read_text().startswith("# mine\nOTHER=1\nAGENT_NAME='ada'\n")
    assert Settings().get("TASKS_DSN") == "password='a\\'b $HOME #'"
    assert os.stat(path).st_mode & 0o777 == 0o600


def test_a_home_given_in_code_wins_over_a_dsn_in_the_environment(monkeypatch, tmp_path):
    monkeypatch.setenv("TASKS_DSN", "host=shared")
    assert (Settings().dsn, Settings(TASKS_HOME=str(tmp_path)).dsn) == ("host=shared", None)


@pytest.mark.parametrize(
    "text", ['A=1\n\nTASKS_DSN="host=h password=hunter2\n', 'A=1\nB=2\nC="open\nTASKS_DSN=hunter2\nD=x"\n']
)
def test_a_broken_line_of_ours_is_an_error_not_another_store(text):
    write(Settings().config_file, text)
    with pytest.raises(Invalid, match="line 3: can't read TASKS_DSN") as refusal:
        Settings().get("TASKS_DSN")
    assert "hunter2" not in str(refusal.value)


def test_another_programs_stray_bytes_are_ignored():
    write(HOST_FILES[1], "# caf\xe9\nAGENT_NAME=ada\n", "latin-1")
    assert Settings().profile == "ada"
