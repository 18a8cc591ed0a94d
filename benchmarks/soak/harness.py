"""Running the agents, and breaking things around them."""

import json
import os
import random
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from sample_store import empty_store

from soak.agent import LEASE_SECONDS, TEAM
from soak.checks import violations
from taskdb import Admin
from taskdb.db import driver
from taskdb.db.private.layout import SUPERUSER
from taskdb.db.private.store import PrivateStore
from tests.support.relay import Relay

OPERATIONS = 200_000
# Two sessions share a profile.
PROFILES = ("ada", "bob", "cy", "ada")
OPERATIONS_PER_FAULT = {"lost replies": 250, "hangs": 2500, "client kills": 5000, "server kills": 20_000}


class Seat:
    """An agent's place: its relay, and one session after another."""

    def __init__(self, store: PrivateStore, profile: str, name: str) -> None:
        self._logins = [store.address(who) for who in (profile, "owner")]
        self._profile, self._name, self._home = profile, name, store.layout.home
        self._sessions = 0
        self._journal_path = Path(self._home, f"{name}.journal")
        self._journal_path.touch()
        self._journal = self._journal_path.open("rb")
        self._unread = b""
        self.relay = Relay(self._logins[0])
        self._start()

    def _start(self) -> None:
        self._sessions += 1
        arguments = [f"{self._name}-{self._sessions}", str(self._journal_path), *map(self.relay.dsn, self._logins)]
        self._process = subprocess.Popen(
            [sys.executable, "-m", "soak.agent", *arguments, self._profile],
            env={
                "TASKS_HOME": self._home,
                "TASKS_CALL_TIMEOUT": str(LEASE_SECONDS - 1),
                "PYTHONPATH": os.pathsep.join(sys.path),
            },
        )

    def news(self) -> list[tuple[str, float, str, int, list[str] | None]]:
        if (self._process.poll() or 0) > 0:
            sys.exit(f"The agent {self._name} crashed.")
        *lines, self._unread = (self._unread + self._journal.read()).split(b"\n")
        return [json.loads(line) for line in lines]

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def replace(self) -> None:
        self.kill()
        self._start()

    def hang(self) -> None:
        """For longer than a lease or a call's deadline. What the agent sent meanwhile then arrives late."""
        self.relay.stall(new_too=True)
        threading.Timer(LEASE_SECONDS + 1, self.relay.resume).start()

    def close(self) -> None:
        self.kill()
        self.relay.close()
        self._journal.close()


class Soak:
    def __init__(self, store: PrivateStore, operations: int, seed: int) -> None:
        self.store, self.operations, self.seed = store, operations, seed
        self.calls: Counter[str] = Counter()
        self.faults: Counter[str] = Counter()
        self.acknowledged: set[str] = set()
        self.losses: list[threading.Event] = []
        self.claims_answered: dict[str, list[float]] = {}
        self.refused = self.repeated = 0

    def run(self) -> None:
        chance = random.Random(self.seed)
        plan = sorted(
            (chance.randrange(self.operations * 9 // 10), fault, chance.randrange(len(PROFILES)))
            for fault, every in OPERATIONS_PER_FAULT.items()
            for _ in range(max(1, self.operations // every))
        )
        with ExitStack() as stack:
            seats = [
                stack.enter_context(closing(Seat(self.store, profile, f"s{self.seed}-{place}")))
                for place, profile in enumerate(PROFILES)
            ]
            stack.callback(self._stop, seats)
            for due, fault, place in plan:
                self._read_until(due, seats)
                if fault == "lost replies":
                    # Mostly the connection closes, and sometimes it stays silent until the call's deadline.
                    self.losses.append(seats[place].relay.drop_reply(to=b'"session"', hang=chance.random() < 0.1))
                    continue
                {"hangs": seats[place].hang, "client kills": seats[place].replace}.get(fault, self._kill_server)()
                self.faults[fault] += 1
            self._read_until(self.operations, seats)

    def _stop(self, seats: list[Seat]) -> None:
        for seat in seats:
            seat.kill()
        self._read(seats)

    def _read_until(self, operations: int, seats: list[Seat]) -> None:
        while self.calls.total() < operations:
            time.sleep(0.02)
            self._read(seats)

    def _read(self, seats: list[Seat]) -> None:
        for session, at, name, repeats, marks in (line for seat in seats for line in seat.news()):
            self.calls[name] += 1
            if self.calls.total() % 20_000 == 0:
                print(f"  {self.calls.total():,} operations", flush=True)
            if name.startswith("claim"):
                self.claims_answered.setdefault(session, []).append(at)
            self.repeated += repeats > 0
            self.refused += marks is None
            self.acknowledged.update(marks or ())

    def _kill_server(self) -> None:
        os.kill(int(Path(self.store.layout.data, "postmaster.pid").read_text().split()[0]), signal.SIGKILL)
        time.sleep(0.2)
        self.store.recover(None)


def measure(operations: int = OPERATIONS, seed: int = 1, patch: str | None = None) -> bool:
    started = time.monotonic()
    with empty_store() as store:
        superuser = store.layout.connection_params(SUPERUSER, None)
        with Admin(home=store.layout.home) as admin, driver.connect(superuser) as connection:
            for profile in set(PROFILES):
                store.recover(profile)
                admin.grant(profile, 10_000)
            admin.add_team(TEAM, sorted(set(PROFILES)))
            if patch:
                connection.execute(Path(patch).read_bytes())
        soak = Soak(store, operations, seed)
        # Ctrl-C ends the run, and what was done until then is checked.
        with suppress(KeyboardInterrupt):
            soak.run()
        soak.faults["lost replies"] = sum(loss.is_set() for loss in soak.losses)
        with Admin(home=store.layout.home) as admin:
            # It signs the receipts.
            admin.sweep()
        with driver.connect(superuser) as connection:
            connection.execute("ANALYZE; SET default_transaction_isolation = 'repeatable read'")
            with connection.transaction():
                found = violations(
                    lambda query: connection.execute(query).fetchall(), soak.acknowledged, soak.claims_answered
                )
                [(receipts,)] = connection.execute("SELECT count(*) FROM tasks.receipts")

    print(
        f"{soak.calls.total():,} operations in {time.monotonic() - started:.0f} s, seed {seed}: {_listed(soak.calls)}"
    )
    print(f"Faults: {_listed(soak.faults)}. {soak.repeated:,} calls were repeated, and {soak.refused:,} refused.")
    print(f"Checked {len(soak.acknowledged):,} acknowledged writes and {receipts:,} receipts.")
    for rule, examples in found.items():
        print(f"VIOLATION: {rule}: {len(examples):,}, such as {examples[0]}")
    if not found:
        print("No violation.")
    return not found and soak.calls.total() >= operations


def _listed(counts: Counter[str]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in counts.most_common())
