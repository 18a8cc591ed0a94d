"""What a press on one of our buttons does."""

from typing import Any

from taskdb.errors import Conflict, TaskDBError, Unavailable
from taskdb.notify.buttons import Press, parse_press
from taskdb.notify.chat import Chat, Place
from taskdb.notify.commands import retry


def on_press(chat: Chat, pressed: dict[str, Any]) -> bool:
    """Returns whether the button was ours."""
    if (press := parse_press(pressed.get("data"))) is None:
        return False
    if str(pressed["from"]["id"]) != chat.config.owner:
        chat.telegram.acknowledge(pressed["id"], "That is for the owner to decide.", is_refusal=True)
        return True
    place = Place.of(pressed["message"]) if "message" in pressed else Place(chat.config.chat, chat.config.thread)
    try:
        chat.telegram.acknowledge(pressed["id"], _act(chat, press, place))
    except Unavailable:
        raise
    except TaskDBError as error:
        chat.telegram.acknowledge(pressed["id"], f"Not done: {_why_not(chat, press, error)}", is_refusal=True)
    chat.close_decided(place.chat)
    return True


def _act(chat: Chat, press: Press, place: Place) -> str:
    match press.action:
        case "answer":
            chat.owner.answer(press.id, option=int(press.choice), question=press.number)
            return chat.outcome(press.id, question=press.number) or "Answered."
        case "verdict":
            accept, again = press.choice == "accept", press.choice == "retry"
            task = chat.owner.verdict(press.id, accept, "decided on Telegram", retry=again, attempt=press.number)
            if not task["changed"]:
                raise Conflict("you had already given this verdict", "")
            return f"The order is {task['status']}."
        case "retry":
            return retry(chat, press.id, attempt=press.number)
        case "fact" if press.choice == "keep":
            chat.owner.retry_many([press.id])
            return "Agents will be told this fact."
        case "fact":
            chat.owner.forget(press.id)
            return "The fact is forgotten."
        case _:
            if (waiting := chat.store.call("notify_prompts", {"id": press.id})["open"]) is None:
                raise Conflict("that task no longer waits for a decision", "")
            chat.ask_again(place, waiting)
            return "It is at the end of the chat."


def _why_not(chat: Chat, press: Press, error: TaskDBError) -> str:
    if press.action == "answer" and (outcome := chat.outcome(press.id, question=press.number)):
        return f"that question is already answered or closed. {outcome}"
    if press.action == "verdict" and (outcome := chat.outcome(press.id, attempt=press.number)):
        return f"that submission is already decided. {outcome}"
    return f"{error.message}."
