"""Taking a secret out of the store."""

from __future__ import annotations

from typing import TYPE_CHECKING, cast

from taskdb.client.base import Caller
from taskdb.db.arguments import encode
from taskdb.errors import TooLarge

if TYPE_CHECKING:
    from taskdb.owner_types import Redaction


class RedactionCalls(Caller):
    def redact(self, secret: str, *, dry_run: bool = False) -> Redaction:
        """As the owner, replace a secret wherever it is stored, and report what can't be rewritten."""
        encode({"secret": secret})  # It refuses what can't be text in the store.
        # The server may log a statement, so the secret travels under a one-time pad.
        issued = self.call("redaction_pad")
        pad, plain = bytes.fromhex(issued["pad"]), secret.encode()
        if len(plain) > len(pad):
            raise TooLarge("the secret is over the limit of 16 KiB", "Redact each secret in the file by itself.")
        padded = bytes(ours ^ theirs for ours, theirs in zip(plain.ljust(len(pad)), pad, strict=True))
        args = {"pad_id": issued["id"], "padded": padded.hex(), "dry_run": dry_run}
        return cast("Redaction", self.call("store_redact", args))
