"""What to say about a command that doesn't exist."""

from collections.abc import Iterable
from difflib import get_close_matches

# Other trackers' words. By spelling alone, "pause" would suggest "prune", and "delete" "release".
_BY_MEANING = {
    "create new": "add",
    "edit modify set rename move": "update",
    "close complete finish": "done",
    "rm remove delete drop": "cancel",
    "comment annotate": "note",
    "get view info": "show",
    "find": "search",
    "next todo": "ready",
    "status": "brief",
    "log history": "events",
    "help": "--help",
    "pause stop": "update ID --status paused",
    "reopen": "start ID --reason reopen",
    "assign": "update ID --assignee AGENT",
    "defer snooze postpone": "update ID --not-before WHEN",
    "unclaim": "release ID",
    "report": "submit ID --summary TEXT",
    "verify": "verdict ID --accept",
    "summary": "show ID",
    "tag label": "update ID --tag NAME",
}


def unknown_command(typed: str, commands: Iterable[str]) -> str:
    word = typed.lower()
    meant = [command for words, command in _BY_MEANING.items() if word in words.split()]
    meant = meant or get_close_matches(word, commands, n=1)
    return f"No such command {typed!r}." + (f" Did you mean {meant[0]!r}?" if meant else "")
