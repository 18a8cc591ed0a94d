"""Whether a page can be read and used: no serious finding from axe, and nothing wider than the screen."""

import os
import shutil
import subprocess
from functools import cache
from pathlib import Path

import pytest

from taskdb.base.locks import locked
from tests.support.server import ORIGINAL_ENVIRONMENT

AXE = "axe-core@4.14.1"
FINDINGS = """async () => (await axe.run({resultTypes: ["violations"]})).violations
    .filter((found) => ["serious", "critical"].includes(found.impact))
    .map((found) => `${found.id}: ${found.nodes.slice(0, 3).map((node) => node.html.slice(0, 200))}`)"""


@cache
def _axe_source():
    if not shutil.which("npm"):
        pytest.skip("needs npm, to install axe")
    folder = Path(f"/var/tmp/task-db-tests-{os.getuid()}", AXE)
    folder.mkdir(parents=True, exist_ok=True)
    script = folder / "node_modules/axe-core/axe.min.js"
    with locked(f"{folder}/lock"):
        if not script.exists():
            command = ["npm", "install", "--prefix", folder, "--no-package-lock", "--ignore-scripts", AXE]
            subprocess.run(command, env=ORIGINAL_ENVIRONMENT, check=True, capture_output=True)
    return script.read_text()


def looks_right(page, name=None):
    """In light and in dark. With TASKS_TEST_SCREENSHOTS set to a folder, it keeps pictures there under `name`."""
    page.evaluate(f"() => {{ if (!window.axe) {{ {_axe_source()} }} }}")
    assert page.evaluate("document.documentElement.scrollWidth - document.documentElement.clientWidth") <= 0
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        findings = page.evaluate(FINDINGS)
        assert not findings, f"{scheme}: {findings}"
        if name and (folder := ORIGINAL_ENVIRONMENT.get("TASKS_TEST_SCREENSHOTS")):
            page.screenshot(path=Path(folder, f"{name}-{page.viewport_size['width']}-{scheme}.png"), full_page=True)
