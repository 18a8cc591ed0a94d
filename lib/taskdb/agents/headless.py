"""What Claude Code and Codex have in common: a prompt on standard input, and JSON records on standard output."""

import os
import re
import shlex
import shutil
import signal
import subprocess
from abc import abstractmethod
from collections.abc import Mapping, Sequence

from taskdb.agents.agent import Agent, Report, Run
from taskdb.agents.process import AgentProcess
from taskdb.agents.records import Reader
from taskdb.base.scratch import scratch_folder
from taskdb.errors import Invalid

_SECONDS_TO_ANSWER = 60
_SESSION_ID = re.compile(r"\w[\w-]{0,100}")
_NO_SUCH_OPTION = "--task-db-checks-your-arguments"


class HeadlessAgent(Agent):
    package: str
    login_hint: str
    # The words between the program and its options.
    subcommand: Sequence[str] = ()

    def __init__(self, program: str, arguments: Sequence[str], environment: Mapping[str, str]) -> None:
        """`arguments` are the owner's. They follow ours, so that they win."""
        self._program, self.arguments = os.path.expanduser(program), list(arguments)
        if "/" in self._program:
            # The agent runs in other folders than this one.
            self._program = os.path.abspath(self._program)
        self._require_program(environment)

    @abstractmethod
    def words(self, run: Run, session_id: str | None) -> list[str]:
        """All that follows the subcommand."""

    @abstractmethod
    def reader(self, run: Run) -> Reader: ...

    @abstractmethod
    def is_logged_out(self, environment: Mapping[str, str]) -> bool: ...

    def check(self, environment: Mapping[str, str]) -> None:
        self._require_program(environment)
        if self.arguments:
            # Both name the first option that they don't know, and then do nothing.
            status, said = self.ask([*self.subcommand, *self.arguments, _NO_SUCH_OPTION], environment)
            if status and _NO_SUCH_OPTION not in said:
                complaint = said.strip().partition("\n")[0][:300]
                raise Invalid(f"{self.name} refuses its arguments: {complaint}", f"See `{self.name} --help`.")
        if self.is_logged_out(environment):
            raise Invalid(f"{self.name} is not logged in", self.login_hint)

    def run(self, run: Run) -> Report:
        session_id = str(run.resume.get("id")) if run.resume else None
        if session_id is not None and not _SESSION_ID.fullmatch(session_id):
            return Report("no_session", problem="The agent could not resume its session. The id is not valid.")
        (prompt := run.scratch / "prompt.md").write_text(run.prompt, "utf-8")
        command = shlex.join(["exec", self._program, *self.subcommand, *self.words(run, session_id)])
        reader = self.reader(run)
        with AgentProcess(command, run.folder, run.environment, prompt, tidies_up=True) as process:
            for stream, chunk in process.output():
                reader.feed(stream, chunk)
                # SIGINT, because Claude Code then still prints what the run cost.
                if (seconds := run.watch.stop_within()) is not None:
                    process.terminate(seconds, signal.SIGINT)
                elif reader.is_hopeless:
                    process.terminate(first=signal.SIGINT)
            reader.feed("stdout", b"\n")
            return reader.report(process.exit_status)

    def ask(self, words: Sequence[str], environment: Mapping[str, str]) -> tuple[int, str]:
        """The exit status and output of a quick command. An empty folder keeps a repository's settings out of it."""
        try:
            with scratch_folder() as folder:
                done = subprocess.run(
                    [self._program, *words],
                    cwd=folder,
                    env=environment,
                    stdin=subprocess.DEVNULL,
                    capture_output=True,
                    timeout=_SECONDS_TO_ANSWER,
                )
        except subprocess.TimeoutExpired:
            raise self.cannot_start(f"no answer in {_SECONDS_TO_ANSWER} seconds") from None
        except OSError as error:
            raise self.cannot_start(str(error.strerror)) from None
        return done.returncode, (done.stdout + done.stderr).decode(errors="replace")

    def cannot_start(self, reason: str) -> Invalid:
        hint = f"Run it by hand to see why. `npm install -g {self.package}` installs the newest."
        return Invalid(f"{self.name} does not start: {reason.strip()[:300]}", hint)

    def _require_program(self, environment: Mapping[str, str]) -> None:
        if shutil.which(self._program, path=environment.get("PATH")) is None:
            raise Invalid(
                f"{self._program} is not a program here",
                f"Install it with `npm install -g {self.package}`, or give its path, as in ~/bin/{self.name}.",
            )
