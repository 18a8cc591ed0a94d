"""A checked task's stored diff."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

from taskdb.cli.output import paint, warn
from taskdb.wording.proof import diff_lines

if TYPE_CHECKING:
    from taskdb.queue_types import Diff

_STYLES = {"file": "bold", "hunk": "cyan", "added": "green", "removed": "red"}


def print_diff(found: Diff) -> None:
    """A pipe gets it as it is stored, for `git apply`. A terminal gets no control characters."""
    if sys.stdout.isatty():
        print(*(paint(line, _STYLES.get(kind)) for kind, line in diff_lines(found["diff"])), sep="\n")
    else:
        sys.stdout.write(found["diff"])
    sys.stdout.flush()
    if found["is_cut"]:
        warn("The diff was cut at the limit, so this is only its start. Git has all of the change.")
