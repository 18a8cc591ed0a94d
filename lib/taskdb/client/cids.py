"""The CID of some bytes, to check a download against."""

import base64
import hashlib


def bytes_cid(content: bytes) -> str:
    return "b" + base64.b32encode(b"\x01\x55\x12\x20" + hashlib.sha256(content).digest()).decode().lower().rstrip("=")
