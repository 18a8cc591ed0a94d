"""Commands for the start and the end of a session."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from taskdb.base.textfile import read_json
from taskdb.brief import brief_text
from taskdb.cli.options import all_repos_option, client, json_option, repo_here
from taskdb.cli.output import count, json_text, show
from taskdb.git_repo import current_repo

if TYPE_CHECKING:
    from taskdb.types import Pruned, Restored, SessionEnd

_EXPLANATIONS = {
    "updated": "Given the list's status",
    "kept": "Left as they are, because their status in the store wins (`update` changes it)",
    "untrusted": "Skipped as untrusted inbox tasks (--include-inbox takes them)",
    "gone": "Skipped, because they were pruned or are no longer yours",
    "typed": "Skipped, because a saved list doesn't hold a typed task's input",
    "order": "Skipped, because an order is posted only with `add`",
    "foreign": "Skipped, because only the agent who made them can restore them",
}


@click.command()
@click.option("--repo", metavar="NAME", help="Keep to this repository instead of the current one.")
@all_repos_option
@json_option
def brief(repo: str | None, all_repos: bool, as_json: bool) -> None:
    """What a fresh session reads first, in under 8,000 characters.

    It shows what you were doing with its last notes, what is paused, and what is ready.

    \b
    Example:
      task-db brief
    """
    show(client().brief(repo_here(repo, all_repos)), as_json, lambda result: [brief_text(result)])


@click.command()
@json_option
def pending(as_json: bool) -> None:
    """Print every open task as a JSON array.

    \b
    Example:
      task-db pending > pending.json
    """
    print(json_text(client().pending()))


@click.command()
@click.argument("file", type=click.Path(readable=False, allow_dash=True))
@click.option("--include-inbox", is_flag=True, help="Take inbox tasks too. They stay untrusted.")
@json_option
def restore(file: str, include_inbox: bool, as_json: bool) -> None:
    """Bring back a saved list, without overwriting newer state.

    FILE is the output of `pending`, or an agent host's own list, {"todos": [...]}; - reads standard
    input. It restores all or nothing, and is safe to repeat.

    \b
    Example:
      task-db restore pending.json
    """
    result = client().restore(read_json(file), include_inbox=include_inbox, default_repo=current_repo())
    show(result, as_json, _restored)


@click.command("save-end")
@json_option
def save_end(as_json: bool) -> None:
    """Archive finished tasks, and report what remains.

    \b
    Example:
      task-db save-end
    """
    show(client().save_end(), as_json, _saved)


@click.command()
@click.option("--older-than", default="90d", show_default=True, metavar="AGE", help="Time spent in the archive.")
@click.option("--dry-run", is_flag=True, help="Only count.")
@json_option
def prune(older_than: str, dry_run: bool, as_json: bool) -> None:
    """Delete old tasks from the archive.

    \b
    Examples:
      task-db prune --older-than 90d
      task-db prune --older-than "2 weeks" --dry-run
    """
    show(client().prune(older_than, dry_run=dry_run), as_json, _pruned)


def _restored(result: Restored) -> Iterator[str]:
    yield (
        f"Restored: {result['created']} created, {result['updated']} updated, "
        f"{result['unchanged']} unchanged, {result['skipped']} skipped."
    )
    for outcome, explanation in _EXPLANATIONS.items():
        entries = enumerate(result["items"], 1)
        if ids := [(entry["id"] or "")[:8] or f"entry {n}" for n, entry in entries if entry["outcome"] == outcome]:
            yield f"{explanation}: {', '.join(ids[:10])}{f' and {len(ids) - 10:,} more' if ids[10:] else ''}"


def _saved(result: SessionEnd) -> Iterator[str]:
    yield f"Archived {count(result['archived'], 'task')}."
    parts = [f"{number:,} {status}" for status, number in sorted(result["remaining_by_status"].items()) if number]
    yield f"Remaining for the next session: {', '.join(parts) or 'nothing'}."


def _pruned(result: Pruned) -> Iterator[str]:
    yield f"{'Would prune' if result['dry_run'] else 'Pruned'} {count(result['pruned'], 'archived task')}."
    if result["kept"]:
        yield f"Kept {result['kept']:,} that an open task or a story still needs."
