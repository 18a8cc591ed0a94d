"""Messages that ask the owner for something: their text and buttons."""

from collections.abc import Iterator
from typing import Any

from taskdb.base.terminal_text import lines
from taskdb.notify.buttons import Press
from taskdb.notify.messages import LIMIT, Buttons, Change, change_line, shortened, units
from taskdb.wording.usage import usage_text

# For the line that says what was decided, which an edit adds.
_OUTCOME_ROOM = 300
_VERDICTS = {"accept": "Accept", "retry": "Send back", "reject": "Reject"}


def compose_prompt(change: Change, prompt: dict[str, Any], is_heard: bool) -> tuple[str, Buttons]:
    """`is_heard` is False where no user is known to be the owner."""
    task = change["task_id"]
    ending, buttons = (_question if "question" in prompt else _review)(task, prompt, is_heard)
    link = prompt.get("url") or (f"`task-db show {task[:8]} --diff` has the change." if prompt.get("work") else "")
    parts = [change_line(change, 200), "\n".join(lines(prompt["text"] or "")), "\n".join(_facts(prompt)), ending, link]
    if prompt.get("kind") == "approval":
        parts[1] = parts[1].replace(f" `task-db show {task[:8]} --diff` has the change. ", "\n")
    parts[1] = _cut(parts[1], 900)
    # A character may take two of Telegram's units. The question, the facts and the options give way, longest first.
    while units(text := "\n\n".join(filter(None, parts))) > LIMIT - _OUTCOME_ROOM:
        longest = max((1, 2, 3), key=lambda place: units(parts[place]))
        parts[longest] = _cut(parts[longest], len(parts[longest]) * 9 // 10)
    return text, buttons


def _question(task: str, prompt: dict[str, Any], is_heard: bool) -> tuple[str, Buttons]:
    options = [shortened(option, 100) for option in prompt["options"]]
    # Taking out paths and addresses can make two options read the same.
    if not is_heard or len(set(options)) < len(options):
        listed = "".join(f"{number}. {option}\n" for number, option in enumerate(options, 1))
        return f"{listed}Answer in the console, or with `task-db answer`.", []
    buttons = [Press("answer", task, prompt["question"], str(n)).button(option) for n, option in enumerate(options, 1)]
    if prompt.get("kind") == "approval":
        return "To send it back with a note, reply to this message.", [buttons]
    return f"{'Press a button, or reply' if buttons else 'Reply'} to this message.", [[button] for button in buttons]


def _review(task: str, prompt: dict[str, Any], is_heard: bool) -> tuple[str, Buttons]:
    row = [
        Press("verdict", task, prompt["attempt"], choice).button(label)
        for choice, label in _VERDICTS.items()
        if not (choice == "accept" and prompt["reported_failure"])
    ]
    return ("Accept and Reject are final.", [row]) if is_heard else ("", [])


def _facts(prompt: dict[str, Any]) -> Iterator[str]:
    if prompt.get("work"):
        yield from _work(prompt["work"])
    if "attempt" in prompt:
        failed = sum(not check["ok"] for check in prompt["checks"])
        if prompt["reported_failure"]:
            yield "The worker reports a failure."
        elif prompt["checks"]:
            rest = f", {len(prompt['unchecked'])} unchecked" if prompt.get("unchecked") else ""
            yield f"Criteria: {len(prompt['checks']) - failed} passed, {failed} failed{rest}."
        elif prompt.get("unchecked"):
            yield "It is unchecked: its criteria are only prose."
        if prompt.get("opinion"):
            yield f"A model's opinion: {prompt['opinion']}. {shortened(prompt['opinion_words'] or '', 400)}".rstrip()
    if prompt.get("work") or "attempt" in prompt:
        yield f"Cost: {usage_text(prompt.get('usage')) or 'not reported'}"


def _work(work: dict[str, Any]) -> Iterator[str]:
    if diff := work["diff"]:
        files = f"{'at least ' * work['diff_is_cut']}{diff['files']:,} file{'s' * (diff['files'] != 1)}"
        names = ", ".join(shortened(name or "?", 60) for name in diff["names"])
        more = ", …" * (diff["files"] > len(diff["names"]))
        yield f"Changes {files}, +{diff['added']:,} -{diff['removed']:,}: {names}{more}"
    checks = sorted(work["checks"], key=lambda check: not check["exit_code"])
    for check in checks[:4]:
        yield f"Check {'failed' if check['exit_code'] else 'passed'}: {shortened(check['command'], 70)}"
    if len(checks) > 4:
        yield f"… and {len(checks) - 4} more checks"
    if work["judge"] or work["judge_words"]:
        words = shortened(" ".join((work["judge_words"] or "").split()), 500)
        yield f"Judge: {work['judge'] or 'no verdict'}. {words}".rstrip()


def _cut(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"
