"""Commands for questions to the owner."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from taskdb.cli.detail_views import question_lines
from taskdb.cli.options import (
    attempt_option,
    client,
    json_option,
    no_notify_option,
    task_argument,
    task_ids,
    text_or_stdin,
)
from taskdb.cli.output import show, warn
from taskdb.client import Client

if TYPE_CHECKING:
    from taskdb.types import Page, Question


@click.command()
@task_argument
@click.argument("question", nargs=-1)
@click.option("--option", "-o", "options", metavar="TEXT", multiple=True, help="An answer to offer. Up to 8.")
@click.option("--wait", is_flag=True, help="Wait for the answer; exits 1 if none comes.")
@click.option("--timeout", type=click.FloatRange(0), metavar="SECONDS", help="Wait, but no longer than this.")
@attempt_option
@no_notify_option
@json_option
def ask(task_id: str, question: tuple[str, ...], wait: bool, timeout: float | None, as_json: bool, **more: Any) -> int:
    """Put a question to the owner. The task is blocked until the answer.

    With no QUESTION, --wait waits for the answer to the task's latest one.

    \b
    Example:
      task-db ask 3f2a "Drop the old column?" --option Yes --option "Not yet" --wait
    """
    waits = wait or timeout is not None
    if not (question or waits):
        raise click.UsageError("Give the QUESTION.")
    patience = wait if timeout is None else timeout
    with Client() if waits else client() as store:
        if question:
            asked = store.ask(task_id, text_or_stdin(" ".join(question)), wait=patience, **more)
        else:
            asked = store.wait_for_answer(task_id, patience)
    show(asked, as_json, question_lines)
    if waits and asked["answer"] is None:
        warn("No answer yet; the question stays open." if asked["open"] else "The task ended before an answer came.")
        return 1
    return 0


@click.command()
@task_argument
@click.argument("text", nargs=-1)
@click.option("--option", type=int, metavar="N", help="Answer with that option instead, counting from 1.")
@json_option
def answer(task_id: str, text: tuple[str, ...], option: int | None, as_json: bool) -> None:
    """As the owner, answer a task's question.

    \b
    Example:
      AGENT_NAME=owner task-db answer 3f2a "Yes, after the backup"
    """
    if bool(text) == (option is not None):
        raise click.UsageError("Give the answer's TEXT, or --option.")
    show(client().answer(task_id, text_or_stdin(" ".join(text)) or None, option=option), as_json, question_lines)


@click.command()
@click.argument("task_id", metavar="[ID]", required=False, shell_complete=task_ids)
@json_option
def questions(task_id: str | None, as_json: bool) -> None:
    """List the open questions, or all of one task's.

    \b
    Example:
      AGENT_NAME=owner task-db questions
    """
    show(client().questions(task_id), as_json, _questions)


def _questions(page: Page[Question]) -> Iterator[str]:
    yield from (line for item in page["items"] for line in question_lines(item)) if page["items"] else ["No questions."]
    if page["total"] > len(page["items"]):
        yield f"These are the latest. `task-db show {page['items'][0]['task_id'][:8]} --all` has every question."
