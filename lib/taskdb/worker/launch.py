"""The agent's environment, made to work from any folder."""

import os
import shutil
import sys

from taskdb.base.inherited import with_workers_copies
from taskdb.client import Client


def environment_for(client: Client) -> dict[str, str]:
    """Whatever folder it runs in, the agent's `task-db` reaches the worker's store, as the worker's profile."""
    environment = dict(os.environ, TASKS_HOME=client.settings.home, AGENT_NAME=client.whoami()["profile"])
    environment.pop("HERMES_SESSION_ID", None)
    if environment.get("HERMES_PROFILE", "").lower() != environment["AGENT_NAME"]:
        environment.pop("HERMES_PROFILE", None)
    path = environment.setdefault("PATH", os.defpath)
    if shutil.which("task-db") is None:
        environment["PATH"] = path + os.pathsep + os.path.dirname(sys.executable)
    return with_workers_copies(environment)
