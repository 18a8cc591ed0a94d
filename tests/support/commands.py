"""Running the CLI: in this process where that is enough, and as a real program where it matters."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
TASK_DB = str(Path(sys.executable).with_name("task-db"))


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)

    @property
    def error(self):
        assert self.status != 0
        assert self.out == ""
        return json.loads(self.err)["error"]


def program(*arguments, stdin=b"", command=(TASK_DB,), **settings):
    done = subprocess.run(
        [*command, *arguments], input=stdin, capture_output=True, env=os.environ | settings, timeout=170
    )
    return Outcome(done.returncode, done.stdout.decode(), done.stderr.decode())
