"""Which repository a real clone is, and that namesakes stay apart in each command."""

import json
from pathlib import Path

import pytest

from taskdb.git_repo import current_repo
from tests.support.clones import bare_layout, clone, git
from tests.support.commands import program
from tests.support.store import contents, in_background, wait_until


def known_as(folder):
    return current_repo(str(folder)).whole


@pytest.mark.parametrize(
    ("path", "addresses"),
    [
        (
            "acme/api",
            "https://example.com/acme/api https://ada:s3cret@example.com:8443/Acme/api.git/ git@work:acme/api.git "
            "ssh://git@example.com:2222/acme/api.git work:/acme/api git://example.com/acme/api git@[::1]:acme/api "
            "https://ada:s3/c@ret@example.com/acme/api https://example.com/scm/acme/api.git work:~/acme/api "
            "hg::https://example.com/acme/api",
        ),
        ("acme/tools/api", "https://example.com/acme/tools/api.git git@example.com:acme/tools/api"),
        (
            "acme/my%20shop/api",
            "https://acme@dev.azure.com/acme/My%20Shop/_git/api git@ssh.dev.azure.com:v3/acme/My%20Shop/api "
            "https://acme.visualstudio.com/DefaultCollection/My%20Shop/_git/api azure:v3/acme/my%20shop/api",
        ),
        ("acme/api/api", "https://dev.azure.com/acme/_git/api git@ssh.dev.azure.com:v3/acme/api/api"),
        ("no/such/api", "/no/such/api.git file:///no/such/api /no/such/x/../api/.git ssh://example.com/no/such/api"),
        ("/api", "git@example.com:api.git https://example.com/api"),
        ("%D1%8E%D0%B3/api", "git@example.com:Юг/api https://example.com/%d1%8e%d0%b3/api"),
    ],
)
def test_every_address_of_a_repository_gives_one_path(tmp_path, path, addresses):
    folder = clone(tmp_path / "work", origin="unset")
    for address in addresses.split():
        git(folder, "remote", "set-url", "origin", address)
        assert (current_repo(str(folder)), known_as(folder)) == ("api", path), address


@pytest.mark.parametrize(
    "name", ["c++", "Café", "my%20repo", "проект", "-x-", "a" * 100, "api.GIT", "api?token=s3cret"]
)
def test_the_client_and_the_store_agree_on_an_odd_name(inside, store, tmp_path, name):
    folder = clone(tmp_path / "work", origin=f"https://example.com/acme/{name}")
    assert inside(folder, "add", "task", "--json").json["repo"] == current_repo()
    assert inside(folder, "claim", "--json").json["content"] == "task"
    assert "s3cret" not in str(store.snapshot())


@pytest.mark.parametrize("where", ["local", "global", "included"])
def test_a_shorthand_is_expanded_and_a_mirror_is_not_followed(tmp_path, where):
    folder = clone(tmp_path / "work", origin="work:api")
    rules = '[url "git@example.com:acme/"]\ninsteadOf = work:\n[url "/no/mirror/"]\ninsteadOf = https://example.com/\n'
    files = {"local": folder / ".git/config", "global": Path.home() / ".gitconfig", "included": Path.home() / "more"}
    (Path.home() / ".gitconfig").write_text(f'[includeIf "gitdir:{folder}/"]\npath = more\n')
    with files[where].open("a") as file:
        file.write(rules)
    assert git(folder, "remote", "get-url", "origin") == "git@example.com:acme/api"
    assert known_as(folder) == "acme/api"
    git(folder, "remote", "set-url", "origin", "https://example.com/acme/api")
    assert known_as(folder) == "acme/api"
    assert known_as(clone(tmp_path / "other", origin="work:api")) == ("acme/api" if where == "global" else "/api")


def test_forks_worktrees_bare_layouts_and_local_clones_join(acme, tmp_path):
    fork = clone(tmp_path / "fork", origin="git@example.com:me/mine", upstream="https://example.com/acme/api")
    chosen = clone(tmp_path / "chosen", origin="git@example.com:zenith/api")
    git(chosen, "config", "task-db.repo", "acme/api")
    git(acme, "worktree", "add", "--quiet", "../branch")
    git(tmp_path, "clone", "--quiet", str(acme), "copy")
    bare = bare_layout(tmp_path / "layout", "git@example.com:acme/api")
    assert known_as(fork) == "acme/api|me/mine"
    assert {known_as(each) for each in (chosen, acme.parent / "branch", tmp_path / "copy", bare, bare.parent)} == {
        "acme/api"
    }
    assert known_as(bare_layout(tmp_path / "site")) == "site|.bare"


