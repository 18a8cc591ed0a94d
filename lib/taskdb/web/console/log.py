"""A task's messages, a stretch at a time. log.js joins the stretches as the reader scrolls."""

import json
import re
from dataclasses import dataclass

from fastapi import APIRouter, Request, Response

from taskdb.base.terminal_text import one_line
from taskdb.client import Client
from taskdb.queue_types import Message
from taskdb.web.rendering import page
from taskdb.web.site import client_of

router = APIRouter()

_MOST_MESSAGES, _MOST_CHARACTERS = 200, 60_000


@dataclass
class Stretch:
    messages: list[tuple[Message, str]]
    has_earlier: bool
    has_later: bool


@router.get("/tasks/{task_id}/log")
def log(
    request: Request, task_id: str, attempt: int | None = None, before: int | None = None, after: int | None = None
) -> Response:
    client = client_of(request)
    task = client.call("task_show", {"id": task_id, "limit": 1})
    stretch = stretch_of(client, task["id"], attempt, before, after)
    return page(request, "log_page", task=task, log=stretch, only=attempt, from_start=after is not None)


def stretch_of(
    client: Client, task_id: str, attempt: int | None = None, before: int | None = None, after: int | None = None
) -> Stretch:
    """The first messages `after` one, or else the last, as many as fit. Each is whole."""
    forwards = after is not None
    args = {"after": str(after)} if forwards else {"last": True, "before": before}
    found = client.call("message_list", {"id": task_id, "attempt": attempt, "limit": _MOST_MESSAGES + 1, **args})[
        "items"
    ]
    room, messages = _MOST_CHARACTERS, []
    for message in (found if forwards else found[::-1])[:_MOST_MESSAGES]:
        messages.append((message, text := _text(message)))
        if (room := room - len(text)) <= 0:
            break
    has_more = len(messages) < len(found)
    return Stretch(messages, bool(after), has_more) if forwards else Stretch(messages[::-1], has_more, bool(before))


def _text(message: Message) -> str:
    text = message["payload"].get("text")
    text = text if isinstance(text, str) else json.dumps(message["payload"], ensure_ascii=False)
    return "\n".join(
        one_line(line.expandtabs(4)) for line in re.split(r"\r?\n", re.sub(r"\x1b\[[0-9;]*[mK]", "", text))
    )
