"""The command that takes a secret out of the store."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from taskdb.base.textfile import read_text
from taskdb.cli.options import client, json_option
from taskdb.cli.output import count, paint, show
from taskdb.cli.table import table

if TYPE_CHECKING:
    from taskdb.owner_types import Redaction

_MOST_BYTES = 2**20
_IDS_SHOWN = 8


# Any other word may be the secret, which click's own errors would repeat.
@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("words", nargs=-1, metavar="-")
@click.option("--dry-run", is_flag=True, help="Show where it is, and change nothing.")
@json_option
def redact(words: tuple[str, ...], dry_run: bool, as_json: bool) -> None:
    """Replace a leaked secret wherever the store holds it.

    It is read from standard input, and not shown at a terminal. This is for the owner, and can't be undone. It says
    what it can't rewrite, so revoke the secret too.

    \b
    Examples:
      AGENT_NAME=owner task-db redact -
      AGENT_NAME=owner task-db redact - --dry-run < deploy_key
    """
    if words != ("-",):
        raise click.UsageError(
            "Write `task-db redact -`, and give the secret on standard input. "
            "On the command line, other users and your shell's history see it."
        )
    with _unseen_typing():
        secret = read_text("-", limit=_MOST_BYTES, is_prose=True)
    show(client().redact(secret, dry_run=dry_run), as_json, _report)


@contextmanager
def _unseen_typing() -> Iterator[None]:
    """getpass reads one line, and would leave the rest of a pasted key for the shell to run."""
    if not sys.stdin.isatty():
        yield
        return
    import termios

    before, silent = termios.tcgetattr(sys.stdin), termios.tcgetattr(sys.stdin)
    silent[3] &= ~termios.ECHO
    termios.tcsetattr(sys.stdin, termios.TCSADRAIN, silent)
    try:
        print("Paste the secret, then press Enter and Ctrl-D. It isn't shown.", file=sys.stderr, flush=True)
        yield
    finally:
        termios.tcsetattr(sys.stdin, termios.TCSAFLUSH, before)


def _report(done: Redaction) -> Iterator[str]:
    if done["replaced"]:
        yield f"{'Would replace' if done['dry_run'] else 'Replaced'} it in {count(done['rows'], 'stored value')}:"
        rows = [[item["place"], f"{item['rows']:,}", _ids(item["tasks"])] for item in done["replaced"]]
        yield from (f"  {line}" for line in table(["WHERE", "VALUES", "TASKS"], rows))
    else:
        yield "Found nothing that can be replaced." if done["kept"] else "Found it nowhere in the store."
    if done["kept"]:
        yield paint("\nStill in the store:", "red")
        for kept in done["kept"]:
            yield _limit(kept["place"], kept["reason"], kept["tasks"])
    yield "\nOut of reach:"
    for item in done["out_of_reach"]:
        yield _limit(item["place"], item["reason"], item["tasks"])
    yield "\nRevoke the secret: whoever has read it still knows it."


def _limit(place: str, reason: str, tasks: list[str]) -> str:
    return f"  {place}: {reason}" + (f" Tasks: {_ids(tasks)}" if tasks else "")


def _ids(tasks: list[str]) -> str:
    more = f" and {len(tasks) - _IDS_SHOWN:,} more (--json has all)" if len(tasks) > _IDS_SHOWN else ""
    return " ".join(task[:8] for task in tasks[:_IDS_SHOWN]) + more
