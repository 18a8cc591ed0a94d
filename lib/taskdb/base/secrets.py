"""Keeping the values of secret settings out of what is stored and shown."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

_SECRET_NAME = re.compile("TOKEN|SECRET|PASSWORD|API_?KEY|ACCESS_KEY|PRIVATE_KEY", re.IGNORECASE)


class Secrets:
    def __init__(self, environment: Mapping[str, str], more: Iterable[str] = ()) -> None:
        # A short value or a number, such as that of MAX_TOKENS, is no secret, and masking it would garble the rest.
        values = [value for name, value in environment.items() if _SECRET_NAME.search(name) and not value.isdecimal()]
        # A diff puts a sign before each line of a key, so the whole would not be found.
        values += [line for value in values if "\n" in value for line in value.split() if len(line) >= 16]
        self._values = sorted({value for value in (*values, *more) if len(value) >= 8}, key=len, reverse=True)

    def masked(self, text: str) -> str:
        """Also fit to store: without NUL bytes or broken characters."""
        for secret in self._values:
            text = text.replace(secret, "[secret]")
        return text.replace("\0", "\ufffd").encode(errors="replace").decode()

    def masked_json(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self.masked_json(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.masked_json(item) for item in value]
        return self.masked(value) if isinstance(value, str) else value

    def unfinished(self, text: str) -> int:
        """How many characters at the end may be the start of a secret whose rest is still to come."""
        return max(
            (n for secret in self._values for n in range(1, len(secret)) if text.endswith(secret[:n])), default=0
        )

    def masked_where_cut(self, text: str) -> str:
        """For a text that was shortened with "…", which may have cut through a secret."""
        text = self.masked(text)
        for secret in self._values if "…" in text else ():
            for length in range(len(secret) - 1, 3, -1):
                text = text.replace(f"{secret[:length]}…", "[secret]…").replace(f"…{secret[-length:]}", "…[secret]")
        return text
