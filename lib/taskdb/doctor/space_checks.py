"""What takes the space, in the store and on this host, and what would free it."""

import os
import shutil
from collections.abc import Iterator, Mapping
from typing import Any

from taskdb.client import Admin
from taskdb.doctor.finding import Finding
from taskdb.space.sizes import Size, sizes_on_host

LEAST_FREE_BYTES = 256 * 2**20
# Below this, nothing is worth freeing.
WORTH_FREEING_BYTES = 2**20

_PRUNE = "`task-db save-end` and `task-db prune`"
_RETAINED = {"history": "1y", "transcripts": "30d", "diffs": "90d"}
_PRUNED = ("tasks", "search", "files", "attempts_and_notes")


def space(store: Admin, facts: dict[str, Any]) -> Iterator[Finding]:
    parts = {part: Size(size) for part, size in facts["space"].items()}
    total = sum(size.bytes for size in parts.values())
    advice = _how_to_free(facts["space"], facts["retention"])
    yield Finding("space", "ok", f"The store takes {_amount(total)}: {_listed(parts)}. {advice}")

    home = store.settings.home
    if not os.path.isdir(home):
        return
    files, free = sizes_on_host(home), shutil.disk_usage(home).free
    message = f"Beside it, on this host: {_listed(files) or 'nothing'}. Free on the disk: {_amount(free)}."
    if files["worktrees"].bytes or files["scratch folders"].bytes:
        message += " `task-db sweep -v` removes the folders that nothing needs, and names those that hold work."
    if free < LEAST_FREE_BYTES:
        yield Finding("disk", "warn", f"{message} That is nearly full: free some space for {home}.")
    else:
        yield Finding("disk", "ok", message)


def _how_to_free(sizes: Mapping[str, int], ages: Mapping[str, str | None]) -> str:
    kept = ", ".join(f"{kind} {ages[kind]}" for kind in _RETAINED if ages[kind])
    setting = f"Retention: {kept or 'off'}."
    largest = max((*_RETAINED, *_PRUNED), key=lambda part: sizes[part])
    if sizes[largest] < WORTH_FREEING_BYTES:
        return setting
    if largest in _RETAINED:
        command = f"`task-db retention --{largest} {'AGE' if ages[largest] else _RETAINED[largest]} --dry-run`"
        return f"{setting} To free {largest}, try {command}{' with a shorter age' if ages[largest] else ''}."
    afterwards = ", with `task-db retention --history AGE`" if largest == "attempts_and_notes" else ""
    return f"{setting} To free {largest.replace('_', ' ')}, run {_PRUNE}{afterwards}."


def _listed(parts: Mapping[str, Size]) -> str:
    """Largest first."""
    return ", ".join(
        f"{name.replace('_', ' ')} {'' if size.is_whole else 'over '}{_amount(size.bytes)}"
        for name, size in sorted(parts.items(), key=lambda part: -part[1].bytes)
        if size.bytes
    )


def _amount(size: int) -> str:
    if size >= 1e9:
        return f"{size / 1e9:,.1f} GB"
    return f"{size / 1e6:.1f} MB" if size >= 1e6 else f"{size / 1e3:.0f} kB"
