"""Messages that ask the owner for something: their text and buttons, and what a press on one means."""

import re
from dataclasses import dataclass
from typing import Any

from taskdb.base.terminal_text import lines
from taskdb.notify.messages import Change, change_line, shortened

Buttons = list[list[dict[str, str]]]

# The first letter of a press's data, the task, the question or attempt, and the choice. At most 64 bytes.
_PRESS = re.compile(r"([qv]):([0-9a-f]{32}):([0-9]{1,9}):([1-8]|accept|retry|reject)")


@dataclass(frozen=True)
class Press:
    is_answer: bool
    task_id: str
    number: int
    choice: str


def parse_press(data: object) -> Press | None:
    """Anyone can send any data, so it is only a request."""
    match = _PRESS.fullmatch(data) if isinstance(data, str) else None
    if match is None or (match[1] == "q") != match[4].isdecimal():
        return None
    return Press(match[1] == "q", match[2], int(match[3]), match[4])


def compose_prompt(change: Change, prompt: dict[str, Any], is_heard: bool) -> tuple[str, Buttons]:
    """`is_heard` is False where no user is known to be the owner. A character may take two of the 4,096 units."""
    task, heading = change["task_id"].replace("-", ""), change_line(change, 200)
    if "question" in prompt:
        question = "\n".join(lines(prompt["text"]))
        question = question if len(question) <= 900 else question[:899] + "…"
        options = [shortened(option, 100) for option in prompt["options"]]
        # Taking out paths and addresses can make two options read the same.
        if not is_heard or len(set(options)) < len(options):
            listed = "".join(f"\n{number}. {option}" for number, option in enumerate(options, 1))
            return f"{heading}\n\n{question}{listed}\n\nAnswer in the console, or with `task-db answer`.", []
        buttons = [
            [{"text": option, "callback_data": f"q:{task}:{prompt['question']}:{number}"}]
            for number, option in enumerate(options, 1)
        ]
        how = "Press a button, or reply" if buttons else "Reply"
        return f"{heading}\n\n{question}\n\n{how} to this message.", buttons

    failed = sum(not check["ok"] for check in prompt["checks"])
    if prompt["reported_failure"]:
        evidence = "The worker reports a failure."
    elif prompt["checks"]:
        rest = f", {len(prompt['unchecked'])} unchecked" if prompt.get("unchecked") else ""
        evidence = f"Checks: {len(prompt['checks']) - failed} passed, {failed} failed{rest}."
    else:
        evidence = "It is unchecked: its criteria are only prose." if prompt.get("unchecked") else ""
    choices = {"accept": "Accept", "retry": "Send back", "reject": "Reject"}
    row = [
        {"text": label, "callback_data": f"v:{task}:{prompt['attempt']}:{choice}"}
        for choice, label in choices.items()
        if not (choice == "accept" and prompt["reported_failure"])
    ]
    return "\n\n".join(filter(None, [heading, shortened(prompt["text"] or "", 600), evidence])), [
        row
    ] if is_heard else []
