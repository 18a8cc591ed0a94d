#!/usr/bin/env python3
"""Runs task-db for the plugins of Claude Code and Codex, with nothing installed but Python.

    plugin.py mcp ARGUMENTS      the MCP server
    plugin.py ARGUMENTS          the task-db command, which also answers the hooks

The first start installs the dependencies, which takes longer than a host waits for a server. So that goes on in the
background, while a stand-by answers for the server and the start hook waits.
"""

import os
import shutil
import sys

# With the 100 seconds that creating the store may take, this fits the start hook's timeout in the manifests.
HOOK_WAIT_SECONDS = 180


def main() -> None:
    arguments = sys.argv[1:]
    is_server, is_hook = arguments[:1] == ["mcp"], arguments[:1] == ["hook"]
    if sys.hexversion < 0x030B0000:
        # As on macOS, where python3 is often the system's old one.
        for newer in filter(None, (shutil.which(f"python3.{minor}") for minor in range(15, 10, -1))):
            os.execv(newer, [newer, __file__, *arguments])
    # A host may watch its copy of the plugin for changes.
    sys.dont_write_bytecode = True
    import plugin_venv

    module = ["task_mcp", *arguments[1:]] if is_server else ["taskdb", *arguments]
    # -P keeps the working folder off the import path: a cloned repository must not supply modules.
    command = [plugin_venv.PYTHON, "-P", "-m", *module]
    if not plugin_venv.is_ready():
        if arguments[:2] == ["hook", "session-end"] and "--check" not in arguments:
            return
        build = plugin_venv.Build()
        if is_server:
            import plugin_stand_by

            plugin_stand_by.serve(build, command)
            return
        if not is_hook:
            print("Installing task-db's dependencies ...", file=sys.stderr)
        if problem := build.wait(HOOK_WAIT_SECONDS if is_hook else None):
            # A hook's output goes to the agent, and its failure would get in the host's way.
            print(problem, file=sys.stdout if is_hook else sys.stderr)
            sys.exit(0 if is_hook else 1)
    os.execv(command[0], command)


if __name__ == "__main__":
    main()
