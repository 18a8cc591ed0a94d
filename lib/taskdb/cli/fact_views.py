"""Facts on a terminal. A fact is never cut, because its reader decides whether agents may believe it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from taskdb.base.terminal_text import one_line
from taskdb.cli.output import paint
from taskdb.cli.quoting import quote

if TYPE_CHECKING:
    from taskdb.types import Fact, Remembered


def entry(fact: Fact) -> Iterator[str]:
    origin = f" during task {fact['task_id'][:8]}" if fact["task_id"] else ""
    about = f"{_subject(fact)}, by {fact['author']}{origin} on {fact['created_at'][:10]}, for {_audience(fact)}"
    yield f"{paint(fact['id'][:8], 'dim')}  {paint('[held] ' * fact['held'], 'yellow')}{about}"
    yield from quote(fact["text"])


def listed(facts: Sequence[Fact], repo: str | None) -> Iterator[str]:
    for fact in facts:
        yield from entry(fact)
    if not facts:
        yield f'Nothing is remembered{f" about {repo}" if repo else ""}. Add a fact with: task-db remember "TEXT"'
    elif any(fact["held"] for fact in facts):
        yield paint("A held fact is in no brief or prompt until `task-db retry ID` lets it go.", "dim")


def found(facts: Sequence[Fact]) -> Iterator[str]:
    if facts:
        yield from ("", paint("Remembered", "bold"), *listed(facts, None))


def remembered(fact: Remembered) -> Iterator[str]:
    verb = "Already remembered" if fact["existed"] else "Remembered"
    yield f"{verb} {fact['id'][:8]} {_subject(fact)}, for {_audience(fact)}."
    if fact["held"]:
        yield "It is held until the owner lets it go."
    elif fact["viewers"] == [fact["author"]] and not fact["task_id"]:
        yield paint("To tell every agent, and workers under other names, repeat it with AGENT_NAME=owner.", "dim")


def let_go(facts: Sequence[Fact]) -> Iterator[str]:
    return (f"Fact {fact['id'][:8]} is now told to {_audience(fact)}: {one_line(fact['text'])}" for fact in facts)


def forgotten(fact: Fact) -> Iterator[str]:
    yield f"Forgot {fact['id'][:8]}: {one_line(fact['text'])}"


def _subject(fact: Fact) -> str:
    # The path of a fact that every agent sees is stored as a digest.
    path = None if fact["viewers"] == ["*"] else fact["repo_path"]
    return f"about {path or fact['repo'] or 'no repository'}"


def _audience(fact: Fact) -> str:
    return " and ".join(name.replace("*", "every agent").replace("#", "the team ") for name in fact["viewers"])
