"""Checking receipts. It needs only the document and the public keys."""

import re
from collections.abc import Iterable, Mapping
from hashlib import sha256
from typing import Any

import rfc8785
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from taskdb.errors import Invalid
from taskdb.order_types import Receipt, Verified

_EXPORT_AGAIN = "Don't rely on it. `task-db receipt ID` exports the original."


def canonical(value: Any) -> bytes:
    try:
        return rfc8785.dumps(value)
    except (rfc8785.CanonicalizationError, RecursionError):
        raise Invalid("the receipt holds a value that none is made with", _EXPORT_AGAIN) from None


def verify_receipt(document: object, public_keys: str | Iterable[str]) -> Verified:
    """Check a receipt or a chain against keys in hex, and return it as a tree. Raises Invalid if anything is off."""
    keys = _by_id([public_keys] if isinstance(public_keys, str) else public_keys)
    is_chain = isinstance(document, dict) and document.keys() == {"receipts"}
    receipts = document["receipts"] if isinstance(document, dict) and is_chain else [document]
    if not (isinstance(receipts, list) and receipts):
        raise Invalid("the chain holds no receipts", _EXPORT_AGAIN)
    root, *rest = (_authentic(receipt, keys) for receipt in receipts)
    unlinked = {part["task_id"]: part for part in rest}
    if len(unlinked) < len(rest):
        raise Invalid("the chain holds a receipt twice", _EXPORT_AGAIN)
    _link(root, unlinked, is_chain)
    if unlinked:
        raise Invalid(f"no receipt in the chain lists {min(unlinked)[:8]} as its child", _EXPORT_AGAIN)
    return root


def _by_id(public_keys: Iterable[str]) -> dict[str, Ed25519PublicKey]:
    keys = {}
    for text in public_keys:
        if not re.fullmatch("[0-9a-fA-F]{64}", text.strip()):
            raise Invalid("a public key is 64 hexadecimal digits", "`task-db receipt-key` prints the store's.")
        raw = bytes.fromhex(text)
        keys[sha256(raw).hexdigest()[:16]] = Ed25519PublicKey.from_public_bytes(raw)
    return keys


def _authentic(receipt: object, keys: Mapping[str, Ed25519PublicKey]) -> Verified:
    if not (isinstance(receipt, dict) and isinstance(receipt.get("task_id"), str) and "signature" in receipt):
        raise Invalid("that is not a receipt", "Give a file that `task-db receipt ID` wrote.")
    name, signature = f"receipt {receipt['task_id'][:8]}", receipt["signature"]
    if signature is None:
        raise Invalid(f"{name} is not signed", "Export it again once the owner's sweep or daemon has run.")
    if not (
        isinstance(signature, dict)
        and signature.keys() == {"algorithm", "key_id", "value"}
        and signature["algorithm"] == "Ed25519"
        and all(isinstance(part, str) for part in signature.values())
        and re.fullmatch("[0-9a-f]{128}", signature["value"])
    ):
        raise Invalid(f"the signature of {name} is malformed", _EXPORT_AGAIN)
    if signature["key_id"] not in keys:
        raise Invalid(
            f"{name} names the key {signature['key_id'][:16]}, which you didn't give",
            "The store's key may have been rotated. `task-db receipt-key --all` prints the earlier ones too.",
        )
    body = canonical({key: value for key, value in receipt.items() if key != "signature"})
    try:
        keys[signature["key_id"]].verify(bytes.fromhex(signature["value"]), body)
    except InvalidSignature:
        raise Invalid(f"{name} was changed after it was signed", _EXPORT_AGAIN) from None
    if receipt.get("version") != 1:
        raise Invalid(f"{name} is of a later version than this program reads", "Upgrade task-db.")
    _check_hashes(name, receipt)
    return {
        "task_id": receipt["task_id"],
        "receipt_sha256": sha256(body).hexdigest(),
        "key_id": signature["key_id"],
        "receipt": receipt,
        "children": [],
        "not_included": [],
    }


def _check_hashes(name: str, receipt: Receipt) -> None:
    """The hashes are what the worker saw before it took the order."""
    found = [sha256(canonical(part)).hexdigest() for part in (receipt["terms"], receipt["terms"]["criteria"])]
    if found != [receipt["terms_sha256"], receipt["work_order"]["criteria_sha256"]]:
        raise Invalid(f"the terms in {name} don't match their hashes", "Don't rely on it: the store was tampered with.")


def _link(parent: Verified, unlinked: dict[str, Verified], is_chain: bool) -> None:
    order = parent["receipt"]["work_order"]
    for listed in order["children"]:
        child, short = unlinked.pop(listed["task_id"], None), listed["task_id"][:8]
        if child is None:
            # One that was still open when its parent was accepted may have no receipt even now.
            if is_chain and listed["receipt_sha256"]:
                raise Invalid(f"the chain lacks receipt {short}, a child of {parent['task_id'][:8]}", _EXPORT_AGAIN)
            parent["not_included"].append(listed["task_id"])
            continue
        own = child["receipt"]["work_order"]
        names_parent = (own["parent_task_id"], own["depth"]) == (parent["task_id"], order["depth"] + 1)
        if not names_parent or listed["receipt_sha256"] not in (None, child["receipt_sha256"]):
            raise Invalid(f"receipt {short} is not the child that {parent['task_id'][:8]} lists", _EXPORT_AGAIN)
        parent["children"].append(child)
        _link(child, unlinked, is_chain)
