"""`redact` in a large store: how long it takes, and for how much of that a writer waits."""

import base64
import random
import textwrap
import time
from concurrent.futures import ThreadPoolExecutor

from sample_store import PROFILE, sample_store

from taskdb import Client

TASKS = 100_000
LEAKS = 100
TARGET_SHARE = 0.75
SECRETS = {
    "a token": "sk-live-Zq7Xv9Kw2Jm4Yh3Nc6Lp1Bd0",
    "a key of 50 lines": textwrap.fill(base64.b64encode(random.Random(1).randbytes(2400)).decode(), 64),
}


def seconds_taken(writer: Client, owner: Client, secret: str) -> tuple[float, float]:
    """The whole redaction, and the slowest of the writes that were made meanwhile."""
    for _ in range(LEAKS):
        writer.note(writer.add("Deploy", description=secret)["id"], secret)
    began, slowest = time.perf_counter(), 0.0
    with ThreadPoolExecutor(1) as pool:
        redaction = pool.submit(owner.redact, secret)
        while not redaction.done():
            sent = time.perf_counter()
            writer.add("Meanwhile")
            slowest = max(slowest, time.perf_counter() - sent)
            time.sleep(0.01)
    assert redaction.result()["rows"] == 2 * LEAKS
    return time.perf_counter() - began, slowest


def measure() -> bool:
    shares = []
    with sample_store(2000, finished_up_to=TASKS) as store:
        home = store.layout.home
        with Client(PROFILE, home=home) as writer, Client("owner", home=home, transport="psql") as owner:
            for label, secret in SECRETS.items():
                whole, waited = seconds_taken(writer, owner, secret)
                print(f"  {label:18} {whole:5.1f} s, of which a writer waited {waited:.1f} s")
                shares.append(waited / whole)
    return max(shares) <= TARGET_SHARE
