"""Times warm MCP calls: the SDK's client, real stdio, the real server and a durable private cluster.

.venv/bin/python benchmarks/mcp_latency.py [--size 10000] [--rounds 300]

The floor is a call that the server refuses before it reaches the database. Exits 1 if a tool's
median is over the target.
"""

import argparse
import os
import statistics
import sys
import time
from typing import Any

import anyio
import mcp
from sample_store import environment_for, sample_store

from taskdb.db.private.store import PrivateStore

TARGET_MILLISECONDS = 10
WARM_UP = 20


async def median_milliseconds(store: PrivateStore, rounds: int) -> dict[str, float]:
    program = os.path.join(os.path.dirname(sys.executable), "task-mcp")
    server = mcp.StdioServerParameters(command=program, env=environment_for(store), cwd=store.layout.home)
    samples: dict[str, list[float]] = {}
    async with mcp.Client(server) as client:

        async def timed(label: str, tool: str, **arguments: object) -> Any:
            started = time.perf_counter()
            result = await client.call_tool(tool, arguments)
            samples.setdefault(label, []).append(1000 * (time.perf_counter() - started))
            if result.is_error != (label == "floor"):
                raise RuntimeError(result.content)
            return result.structured_content

        for _ in range(WARM_UP + rounds):
            await timed("floor", "task_save_end")
            task = (await timed("add", "task_add", content="Fix the dashboard health check", priority=2))["id"]
            await timed("note", "task_note", task_id=task, text="Half done.")
            await timed("show", "task_show", task_id=task)
            await timed("update", "task_update", task_id=task, status="completed")
            await timed("list", "task_list")
            await timed("ready", "task_list", ready=True)
            await timed("brief", "task_brief")
    return {label: statistics.median(times[WARM_UP:]) for label, times in samples.items()}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--size", type=int, default=10_000)
    parser.add_argument("--rounds", type=int, default=300)
    options = parser.parse_args()
    with sample_store(options.size) as store:
        print(f"{options.size:,} tasks, PostgreSQL {store.cluster().server.major()}, {options.rounds} rounds")
        medians = anyio.run(median_milliseconds, store, options.rounds)
    for label, median in medians.items():
        print(f"  {label:6} {median:5.1f} ms  {median / medians['floor']:.2f}")
    print(f"Slowest median {max(medians.values()):.1f} ms; the target is {TARGET_MILLISECONDS} ms.")
    return int(max(medians.values()) > TARGET_MILLISECONDS)


if __name__ == "__main__":
    sys.exit(main())
