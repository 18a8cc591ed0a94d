"""Pinned programs from npm."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from taskdb.base.locks import locked
from tests.support.server import ORIGINAL_ENVIRONMENT


def downloads():
    folder = Path(f"/var/tmp/task-db-agents-{os.geteuid()}")
    folder.mkdir(0o700, exist_ok=True)
    assert folder.stat().st_uid == os.geteuid()
    return folder


def installed(package):
    """Its node_modules, kept for later runs. No install script runs, since it would run outside the namespace."""
    if shutil.which("npm") is None:
        pytest.skip(f"{package} comes from npm, which is not installed")
    folder = downloads() / package.rpartition("/")[2]
    folder.mkdir(exist_ok=True)
    with locked(f"{folder}/install.lock"):
        if not (folder / "installed").exists():
            command = ["npm", "install", "--ignore-scripts", "--no-audit", "--prefix", folder, package]
            subprocess.run(command, env=ORIGINAL_ENVIRONMENT, cwd=folder, check=True)
            (folder / "installed").touch()
    return folder / "node_modules"
