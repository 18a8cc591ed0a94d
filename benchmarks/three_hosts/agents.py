"""A stand-in for an agent, and its own record of when it ran."""

from itertools import combinations
from typing import NamedTuple

from network import FOLDER

RECORDS = FOLDER / "runs"
# It notes the time ten times a second: for a second, or on a long task until it is told to finish.
# It ignores SIGTERM, as an agent that is busy may.
COMMAND = f"""
trap '' TERM
if grep -q 'A long task'; then ticks=1200; else ticks=10; fi
while [ $ticks -gt 0 ] && [ ! -e {FOLDER}/finish-$TASKS_TASK_ID ]; do
    date +%s.%N >> {RECORDS}/$TASKS_TASK_ID.$AGENT_NAME.$$
    sleep 0.1
    ticks=$((ticks - 1))
done
echo '{{"summary": "done"}}'
"""


class Run(NamedTuple):
    began: float
    last_seen: float
    task: str
    host: str


def runs(task: str = "*") -> list[Run]:
    found = []
    for path in RECORDS.glob(f"{task}.*"):
        if times := path.read_text().split():
            task_id, host, _ = path.name.split(".")
            found.append(Run(float(times[0]), float(times[-1]), task_id, host))
    return sorted(found)


def overlaps() -> list[tuple[Run, Run]]:
    return [(a, b) for a, b in combinations(runs(), 2) if a.task == b.task and b.began <= a.last_seen]


def let_finish(task: str) -> None:
    (FOLDER / f"finish-{task}").touch()
