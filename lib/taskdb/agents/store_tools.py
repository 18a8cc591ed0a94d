"""The MCP server through which an agent reaches the store during a run."""

import re
import sys
from collections.abc import Mapping

SERVER = "todos"
# -P keeps the working folder off the import path: the repository must not supply modules.
COMMAND = (sys.executable, "-P", "-m", "task_mcp", "--tools", "artifacts,task_remember")
# A run has one task. It takes no other, and doesn't archive or delete any.
WITHHELD = ("task_prune", "task_save_end", "task_claim", "task_switch")
_READ_BY_THE_SERVER = re.compile(
    r"(TASKS_|TELEGRAM_|HERMES_|XDG_|PG)\w+|AGENT_NAME|HOME|PATH|PYTHONPATH|TZ|(?i:(https?|no)_proxy)", re.ASCII
)


def variables_in(environment: Mapping[str, str]) -> list[str]:
    """The names of those that the server needs, for an agent that doesn't pass its own on."""
    return sorted(filter(_READ_BY_THE_SERVER.fullmatch, environment))
