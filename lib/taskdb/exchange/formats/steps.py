"""Dependencies for plans that only say which tasks come after which."""

from taskdb.exchange.entry import Entry
from taskdb.exchange.values import ENDED

# Every task of a step waits for every task of the one before, which for two wide steps is too many dependencies.
_WIDEST = 50


def follow(step: list[Entry], before: list[Entry]) -> list[Entry]:
    """Makes the tasks of a step wait for those before it, and returns what the next step must wait for."""
    step = [entry for entry in step if entry.fields["status"] not in ENDED]
    refs = [entry.ref for entry in before]
    for entry in step:
        if entry is step[0] or min(len(step), len(refs)) <= _WIDEST:
            entry.depends_on += refs
        else:
            entry.depends_on.append(step[0].ref)
            entry.repairs.append(f"It waits for {step[0].ref}, which stands in for the {len(refs):,} tasks before.")
    # A step that was finished early frees nothing: the next one still comes after those before it.
    return step or before
