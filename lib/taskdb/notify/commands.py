"""The owner's commands. Each returns the text of its reply, and any buttons."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from taskdb.errors import Conflict, Invalid
from taskdb.notify.chat import Chat
from taskdb.notify.digest import digest_message, status_text
from taskdb.notify.messages import Buttons, shortened
from taskdb.wording.repos import repo_label

_HELP = """\
/add TITLE adds a task for the worker that ran last. Further lines describe it. Put repo:NAME before or after the \
title for another repository.
/digest shows what needs you, with a button for each.
/retry ID NOTE tries a task again, or lets a held one go. The note is optional, and the agent reads it.
/status says what each worker does.
To answer a question in your own words, reply to its message."""
# A phone turns two hyphens into a dash, and capitalises what it can.
_REPO = r"(?:repo[:=] ?|(?:--|[\u2013\u2014])repo[ =])([\w./~+%-]+)"


@dataclass(frozen=True)
class Request:
    words: str
    # The same each time that Telegram delivers this message.
    key: str


def _add(chat: Chat, request: Request) -> tuple[str, Buttons]:
    title, _, description = request.words.partition("\n")
    named = re.search(rf"^{_REPO}(?:\s|$)|\s{_REPO}\s*$", title, re.IGNORECASE)
    if named:
        title = title[: named.start()] + title[named.end() :]
    if not title.strip():
        title, _, description = description.strip().partition("\n")
    if not title.strip():
        raise Invalid("the task has no title", "Write it after the command: /add Fix the login page")

    target = chat.owner.call("task_defaults", {"repo": _known_repo(chat, named[1] or named[2]) if named else None})
    task = chat.owner.add(
        title.strip(),
        description=description.strip() or None,
        repo=target["repo"],
        assignee=target["assignee"],
        idempotency_key=request.key,
        no_notify=True,
    )
    where = f"in {repo_label(task)}" if task["repo"] else "in no repository"
    if not task["assignee"]:
        outlook = "No worker will take it until you assign it to an agent, in the console."
    elif target["worker"] in ("running", "parked"):
        outlook = f"A worker is {target['worker']} there."
    else:
        outlook = "No worker runs there now, so it waits for the next."
    others = [repo for repo in target["repos"] if repo != target["repo"]][:3]
    choice = (
        f"For another repository, add {' or '.join(f'repo:{repo}' for repo in others)}." if others and not named else ""
    )
    added = f"Added {task['id'][:8]} {where}, for {task['assignee'] or 'nobody'}. {outlook}"
    return "\n".join(filter(None, (added, chat.owner.show(task["id"])["url"], choice))), []


def _known_repo(chat: Chat, name: str) -> str:
    """A slip of the thumb would make a task that no worker ever takes. A whole path is taken as it is."""
    known: list[str] = chat.owner.call("task_defaults")["repos"]
    wanted = name.lower().strip("/")
    matches = [repo for repo in known if wanted in (repo.lower().strip("/"), repo.lower().rpartition("/")[2])]
    if len(paths := [repo for repo in matches if "/" in repo]) > 1:
        raise Conflict(f"several repositories are called {name}", f"Name one of: {', '.join(paths)}.")
    if matches or "/" in name or not known or chat.owner.call("task_list", {"repo": name, "limit": 1})["items"]:
        return (paths or matches or [name])[0]
    raise Invalid(
        f"no recent task or worker is in a repository called {name[:64]}",
        f"There are: {', '.join(known[:10])}. For a new one, give its whole path, as in repo:acme/api.",
    )


def _retry(chat: Chat, request: Request) -> tuple[str, Buttons]:
    if not request.words:
        raise Invalid("no task was named", "Write /retry ID, and a note if you like. /digest lists what has failed.")
    task_id, *note = request.words.split(maxsplit=1)
    return retry(chat, task_id.strip("(),:"), note="".join(note) or None, idempotency_key=request.key), []


def retry(chat: Chat, task_id: str, **terms: object) -> str:
    task = chat.owner.call("notify_retry", {"id": task_id, **terms})
    name = f"{shortened(task['title'], 80)} ({task['id'][:8]})"
    if not task["changed"]:
        return f"{name} is {task['was']}, and needed no retry."
    what = "Let go" if task["was_held"] else "Stopped, to begin again" if task["was"] == "in_progress" else "Retrying"
    return f"{what}: {name}." + " It is still blocked." * bool(task["blocked"])


COMMANDS: dict[str, Callable[[Chat, Request], tuple[str, Buttons]]] = {
    "add": _add,
    "digest": lambda chat, _: digest_message(chat.owner.call("notify_digest"), is_heard=True),
    "retry": _retry,
    "status": lambda chat, _: (status_text(chat.owner.call("notify_digest")), []),
    "help": lambda _chat, _: (_HELP, []),
    # Telegram's Start button sends this.
    "start": lambda _chat, _: (_HELP, []),
}
