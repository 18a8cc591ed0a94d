import shutil
import subprocess
import sys

import pytest

from tests.support.commands import ROOT, program
from tests.support.server import ORIGINAL_ENVIRONMENT

pytestmark = pytest.mark.network
# pip may need the user's own configuration to reach a registry.
PIP_HOME = ORIGINAL_ENVIRONMENT.get("HOME", "")


@pytest.fixture
def checkout(tmp_path):
    folder = tmp_path / "checkout"
    shutil.copytree(ROOT, folder, ignore=shutil.ignore_patterns(".*", "__pycache__", "dist"))
    return folder


def test_a_fresh_clone_sets_itself_up(home, checkout, tmp_path):
    (tmp_path / "click.py").write_text("raise SystemExit('imported from the working folder')")
    launcher = (sys.executable, str(checkout / "scripts" / "task-db.py"))

    first = program("add", "Fix the health check", "--priority", "2", "--json", command=launcher, HOME=PIP_HOME)

    assert first.json["priority"] == 2
    second = program("--json", command=(sys.executable, str(checkout / "migrate.py")))
    assert (second.json["applied"], second.err) == ([], "")


def test_a_git_install_builds_a_wheel_that_works_without_the_checkout(home, checkout, tmp_path):
    git = ["git", "-C", checkout, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for step in (["init"], ["add", "."], ["commit", "-m", "test"]):
        subprocess.run([*git, *step], check=True, capture_output=True)
    pip = (sys.executable, "-m", "pip", "install", "--no-deps", "--target", str(tmp_path / "site"))
    installed = program(f"git+file://{checkout}", command=pip, HOME=PIP_HOME)
    assert installed.status == 0, installed.err
    shutil.rmtree(checkout)

    site = {"PYTHONPATH": str(tmp_path / "site")}
    where = "from taskdb.db.schema_files import SCHEMA_DIR; print(SCHEMA_DIR)"
    assert program("-c", where, command=(sys.executable,), **site).out.startswith(site["PYTHONPATH"])
    assert program("add", "task", "--json", command=(str(tmp_path / "site/bin/task-db"),), **site).json["changed"]
