"""Any command as an agent: `--exec CMD`, or `exec:CMD`. It reads the prompt on standard input."""

import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Mapping
from dataclasses import replace

from taskdb.agents.agent import Agent, Report, Run
from taskdb.agents.final_json import report_in
from taskdb.agents.process import AgentProcess
from taskdb.errors import Invalid

# EX_TEMPFAIL of sysexits.h: the way for a script to say "usage limit".
LIMIT_STATUS = 75
# Room for the largest output, in JSON's escapes.
_MOST_KEPT = 4 * 2**20
_INTERPRETER = re.compile(r"(ba|da|z)?sh|python[\d.]*|node|ruby|perl")


class ShellAgent(Agent):
    store_access = "shell"
    streams = False

    def __init__(self, command: str, environment: Mapping[str, str]) -> None:
        self._command = runnable(command, environment["PATH"], "--exec")
        program = re.match(r"\s*([\w./+-]+)(\s|$)", command)
        self.name = f"exec:{os.path.basename(program[1])}" if program else "exec"

    def check(self, environment: Mapping[str, str]) -> None:
        """That the program exists was checked on creation, and nothing is known of its login."""

    def run(self, run: Run) -> Report:
        (prompt := run.scratch / "prompt.md").write_text(run.prompt, "utf-8")
        tails = {"stdout": bytearray(), "stderr": bytearray()}
        with AgentProcess(self._command, run.folder, run.environment, prompt) as process:
            for stream, chunk in process.output():
                if chunk:
                    run.watch.heard()
                    run.watch.printed(stream, chunk)
                    tails[stream] += chunk
                    del tails[stream][:-_MOST_KEPT]
                if (seconds := run.watch.stop_within()) is not None:
                    process.terminate(seconds)
            status = process.exit_status
        stdout, stderr = (tail.decode(errors="replace").replace("\0", "\ufffd") for tail in tails.values())
        return _with_status(report_in(stdout), status, stderr)


def _with_status(report: Report, status: int, stderr: str) -> Report:
    last_words = stderr.strip() or report.answer
    if status == LIMIT_STATUS:
        return replace(report, ending="limited", problem=f"The agent is at a usage limit. {last_words}".strip())
    if not status and report.ending == "finished":
        return report
    how = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
    problem = f"The agent {how if status else 'reported an error'}. {last_words}".strip()
    return replace(report, ending="failed" if report.ending == "finished" else report.ending, problem=problem)


def runnable(command: str, path: str, option: str) -> str:
    """Checked before the first claim, because a mistyped command would fail every task that it is given."""
    checked = subprocess.run(["/bin/sh", "-n", "-c", command], stdin=subprocess.DEVNULL, capture_output=True)
    if checked.returncode or not command.strip():
        raise Invalid(f"{option} is not a shell command", f"Check its quotes. An example: {option} './run.sh --fast'")
    program = re.match(r"\s*([\w./+-]+)(?=\s|\Z)(?!\s*\()", command)
    if program is None:
        return command
    name = program[1]
    look_up = ["/bin/sh", "-c", 'command -v "$1"', "sh", name]
    if not (
        shutil.which(name) if "/" in name else subprocess.run(look_up, env={"PATH": path}, capture_output=True).stdout
    ):
        raise Invalid(f"{option}: {name} is not a program here", "Check its name, its permissions and your PATH.")
    # The agent runs in other folders than this one.
    script = re.match(r"\s+([\w./+][\w./+-]*)(?=\s|\Z)", rest := command[program.end() :])
    if script and _INTERPRETER.fullmatch(os.path.basename(name)) and os.path.isfile(script[1]):
        rest = f" {shlex.quote(os.path.abspath(script[1]))}{rest[script.end() :]}"
    return (shlex.quote(os.path.abspath(name)) if "/" in name else name) + rest
