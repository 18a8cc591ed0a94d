"""Which of a chat's messages are for us: the owner's commands, and replies to what we sent."""

import re
import time
from typing import Any

from taskdb.errors import TaskDBError, Unavailable
from taskdb.notify.chat import Chat, Place
from taskdb.notify.commands import COMMANDS, Request

# Telegram keeps a message for a day. By then the owner may have done the same in another way.
_FRESH_SECONDS = 10 * 60
_COMMAND = re.compile(r"/(\w+)(?:@(\w+))?(?:\s+(.*))?", re.DOTALL)
# How our own messages begin. Another program may write as the same bot.
_OUR_TEXT = re.compile(r"\[[\w.-]+\] |Digest (of|since) ")


def on_message(chat: Chat, message: dict[str, Any]) -> bool:
    """Returns whether it was for us."""
    if not isinstance(text := message.get("text"), str):
        return False
    place, is_owner = Place.of(message), str(message.get("from", {}).get("id")) == chat.config.owner
    replied_to = _replied_to(message)
    command = _COMMAND.fullmatch(text.strip())
    if command and command[2] and command[2].lower() != chat.bot_name.lower():
        return False
    if command and command[1].lower() in COMMANDS:
        if not (is_owner and chat.config.commands and chat.is_ours(place)):
            return False
        _run(chat, place, message, command[1].lower(), command[3] or "")
        return True
    if replied_to is None:
        return False

    asked = chat.store.call("notify_prompts", {"chat": place.chat, "message_id": str(replied_to["message_id"])})
    is_from_our_bot = str(replied_to.get("from", {}).get("id")) == chat.config.bot
    if not (asked or (is_from_our_bot and chat.is_ours(place) and _OUR_TEXT.match(replied_to.get("text", "")))):
        return False
    if is_owner and asked:
        chat.say(place, _answer(chat, asked["id"], asked["question"], text))
        chat.close_decided(place.chat)
    elif is_owner:
        chat.say(place, "That reply was not used. Only a question takes one; notes go in the console.")
    return True


def _replied_to(message: dict[str, Any]) -> dict[str, Any] | None:
    """In a topic, a message that is no reply is given as a reply to the one that opened the topic."""
    other: dict[str, Any] | None = message.get("reply_to_message")
    if other is None or "forum_topic_created" in other or other["message_id"] == Place.of(message).topic:
        return None
    return other


def _run(chat: Chat, place: Place, message: dict[str, Any], name: str, words: str) -> None:
    if "forward_origin" in message or "forward_date" in message:
        chat.say(place, f"That /{name} was forwarded, so it was not run. Type it to run it.")
    elif (age := time.time() - message["date"]) > _FRESH_SECONDS:
        chat.say(
            place, f"Your /{name} of {age / 60:,.0f} min ago was not run, as nothing listened then. Send it again."
        )
    else:
        key = f"telegram {chat.config.bot} {place.chat} {message['message_id']}"
        try:
            chat.say(place, *COMMANDS[name](chat, Request(words, key)))
        except Unavailable:
            raise
        except TaskDBError as error:
            chat.say(place, f"Not done: {error.message}. {error.hint}"[:1000])


def _answer(chat: Chat, task_id: str, question: int, text: str) -> str:
    try:
        answered = chat.owner.answer(task_id, text, question=question)
    except Unavailable:
        raise
    except TaskDBError as error:
        outcome = chat.outcome(task_id, question=question)
        return f"Not used: that question is closed. {outcome}" if outcome else f"Not answered: {error.message}."
    if answered.get("kind") == "approval":
        is_approved = (chat.owner.show(task_id)["landing"] or {"approved": False})["approved"]
        return f"{'Approved' if is_approved else 'Sent back with your words'} ({task_id[:8]})."
    return f"Answered ({task_id[:8]})."
