"""Any agent that speaks the Agent Client Protocol: `acp:COMMAND`. Only this file imports the protocol's SDK."""

import asyncio
import json
import math
import os
import re
import shlex
import tempfile
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, cast

import acp
from acp import schema
from pydantic import ValidationError

from taskdb.agents import store_tools
from taskdb.agents.acp_records import AcpReader
from taskdb.agents.agent import Agent, Report, Run
from taskdb.agents.process import AgentProcess
from taskdb.agents.records import Record
from taskdb.agents.shell import runnable
from taskdb.base.scratch import scratch_folder
from taskdb.errors import Invalid
from taskdb.queue_types import MessageKind

_SECONDS_TO_START = 120
_SECONDS_TO_CANCEL = 2


class AcpAgent(Agent):
    def __init__(self, command: str, environment: Mapping[str, str]) -> None:
        if not command.strip():
            raise Invalid("acp: needs a command", "An example: 'acp:gemini --acp'")
        self._command = runnable(command, environment["PATH"], "acp")
        program = re.match(r"\s*([\w./+-]+)(\s|$)", command)
        self.name = f"acp:{os.path.basename(program[1])}" if program else "acp"

    def check(self, environment: Mapping[str, str]) -> None:
        """Opens a session, which is when an agent asks for a login, and sends no prompt."""
        with scratch_folder() as folder:
            report = self.run(Run("", folder, environment, folder, _Deadline(), is_judge=True))
        if report.ending == "logged_out":
            raise Invalid(f"{self.name} is not logged in", f"Start it by hand once, and log in. {report.problem}")
        if report.ending == "failed":
            hint = f"The command must start an ACP server, as 'acp:gemini --acp' does. {report.problem}"
            raise Invalid(f"{self.name} opens no session", hint)

    def run(self, run: Run) -> Report:
        return asyncio.run(_Conversation(run).hold(self._command))


class _Conversation:
    """To the SDK this is both the client and the transport, so that the process stays in our own hands."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._reader = AcpReader(run)
        self._incoming: asyncio.Queue[Record | None] = asyncio.Queue()
        self._is_cancelled = False
        self._end_at = math.inf

    async def hold(self, command: str) -> Report:
        loop = asyncio.get_running_loop()
        theirs, ours = os.pipe()
        self._stdin, _ = await loop.connect_write_pipe(asyncio.Protocol, os.fdopen(ours, "wb"))
        self._agent = acp.connect_to_agent(cast(acp.Client, self), self)
        try:
            with AgentProcess(command, self._run.folder, self._run.environment, theirs, tidies_up=True) as process:
                reading = asyncio.create_task(asyncio.to_thread(self._read, process, loop))
                reading.add_done_callback(lambda _: self._incoming.put_nowait(None))
                try:
                    await self._talk()
                except acp.RequestError as error:
                    self._reader.take_error(error.code, str(error), error.data)
                except ValidationError:
                    self._reader.ending, self._reader.problem = "failed", "Its reply does not follow the protocol."
                except ConnectionError:
                    pass  # The report has the exit status and the last of standard error.
                finally:
                    self._end_at = 0
                    await reading
                return self._reader.report(process.exit_status)
        finally:
            await self._agent.close()

    async def _talk(self) -> None:
        run, reader = self._run, self._reader
        greeting = await self._agent.initialize(acp.PROTOCOL_VERSION)
        able = greeting.agent_capabilities or schema.AgentCapabilities()
        sessions = able.session_capabilities or schema.SessionCapabilities()
        place: dict[str, Any] = {"cwd": str(run.folder), "mcp_servers": [] if run.is_judge else [_store_server(run)]}
        if sessions.additional_directories:
            place["additional_directories"] = [str(run.scratch)]
        if not run.resume:
            reader.session_id = (await self._agent.new_session(**place)).session_id
        elif sessions.resume or able.load_session:
            reopen = self._agent.resume_session if sessions.resume else self._agent.load_session
            await reopen(session_id=str(run.resume.get("id")), **place)
            reader.session_id = str(run.resume.get("id"))
        else:
            reader.ending, reader.problem = "no_session", "It keeps none."
            return
        if self._is_cancelled:
            return
        if run.prompt:
            reader.is_prompted = True
            text = schema.TextContentBlock(type="text", text=run.prompt)
            reply = await self._agent.prompt(session_id=reader.session_id, prompt=[text])
            reader.take_stop(reply.stop_reason)
        else:
            reader.ending = "finished"

    def _read(self, process: AgentProcess, loop: asyncio.AbstractEventLoop) -> None:
        """In a thread, until the process has gone."""
        for stream, chunk in process.output():
            for record in self._reader.feed(stream, chunk):
                # The reader has taken the notifications. The SDK would log an error for each kind that it doesn't know.
                if "id" in record:
                    loop.call_soon_threadsafe(self._incoming.put_nowait, record)
            seconds = self._run.watch.stop_within()
            if seconds is not None and not self._is_cancelled:
                self._is_cancelled = True
                self._end_at = min(self._end_at, time.monotonic() + min(seconds / 2, _SECONDS_TO_CANCEL))
                asyncio.run_coroutine_threadsafe(self._cancel(), loop)
            if time.monotonic() >= self._end_at:
                process.terminate(math.inf if seconds is None else seconds / 2)

    async def _cancel(self) -> None:
        if self._reader.session_id:
            with suppress(ConnectionError):
                await self._agent.cancel(session_id=self._reader.session_id)

    async def request_permission(
        self, session_id: str, tool_call: schema.ToolCallUpdate, options: list[schema.PermissionOption], **_: Any
    ) -> schema.RequestPermissionResponse:
        if not self._is_cancelled:
            # Never "always", which the agent would apply to calls that we don't get to see.
            is_allowed = self._reader.decide(tool_call.model_dump(by_alias=True, exclude_none=True))
            for option in options:
                if option.kind == ("allow_once" if is_allowed else "reject_once"):
                    chosen = schema.AllowedOutcome(outcome="selected", option_id=option.option_id)
                    return schema.RequestPermissionResponse(outcome=chosen)
        return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))

    async def send(self, message: Record) -> None:
        if not self._stdin.is_closing():
            self._stdin.write(json.dumps(message).encode() + b"\n")

    async def receive(self) -> Record | None:
        return await self._incoming.get()

    async def close(self) -> None:
        if not self._stdin.is_closing():
            self._stdin.abort()


def _store_server(run: Run) -> schema.McpServerStdio:
    """Its variables go in a private file, because some agents put a server's settings on a command line."""
    names = store_tools.variables_in(run.environment)
    lines = [*(f"export {name}={shlex.quote(run.environment[name])}" for name in names), 'exec "$@"\n']
    descriptor, script = tempfile.mkstemp(prefix=".task-mcp-", dir=run.scratch)
    with open(descriptor, "wb") as file:
        file.write(os.fsencode("\n".join(lines)))
    return schema.McpServerStdio(
        name=store_tools.SERVER, command="/bin/sh", args=[script, *store_tools.COMMAND], env=[]
    )


class _Deadline:
    """The watch of a check, which keeps no transcript."""

    def __init__(self) -> None:
        self._end = time.monotonic() + _SECONDS_TO_START

    def printed(self, stream: str, chunk: bytes) -> None: ...

    def say(self, kind: MessageKind, text: str) -> None: ...

    def heard(self) -> None: ...

    def stop_within(self) -> float | None:
        return 1 if time.monotonic() > self._end else None
