"""Release 0.1.0, installed from the git history, so that a test can run it beside today's code."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.support.commands import ROOT, program
from tests.support.server import ORIGINAL_ENVIRONMENT

VERSION, COMMIT = "0.1.0", "aa146b0"


@dataclass(frozen=True)
class Release:
    """Run `task_db`, `task_mcp` or this Python with `environment` added to the test's, and it is the release."""

    source: Path
    site: Path

    @property
    def task_db(self):
        return str(self.site / "bin/task-db")

    @property
    def task_mcp(self):
        return str(self.site / "bin/task-mcp")

    @property
    def environment(self):
        # The source is on the path for the release's own tests.support. Its packages come from `site` alone.
        return {
            "PYTHONPATH": os.pathsep.join([str(self.site), str(self.source)]),
            "PATH": os.pathsep.join([str(self.site / "bin"), os.environ["PATH"]]),
        }

    def cli(self, *arguments, **settings):
        return program(*arguments, command=(self.task_db,), **self.environment | settings)

    def python(self, *arguments, **settings):
        return program(*map(str, arguments), command=(sys.executable, "-P"), **self.environment | settings)


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    """pip fetches the build backend, so mark a test that uses this with `network`."""
    folder = tmp_path_factory.mktemp("release")
    installed = Release(folder / "source", folder / "site")
    installed.source.mkdir()
    archive = _output_of("git", "-C", ROOT, "archive", COMMIT)
    _output_of("tar", "-x", "-C", installed.source, input=archive)
    _output_of(sys.executable, "-m", "pip", "install", "--no-deps", "--target", installed.site, installed.source)

    imported = installed.python("-c", "import taskdb, task_mcp; print(*taskdb.__path__, *task_mcp.__path__)")
    assert imported.out.split() == [str(installed.site / name) for name in ("taskdb", "task_mcp")], imported.err
    return installed


def _output_of(*command, input=None):
    # pip may need the user's own configuration to reach a registry.
    done = subprocess.run(command, input=input, capture_output=True, env=ORIGINAL_ENVIRONMENT)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout
