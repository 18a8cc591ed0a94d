"""How long the store keeps what ended tasks leave."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from taskdb.cli.options import admin, json_option
from taskdb.cli.output import show
from taskdb.wording.retention import counts_text

if TYPE_CHECKING:
    from taskdb.types import Retention

_REASONS = {
    "retryable": "that can be retried",
    "unlanded": "whose work has not landed",
    "needed": "that another task still builds on",
}


@click.command()
@click.option("--history", metavar="AGE", help="Keep events, and what prune leaves, for this long; or off.")
@click.option("--transcripts", metavar="AGE", help="Keep messages and checkpoints for this long; or off.")
@click.option("--diffs", metavar="AGE", help="Keep landed diffs and checks' output for this long; or off.")
@click.option("--dry-run", is_flag=True, help="Say what these ages would remove, and don't set them.")
@json_option
def retention(as_json: bool, **options: Any) -> None:
    """Show or set how long ended tasks keep their history, transcripts and diffs.

    At first everything is kept. An age counts from a task's end, and the sweep removes what is older, for
    good. Receipts stay, and so does all of a task that can be retried, has not landed, or is still needed.

    \b
    Examples:
      task-db retention --transcripts 30d --diffs 90d --history 1y --dry-run
      task-db retention --transcripts off
    """
    show(admin().retention(**options), as_json, _retention)


def _retention(result: Retention) -> Iterator[str]:
    for kind in ("history", "transcripts", "diffs"):
        age = result["ages"].get(kind)
        yield f"{kind.capitalize():12} {f'kept for {age} after a task ends' if age else 'kept for ever'}"
    if any(result["ages"].values()):
        verb = "would" if result["dry_run"] else "will"
        due = counts_text(result["due"])
        yield f"The sweep {verb} remove {due}." if due else "Nothing is due yet."
        if kept := [f"{number:,} {words}" for why, words in _REASONS.items() if (number := result["kept"].get(why))]:
            yield f"Old enough, but kept whole: {'; '.join(kept)}."
        if result["is_estimate"]:
            yield "These counts are estimated from a sample."
    if result["dry_run"]:
        yield "Nothing was set. Leave out --dry-run to set it."
