import subprocess

import pytest

from taskdb.git_repo import current_repo


@pytest.fixture
def git(tmp_path):
    subprocess.run(["git", "init", "--quiet", tmp_path / "My Project"], check=True)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    return lambda *words: subprocess.run(["git", *identity, *words], cwd=tmp_path / "My Project", check=True)


@pytest.mark.parametrize(
    "origin",
    ["https://user:token@example.com/team/site.git", "git@example.com:site.git", "/srv/site/", "/srv/site/.git"],
)
def test_the_origin_names_the_repository(git, tmp_path, origin):
    git("remote", "add", "fork", "https://example.com/other.git")
    git("remote", "add", "origin", origin)
    assert current_repo(str(tmp_path / "My Project" / "deep" / "down")) == "site"


def test_without_an_origin_a_worktree_takes_the_main_folders_name(git, tmp_path):
    git("commit", "--quiet", "--allow-empty", "-m", "first")
    git("worktree", "add", "--quiet", "../branch")
    assert current_repo(str(tmp_path / "branch")) == "My-Project"
    assert current_repo(str(tmp_path)) is None


@pytest.mark.parametrize(
    "section",
    [
        '[remote "origin"]\n\turl = https://example.com/site.git # moved from team/old\n',
        '[remote "origin"] ; ours\r\n\tURL=git@example.com:site;mirror\r\n',
        '[remote "origin"]\n\t# url = /srv/old\n\turl = "/srv/c#/site.git" # "quoted"\n',
        '[Remote  "origin"] url = /srv/si\\\nte\n',
        '[remote "Origin"]\nurl = /srv/other\n[remote.origin]\nurl = /srv/site\n',
    ],
)
def test_the_config_is_read_as_git_reads_it(git, tmp_path, capfd, section):
    with open(tmp_path / "My Project/.git/config", "a", newline="") as config:
        config.write(section)
    git("config", "remote.origin.url")
    assert capfd.readouterr().out.strip().removesuffix(".git").endswith("site")
    assert current_repo(str(tmp_path / "My Project")) == "site"


def test_an_empty_git_folder_is_no_repository(git, tmp_path):
    (tmp_path / ".git").mkdir()
    (tmp_path / "My Project" / "inner" / ".git").mkdir(parents=True)
    assert (current_repo(str(tmp_path)), current_repo(str(tmp_path / "My Project" / "inner"))) == (None, "My-Project")
