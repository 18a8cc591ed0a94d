"""Answers for the MCP server while its dependencies are being installed, so the host never sees it fail to start.

It gives the real server's greeting and list of tools, from a file that `scripts/generate` writes. The first call of a
tool waits for the installation. The real server is then greeted as this one was, and gets every message from there on.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
import threading
from itertools import chain
from typing import Any

from plugin_venv import Build

# Hosts give a call a minute.
_CALL_WAIT_SECONDS = 45
_NO_SUCH_METHOD = {"code": -32601, "message": "Method not found"}


def serve(build: Build, command: list[str]) -> None:
    with open(os.path.join(os.path.dirname(__file__), "plugin_tools.json"), encoding="utf-8") as file:
        recorded = json.load(file)
    greeting = []
    for line in filter(bytes.strip, sys.stdin.buffer):
        message = json.loads(line)
        method = message.get("method")
        if method in ("initialize", "notifications/initialized"):
            greeting.append(line)
        if "id" not in message:
            continue
        reply: dict[str, Any] = {"error": _NO_SUCH_METHOD}
        if method == "initialize":
            version = min(message["params"]["protocolVersion"], recorded[method]["protocolVersion"])
            reply = {"result": {**recorded[method], "protocolVersion": version}}
        elif method in ("tools/list", "ping"):
            reply = {"result": recorded.get(method, {})}
        elif method == "tools/call":
            if not (problem := build.wait(_CALL_WAIT_SECONDS)):
                return _hand_over(command, greeting, line)
            reply = {"result": {"content": [{"type": "text", "text": problem}], "isError": True}}
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply}), flush=True)
    return None


def _hand_over(command: list[str], greeting: list[bytes], call: bytes) -> None:
    server = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
    assert server.stdin
    assert server.stdout
    to_server, from_server = server.stdin, server.stdout
    to_server.write(b"".join(greeting[:1]))
    # The host has had this answer.
    if greeting:
        from_server.readline()

    def pass_requests_on() -> None:
        with open(to_server.fileno(), "wb", closefd=False) as pipe:
            for line in chain(greeting[1:], [call], sys.stdin.buffer):
                pipe.write(line)
                pipe.flush()
        to_server.close()

    threading.Thread(target=pass_requests_on, daemon=True).start()
    while answer := from_server.read(2**16):
        sys.stdout.buffer.write(answer)
        sys.stdout.buffer.flush()
    # The thread may still be waiting for input, which would hold up an ordinary exit.
    os._exit(server.wait())
