"""Release 0.1.0 knew a repository by its short name alone."""

import pytest

from taskdb import Client
from taskdb.git_repo import current_repo
from tests.support.clones import bare_layout, clone
from tests.support.store import contents

pytestmark = pytest.mark.network


def test_the_old_releases_tasks_stay_visible_in_their_repositories(release, home, task_db, tmp_path, monkeypatch):
    folders = {
        "API": clone(tmp_path / "plain", origin="git@example.com:acme/API.git"),
        "my-site": clone(tmp_path / "fork", origin="git@example.com:me/my-site", upstream="git@example.com:acme/site"),
        ".bare": bare_layout(tmp_path / "shop"),
        "notes": clone(tmp_path / "notes"),
    }
    for name, folder in folders.items():
        monkeypatch.chdir(folder)
        assert release.cli("add", f"old in {name}", "--json").json["repo"] == name

    names = []
    for name, folder in folders.items():
        monkeypatch.chdir(folder)
        names.append(task_db("add", f"new in {name}", "--json").json["repo"])
        both = [f"old in {name}", f"new in {name}"]
        assert contents(task_db("ready", "--json").json) == contents(task_db("brief", "--json").json["ready"]) == both
        with Client() as client:
            assert contents(client.list(repo=current_repo())) == both
        assert task_db("claim", "--json").json["content"] == both[0]
    assert names == ["API", "site", "shop", "notes"]

    monkeypatch.chdir(folders["API"])
    assert contents(release.cli("ready", "--json").json) == ["new in API"]


def test_what_the_old_release_imported_is_not_imported_again(release, home, task_db, tmp_path, monkeypatch):
    files = {
        "todo.md": "- [ ] Paint\n  - [ ] Sand\n- [ ] Paint\n",
        "issues.jsonl": '{"id": "a-1", "title": "Wire", "status": "blocked", "created_at": "2026-01-02T03:04:05Z"}',
        "tasks.json": '{"tasks": [{"id": 1, "title": "Tile", "subtasks": [{"id": 1, "title": "Cut"}]}]}',
        "task-01.md": "---\nid: task-01\ntitle: Plumb\ncreated_date: '2026-01-02 03:04'\n---\n",
    }
    monkeypatch.chdir(clone(tmp_path / "house", origin="git@example.com:acme/house.git"))
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    created = [release.cli("import", str(tmp_path / name), "--json").json["created"] for name in files]
    again = [task_db("import", str(tmp_path / name), "--json").json for name in files]
    assert [result["existing"] for result in again] == created == [3, 1, 2, 1]
    assert not any(result["created"] for result in again)
