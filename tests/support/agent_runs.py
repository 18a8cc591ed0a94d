"""Running an agent without a worker."""

import tempfile
import time
from pathlib import Path

import psutil

from taskdb.agents import Run
from taskdb.agents.choice import agent_named


class Watcher:
    """Keeps the transcript, and asks the agent to stop once `stop_when` holds."""

    def __init__(self, stop_when=lambda: False):
        self.said, self.stderr, self.signs_of_life = "", b"", 0
        self._stop_when = stop_when

    def printed(self, stream, chunk):
        self.stderr += chunk

    def say(self, kind, text):
        self.said += text

    def heard(self):
        self.signs_of_life += 1

    def stop_within(self):
        return 5 if self._stop_when() else None


def run_agent(choice, environment, folder, *, prompt="Do the task.", watch=None, **options):
    with tempfile.TemporaryDirectory() as scratch:
        run = Run(prompt, folder, environment, Path(scratch), watch or Watcher(), **options)
        return agent_named(choice, environment).run(run)


def processes_in(folder):
    """The command lines of the live processes that work there."""
    return [
        " ".join(process.info["cmdline"])
        for process in psutil.process_iter(["cwd", "cmdline"])
        if process.info["cwd"] == str(folder) and process.info["cmdline"]
    ]


def soon(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()) and time.monotonic() < deadline:
        time.sleep(0.1)
    return result
