"""This checkout beside release 0.1.0: the everyday commands. None may have become slower.

Both are installed from source into folders of their own, and share this environment's dependencies.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from commands import Command, median_milliseconds

ROOT = Path(__file__).resolve().parents[1]
RELEASE = "aa146b0"
COMMAND_ROUNDS = 40
# Two installs of the same code differ by about this much.
NOISE = 0.05
COMMANDS = {"--version": [], "add": ["Fix the health check"], "list": [], "ready": [], "brief": []}


def install(revision: str, folder: Path) -> Path:
    (source := folder / "source").mkdir(parents=True)
    archive = subprocess.run(["git", "-C", ROOT, "archive", revision], check=True, stdout=subprocess.PIPE).stdout
    subprocess.run(["tar", "-x", "-C", source], input=archive, check=True)
    pip = [sys.executable, "-m", "pip", "-qq", "install", "--no-deps"]
    subprocess.run([*pip, "--target", folder / "site", source], check=True)
    return folder / "site"


@contextmanager
def commands_of(site: Path) -> Iterator[dict[str, Command]]:
    """On a private cluster that this very version made."""
    with tempfile.TemporaryDirectory(prefix="task-db-bench-") as home:
        environment = {"PATH": os.environ["PATH"], "HOME": home, "TASKS_HOME": home, "PYTHONPATH": str(site)}

        def command(*words: str) -> Command:
            return Command([str(site / "bin/task-db"), *words], environment, home)

        command("init", "--agent", "ada").run()
        try:
            yield {name: command(name, *rest) for name, rest in COMMANDS.items()}
        finally:
            command("db", "stop").run()


def compare_commands(sites: dict[str, Path]) -> bool:
    with ExitStack() as stack:
        by_version = {version: stack.enter_context(commands_of(site)) for version, site in sites.items()}
        commands = {(version, name): each for version, named in by_version.items() for name, each in named.items()}
        medians = median_milliseconds(commands, COMMAND_ROUNDS, warm_up=3)
    print(f"Median of {COMMAND_ROUNDS} rounds      0.1.0       now   x 0.1.0")
    ratios = {name: medians["now", name] / medians["0.1.0", name] for name in COMMANDS}
    for name, ratio in ratios.items():
        print(f"  {name:18} {medians['0.1.0', name]:6.1f} ms {medians['now', name]:6.1f} ms {ratio:9.2f}")
    return max(ratios.values()) <= 1 + NOISE


def measure() -> bool:
    with tempfile.TemporaryDirectory(prefix="task-db-bench-") as folder:
        sites = {name: install(rev, Path(folder, name)) for name, rev in (("0.1.0", RELEASE), ("now", "HEAD"))}
        return compare_commands(sites)
