"""Warm MCP calls: the SDK's client, real stdio and the real server.

The floor is a call that the server refuses before it reaches the database.
"""

import os
import statistics
import sys
import time
from typing import Any

import anyio
import mcp
from sample_store import environment_for, sample_store

from taskdb.db.private.store import PrivateStore

MOST_OF_FLOOR = 2
ROUNDS = 120
WARM_UP = 20


async def median_milliseconds(store: PrivateStore) -> dict[str, float]:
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

        for _ in range(WARM_UP + ROUNDS):
            await timed("floor", "task_save_end")
            task = (await timed("add", "task_add", content="Fix the dashboard health check", priority=2))["id"]
            await timed("note", "task_note", task_id=task, text="Half done.")
            await timed("show", "task_show", task_id=task)
            await timed("update", "task_update", task_id=task, status="completed")
            await timed("list", "task_list")
            await timed("ready", "task_list", ready=True)
            await timed("brief", "task_brief")
    return {label: statistics.median(times[WARM_UP:]) for label, times in samples.items()}


def measure() -> bool:
    slowest = 0.0
    for size in (100, 10_000):
        with sample_store(size) as store:
            medians = anyio.run(median_milliseconds, store)
        floor = medians.pop("floor")
        print(f"  {size:,} tasks. The floor is {floor:.1f} ms.")
        print("           ", *(f"{label:>7}" for label in medians))
        print("    ms     ", *(f"{median:7.1f}" for median in medians.values()))
        print("    x floor", *(f"{median / floor:7.2f}" for median in medians.values()), flush=True)
        slowest = max(slowest, max(medians.values()) / floor)
    return slowest <= MOST_OF_FLOOR
