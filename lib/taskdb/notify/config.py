"""The notification settings, checked."""

import re
from dataclasses import dataclass, field
from datetime import datetime, time
from zoneinfo import ZoneInfo, available_timezones

from taskdb.base.dates import Unclear, relative_date
from taskdb.base.settings import Settings
from taskdb.db.dsn import parse_dsn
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

    def seconds_left(self, moment: time) -> int:
        return ((self.end.hour - moment.hour) * 3600 + (self.end.minute - moment.minute) * 60 - moment.second) % 86400


@dataclass(frozen=True)
class DigestTime:
    """When the digest is sent: after runs, daily, or never."""

    after_runs: bool = False
    daily_at: time | None = None
    # The owner's, where the machine's is another.
    zone: ZoneInfo | None = None

    @classmethod
    def parse(cls, text: str) -> "DigestTime":
        words = text.lower().split()
        if words in (["runs"], ["off"], ["none"], ["never"]):
            return cls(after_runs=words == ["runs"])
        zones = {name.lower(): name for name in available_timezones()} if words[1:] and len(words[-1]) > 2 else {}
        zone = ZoneInfo(zones[words.pop()]) if zones and words[-1] in zones else None
        clock = " ".join(words).replace(".", ":") + ":00" * "".join(words).isdecimal()
        try:
            moment = relative_date(f"today {clock}", datetime.now().astimezone())
        except Unclear:
            moment = None
        if not isinstance(moment, datetime):
            hint = 'Write 07:30, "07:30 Europe/Berlin", runs or off.'
            raise Invalid(f"TASKS_NOTIFY_DIGEST {text[:40]!r} is not a time of day with a known zone", hint)
        return cls(daily_at=moment.time(), zone=zone)

    def as_args(self) -> dict[str, object]:
        offset = datetime.now().astimezone(self.zone).utcoffset()
        return {
            "after_runs": self.after_runs,
            "daily_at": self.daily_at and self.daily_at.hour * 60 + self.daily_at.minute,
            "utc_offset": int(offset.total_seconds() // 60) if offset else 0,
        }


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
    digest: DigestTime = DigestTime(after_runs=True)
    # Whether to listen for commands, and not only while a decision is open.
    commands: bool = False
    # Of the store. It is masked in messages, like the token.
    password: str = field(default="", repr=False)

    @property
    def bot(self) -> str:
        """The bot's own id."""
        start = self.token.partition(":")[0]
        return start if start.isdecimal() and len(start) <= 18 else "0"

    def is_quiet_now(self) -> bool:
        return self.quiet_seconds() > 0

    def quiet_seconds(self) -> int:
        """How long the quiet hours still last."""
        now = datetime.now().astimezone(self.digest.zone).time()
        return self.quiet.seconds_left(now) if self.quiet and self.quiet.covers(now) else 0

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
            digest=DigestTime.parse(settings.get("TASKS_NOTIFY_DIGEST") or "runs"),
            commands=_wants_commands(settings) and owner is not None,
            password=parse_dsn(settings.dsn or "").get("password", ""),
        )


def _wants_commands(settings: Settings) -> bool:
    """A token from an agent host's env file is that host's bot, and the host reads its updates."""
    choice = (settings.get("TELEGRAM_COMMANDS") or "").lower()
    if choice not in ("", "on", "yes", "true", "1", "off", "no", "false", "0"):
        raise Invalid("TELEGRAM_COMMANDS is neither on nor off", "Set it to on or off, or unset it.")
    return choice in ("on", "yes", "true", "1") if choice else not settings.is_the_hosts("TELEGRAM_BOT_TOKEN")
