"""What the plugin's stand-by server says in place of the real one."""

import json

import anyio
import mcp

from task_mcp import hosts, lean
from task_mcp.server import build_server
from tests.support.commands import ROOT

PATH = ROOT / "scripts/plugin_tools.json"


def text():
    async def ask():
        async with mcp.Client(build_server(lean.TOOLS, None, hosts.Codex()), mode="legacy") as client:
            return {"initialize": client.session.initialize_result, "tools/list": await client.list_tools()}

    options = {"mode": "json", "by_alias": True, "exclude_none": True, "exclude_unset": True}
    return json.dumps({name: said.model_dump(**options) for name, said in anyio.run(ask).items()}, indent=1) + "\n"
