"""The notification settings, checked."""

import re
from dataclasses import dataclass, field
from datetime import datetime, time

from taskdb.base.settings import Settings
from taskdb.errors import Invalid


@dataclass(frozen=True)
class QuietHours:
    start: time
    end: time

    @classmethod
    def parse(cls, text: str) -> "QuietHours":
        clock = r"(\d\d?)(?:[:.](\d\d))?"
        match = re.fullmatch(rf"\s*{clock}\s*(?:[-\u2013\u2014]|to)\s*{clock}\s*", text)
        numbers = [int(part or 0) for part in match.groups()] if match else []
        if not numbers or max(numbers[::2]) > 24 or max(numbers[1::2]) > 59:
            raise Invalid(f"TASKS_NOTIFY_QUIET {text[:40]!r} is not a span of time", "Write it as 22:00-07:00.")
        return cls(time(numbers[0] % 24, numbers[1]), time(numbers[2] % 24, numbers[3]))

    def covers(self, moment: time) -> bool:
        if self.start <= self.end:
            return self.start <= moment < self.end
        return moment >= self.start or moment < self.end

    def seconds_left(self) -> int:
        now = datetime.now().astimezone()
        return (datetime.combine(now, self.end, now.tzinfo) - now).seconds


@dataclass(frozen=True)
class NotifyConfig:
    token: str = field(repr=False)
    chat: str
    thread: int | None
    # The Telegram user whose presses and replies count.
    owner: str | None
    api_url: str
    mute: list[str]
    quiet: QuietHours | None

    def is_quiet_now(self) -> bool:
        return self.quiet is not None and self.quiet.covers(datetime.now().astimezone().time())

    @classmethod
    def load(cls, settings: Settings) -> "NotifyConfig":
        token, chat = settings.get("TELEGRAM_BOT_TOKEN"), settings.get("TELEGRAM_CHAT_ID")
        if not (token and chat):
            raise Invalid(
                f"{'TELEGRAM_CHAT_ID' if token else 'TELEGRAM_BOT_TOKEN'} is not set",
                f"Set TELEGRAM_BOT_TOKEN and TELEGRAM_CHAT_ID, for example in {settings.config_file}.",
            )
        # It becomes part of an address.
        if not re.fullmatch(r"[\w:-]+", token, re.ASCII):
            raise Invalid("TELEGRAM_BOT_TOKEN has characters that no token has", "Copy it from @BotFather again.")
        thread = settings.get("TELEGRAM_THREAD_ID")
        if thread and not thread.isdecimal():
            raise Invalid("TELEGRAM_THREAD_ID is not a number", "Give the id of a topic in the group, or unset it.")
        api_url = settings.get("TELEGRAM_API_URL") or "https://api.telegram.org"
        if not api_url.startswith(("http://", "https://")):
            raise Invalid("TELEGRAM_API_URL is not a web address", "Start it with https:// or http://, or unset it.")
        # A private chat has its user's id.
        owner = settings.get("TELEGRAM_OWNER_ID") or (chat if chat.isdecimal() else None)
        owner = None if owner == "none" else owner
        if owner and not owner.isdecimal():
            raise Invalid("TELEGRAM_OWNER_ID is not a number", "Give your Telegram user's id, not its name.")
        quiet = settings.get("TASKS_NOTIFY_QUIET")
        return cls(
            token=token,
            chat=chat,
            thread=int(thread) if thread else None,
            owner=owner,
            api_url=api_url.rstrip("/"),
            mute=re.findall(r"(?i)in progress|[^\s,;]+", settings.get("TASKS_NOTIFY_MUTE") or ""),
            quiet=QuietHours.parse(quiet) if quiet else None,
        )
