"""Signing receipts. The private key is a file in TASKS_HOME, so no profile can read it from the database."""

import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from hashlib import sha256
from typing import Any

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from taskdb.base.textfile import write_atomically
from taskdb.db.private import home
from taskdb.errors import Forbidden, Unavailable
from taskdb.order_types import ReceiptKey


def key_path(tasks_home: str, key_id: str) -> str:
    return os.path.join(tasks_home, "keys", f"receipt-{key_id}.pem")


def save_key(tasks_home: str, key_id: str, pem: str) -> None:
    with home.usable(tasks_home):
        os.makedirs(os.path.dirname(key_path(tasks_home, key_id)), mode=0o700, exist_ok=True)
        write_atomically(key_path(tasks_home, key_id), pem)


class Signer:
    """`call` acts as the owner or the administrator."""

    def __init__(self, call: Callable[[str, Mapping[str, object]], Any], tasks_home: str) -> None:
        self._call = call
        self._home = tasks_home

    def sign_waiting(self) -> int:
        """Returns how many it signed. The store's first key is made here; another host's is left to that host."""
        signed, batch = 0, self._call("receipt_sign", {})
        while batch["unsigned"]:
            key_id = batch["key_id"] or self.add_key()["key_id"]
            if (key := self._load(key_id)) is None:
                break
            signatures = [
                {"task_id": receipt["task_id"], "signature": key.sign(receipt["body"].encode()).hex()}
                for receipt in batch["unsigned"]
            ]
            batch = self._call("receipt_sign", {"key_id": key_id, "signatures": signatures})
            signed += len(signatures) if batch["key_id"] == key_id else 0
        return signed

    def add_key(self, rotate: bool = False) -> ReceiptKey:
        """The file comes first, so that a registered key always has its private half."""
        key = Ed25519PrivateKey.generate()
        key_id = _id_of(key)
        pem = key.private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        save_key(self._home, key_id, pem.decode())
        try:
            public_key = key.public_key().public_bytes_raw().hex()
            current: ReceiptKey = self._call("receipt_key_add", {"public_key": public_key, "rotate": rotate})
        except Forbidden:
            os.unlink(self._path(key_id))
            raise
        retired = [known["key_id"] for known in self._call("receipt_key_list", {})["items"] if known["retired_at"]]
        for unused in {key_id, *retired} - {current["key_id"]}:
            with suppress(FileNotFoundError):
                os.unlink(self._path(unused))
        return current

    def _path(self, key_id: str) -> str:
        return key_path(self._home, key_id)

    def _load(self, key_id: str) -> Ed25519PrivateKey | None:
        try:
            with open(self._path(key_id), "rb") as file:
                key = serialization.load_pem_private_key(file.read(), password=None)
        except FileNotFoundError:
            return None
        except (OSError, TypeError, ValueError):
            key = None
        if not isinstance(key, Ed25519PrivateKey) or _id_of(key) != key_id:
            raise Unavailable(
                f"{self._path(key_id)} is unreadable or not the store's receipt key",
                "Restore the file, or make a new key with `task-db receipt-key --rotate`.",
            )
        return key


def _id_of(key: Ed25519PrivateKey) -> str:
    return sha256(key.public_key().public_bytes_raw()).hexdigest()[:16]