def test_a_clone_that_is_its_own_origin_ends(tmp_path):
    assert current_repo(str(clone(tmp_path / "loop", origin="."))) == "loop"


def test_namesakes_stay_apart_in_every_command(inside, acme, zenith, store, call):
    ours = inside(acme, "add", "ours", "--json").json
    inside(zenith, "add", "theirs", "-p", "urgent")
    assert (ours["repo"], "s3cret" in str(store.snapshot())) == ("api", False)
    assert contents(inside(acme, "ready", "--json").json) == contents(call("task_list", ready=True)) == ["ours"]
    assert "theirs" not in inside(acme, "brief").out + call("task_brief")["brief"]
    assert contents(inside(zenith, "list", "--repo", "acme/api", "--json").json) == ["ours"]
    assert contents(inside(zenith, "list", "--repo", "api", "--json").json) == ["theirs", "ours"]
    assert "acme/api" in inside(acme, "show", ours["id"]).out
    assert "zenith/api" in inside(acme, "list").out

    landing = ("worker", "--exec", "echo x > $TASKS_TASK_ID", "--land", "night", "--check", "true", "--until-empty")
    assert inside(acme, *landing, "--json").json["completed"] == 1
    assert git(acme, "ls-tree", "--name-only", "night") == ours["id"]
    assert [worker["repo_path"] for worker in store.client("ada").workers()["items"]] == ["acme/api"]
    assert inside(acme, "claim").status == 3
    assert inside(zenith, "claim", "--json").json["content"] == "theirs"


def test_a_hosts_list_is_restored_once_in_each_namesake(inside, acme, zenith, ada, tmp_path):
    (saved := tmp_path / "todos.json").write_text(json.dumps({"todos": [{"id": "1", "content": "Run the tests"}]}))
    for folder in (acme, zenith, acme):
        assert inside(folder, "restore", str(saved)).status == 0
    assert [task["repo_path"] for task in ada.list()["items"]] == ["acme/api", "zenith/api"]


@pytest.mark.parametrize("way", ["jsonl", "csv", "pending"])
def test_the_path_survives_leaving_and_coming_back(inside, acme, zenith, ada, bob, store, tmp_path, monkeypatch, way):
    inside(acme, "add", "ours"), ada.add("named", repo="api"), ada.add("short", repo="/API")
    saved = tmp_path / f"saved.{way}"
    if way == "pending":
        saved.write_text(json.dumps([task | {"created_by": "bob"} for task in ada.pending()]))
    else:
        saved.write_text(inside(acme, "export", "--format", way).out)
    monkeypatch.setenv("AGENT_NAME", "bob"), monkeypatch.setenv("TASKS_DSN", store.dsn("bob"))
    assert inside(zenith, "restore" if way == "pending" else "import", str(saved)).status == 0
    assert {task["content"]: (task["repo"], task["repo_path"]) for task in bob.list()["items"]} == {
        "ours": ("api", "acme/api"),
        "named": ("api", None),
        "short": ("API", "api"),
    }


def test_the_start_hook_keeps_to_the_hosts_folder(inside, acme, zenith):
    inside(acme, "add", "Our task"), inside(zenith, "add", "Their task")
    told = program("hook", "session-start", stdin=json.dumps({"cwd": str(acme)}).encode()).out
    assert ("Our task" in told, "Their task" in told) == (True, False)


def test_a_waiting_claim_sleeps_through_a_namesakes_task(store, ada, acme):
    claim = in_background(store.client("ada").claim, repo=current_repo(str(acme)), wait=20)
    wait_until(lambda: store.value("SELECT count(*) FROM tasks_internal.waiters"))
    ada.add("theirs", repo="zenith/api"), ada.add("ours", repo="acme/api")
    assert claim.result()["content"] == "ours"


def test_a_prerequisite_is_here_under_a_forks_earlier_name_but_not_in_a_namesake(ada, tmp_path):
    fork = clone(tmp_path / "fork", origin="git@example.com:me/mine", upstream="git@example.com:acme/api")
    earlier = [ada.done(ada.add(repo, repo=repo)["id"])["id"] for repo in ("mine", "zenith/api")]
    task = ada.add("next", repo="acme/api", depends_on=earlier)["id"]
    found = ada.background(task, current_repo(str(fork)))["prerequisites"]
    assert {other["content"]: other["is_here"] for other in found} == {"mine": True, "zenith/api": False}
