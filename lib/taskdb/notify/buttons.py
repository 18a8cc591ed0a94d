"""What a button carries: its action, a task or a fact, the question or attempt that it was sent for, and the choice."""

import re
from dataclasses import dataclass
from typing import Literal
from uuid import UUID

Action = Literal["answer", "verdict", "open", "retry", "fact"]

# Each action's letter, and its choices. With the id and the number, that is at most Telegram's 64 bytes.
_FORMS: dict[Action, tuple[str, str]] = {
    "answer": ("q", "[1-8]"),
    "verdict": ("v", "accept|retry|reject"),
    "open": ("o", ""),
    "retry": ("r", ""),
    "fact": ("f", "keep|forget"),
}


@dataclass(frozen=True)
class Press:
    action: Action
    id: str
    number: int = 0
    choice: str = ""

    def button(self, label: str) -> dict[str, str]:
        data = f"{_FORMS[self.action][0]}:{self.id.replace('-', '')}:{self.number}:{self.choice}"
        return {"text": label, "callback_data": data}


def parse_press(data: object) -> Press | None:
    """Anyone can send any data, so it is only a request."""
    for action, (letter, choices) in _FORMS.items():
        if match := re.fullmatch(rf"{letter}:([0-9a-f]{{32}}):([0-9]{{1,9}}):({choices})", str(data)):
            return Press(action, str(UUID(match[1])), int(match[2]), match[3])
    return None
