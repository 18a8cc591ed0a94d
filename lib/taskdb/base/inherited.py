"""What an agent's hooks and MCP server inherit from the worker or the agent that started it."""

import os
from collections.abc import Mapping

# The entries that `setup` writes set the names on the left, so a worker repeats its values under those on the right.
_WORKERS_COPIES = {
    "AGENT_NAME": "TASKS_WORKER_AGENT",
    "TASKS_HOME": "TASKS_WORKER_HOME",
    "TASKS_DSN": "TASKS_WORKER_DSN",
}
# What a host that strips the environment has to pass on to the MCP server.
FORWARDED = ("TASKS_SESSION", *_WORKERS_COPIES.values())


def with_workers_copies(environment: Mapping[str, str]) -> dict[str, str]:
    return {**environment, **{copy: environment.get(name, "") for name, copy in _WORKERS_COPIES.items()}}


def follow_the_worker() -> None:
    """Under a worker, put its identity and store back into this process's environment."""
    for name in FORWARDED:
        # A host leaves a reference such as ${TASKS_SESSION} as it is when the variable is not set.
        if os.environ.get(name) in (f"${{{name}}}", f"${{env:{name}}}"):
            del os.environ[name]
    if os.environ.get("TASKS_WORKER_AGENT"):
        os.environ.pop("HERMES_PROFILE", None)
        os.environ.update({name: os.environ.get(copy, "") for name, copy in _WORKERS_COPIES.items()})


def runs_under_a_worker() -> bool:
    return bool(os.environ.get("TASKS_TASK_ID") or os.environ.get("TASKS_WORKER_AGENT"))


def has_parent_agents_session() -> bool:
    """Whether this host was started from another agent's shell, whose session the start hook marked as taken."""
    taken = os.environ.get("TASKS_PARENT_SESSION")
    return bool(taken) and taken == os.environ.get("TASKS_SESSION")
