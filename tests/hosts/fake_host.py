"""A stand-in for an agent's host. It starts the hooks, the MCP server and a shell from the entries that `setup` wrote.

    fake_host.py HOST SESSION_ID STEPS

A step is ["tool", NAME, ARGUMENTS], ["shell", COMMAND] or ["clear", SESSION_ID]. It prints each one's result, after the
start hook's. Each host's environment for a server follows that host's documentation.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from ruamel.yaml import YAML

FILES = {
    "claude": (".claude.json", ".claude/settings.json"),
    "codex": (".codex/config.toml", ".codex/hooks.json"),
    "cursor": (".cursor/mcp.json", ".cursor/hooks.json"),
    "hermes": (".hermes/config.yaml",),
}
HANDSHAKE = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "0"}}


def entries(host):
    parse = {".json": json.loads, ".toml": tomllib.loads, ".yaml": YAML(typ="safe").load}
    settings = {}
    for path in (Path.home() / name for name in FILES[host]):
        settings |= parse[path.suffix](path.read_text())
    groups = [group for event in settings["hooks"].values() for group in event]
    hooks = [hook["command"] for group in groups for hook in group.get("hooks", [group])]
    start, end = (next(hook for hook in hooks if f"hook session-{word}" in hook) for word in ("start", "end"))
    return (settings.get("mcpServers") or settings["mcp_servers"])["todos"], start, end


def server_environment(host, entry):
    passed = os.environ if host == "claude" else ["HOME", "PATH", *entry.get("env_vars", [])]
    reference = {"cursor": r"\$\{env:(\w+)\}", "hermes": r"\$\{(\w+)\}"}.get(host, "(?!)")
    return {name: os.environ[name] for name in passed if name in os.environ} | {
        name: re.sub(reference, lambda match: os.environ.get(match[1], match[0]), value)
        for name, value in entry["env"].items()
    }


def main(host, session, steps, env_file):
    entry, start_hook, end_hook = entries(host)

    def shell(command, stdin="", **more):
        done = subprocess.run(command, shell=True, input=stdin, text=True, capture_output=True, env=os.environ | more)
        return done.stdout + done.stderr

    def start(session):
        more = {"CLAUDE_ENV_FILE": env_file} if host == "claude" else {}
        return shell(start_hook, json.dumps({"session_id": session}), **more)

    def send(**message):
        print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
        return json.loads(server.stdout.readline())["result"] if "id" in message else None

    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    command = [entry["command"], *entry["args"]]
    with subprocess.Popen(command, env=server_environment(host, entry), text=True, **pipes) as server:
        send(id=0, method="initialize", params=HANDSHAKE)
        send(method="notifications/initialized")
        results = [start(session)]
        for number, (kind, what, *arguments) in enumerate(steps, 1):
            if kind == "tool":
                answer = send(id=number, method="tools/call", params={"name": what, "arguments": arguments[0]})
                results.append(json.loads(answer["content"][0]["text"]))
            else:
                results.append(shell(f". {env_file}; {what}") if kind == "shell" else start(what))
    shell(end_hook, "{}")
    print(json.dumps(results))


if __name__ == "__main__":
    with tempfile.NamedTemporaryFile() as file:
        main(sys.argv[1], sys.argv[2], json.loads(sys.argv[3]), file.name)
