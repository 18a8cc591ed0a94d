"""A task's bytes, with indexes: when it has ended, under retention, after `prune`, and after both."""

import random
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sample_store import PROFILE, empty_store

from taskdb import Admin, Client
from taskdb.db import driver
from taskdb.db.private.layout import SUPERUSER

TASKS = 150
_STAGES = ("ended", "retention", "prune", "both")
_AT_ONCE = "0.000001s"
_TABLES = """
SELECT oid::regclass::text FROM pg_class
WHERE relkind = 'r' AND relnamespace IN ('tasks'::regnamespace, 'tasks_internal'::regnamespace)
    AND relname NOT IN ('recorded_catalogue', 'schema_version', 'task_types')"""
_chance = random.Random(0)
_WORDS = ["".join(_chance.choices("etaoinshrdlu", k=_chance.randint(2, 9))) for _ in range(2000)]


def prose(words: int) -> str:
    return " ".join(_chance.choices(_WORDS, k=words))


def plain(ada: Client, _bob: Client) -> None:
    task = ada.add(prose(8), description=prose(30))["id"]
    ada.start(task)
    ada.note(task, prose(20))
    ada.done(task)


def typed(ada: Client, _bob: Client) -> None:
    task = ada.add(type="freeform", input={"brief": prose(60)})["id"]
    ada.claim(task, start=True)
    ada.add_messages(task, [{"text": prose(30)} for _ in range(20)])
    ada.submit(task, {"summary": prose(30)}, usage={"cost_usd": 0.25})


def landed(ada: Client, _bob: Client) -> None:
    ada.add(prose(8), description=prose(30))
    (claim,) = ada.claim_many(1, start=True, check={"token": "t", "branch": "night"})
    commit, own = _chance.randbytes(20).hex(), {"id": claim["id"], "attempt": claim["attempt"], "token": "t"}
    proof = {"number": 1, "commit": commit, "command": "pytest", "exit_code": 0, "output": prose(100)}
    work = {"run": True, "work": commit, "result": {"summary": prose(30)}, "diff": prose(1000), "candidate": commit}
    ada.add_messages(claim["id"], [{"text": prose(30)} for _ in range(20)])
    ada.call("landing_record", own | work | {"evidence": proof | {"output_sha256": "c" * 64}})
    ada.call("landing_settle", {"id": claim["id"], "commit": commit})


def order(ada: Client, bob: Client) -> None:
    task = ada.add(prose(8), description=prose(30), assignee="bob", review=True, price=1)["id"]
    bob.claim(task, start=True)
    bob.submit(task, summary=prose(30))
    ada.verdict(task, True)


# The share that `prune` and retention together may leave. An order's receipt, terms and transfers stay for ever.
KINDS = {plain: 0.1, typed: 0.1, landed: 0.1, order: 0.6}


class Scales:
    def __init__(self, superuser: driver.Connection, admin: Admin, ada: Client, bob: Client) -> None:
        self.superuser, self.admin, self.ada, self.bob = superuser, admin, ada, bob

    def stages(self, make: Callable[[Client, Client], None]) -> dict[str, dict[str, float]]:
        """Each stage's bytes for a task, by table. Two rounds, because each way of removing needs whole tasks."""
        found = {}
        for steps in ({"retention": [self.retain], "both": [self.prune, self.retain]}, {"prune": [self.prune]}):
            before = self.sizes()
            for _ in range(TASKS):
                make(self.ada, self.bob)
            self.ada.save_end()
            for stage, actions in ({"ended": [self.admin.sweep]} | steps).items():
                for action in actions:
                    action()
                found[stage] = {table: (size - before[table]) / TASKS for table, size in self.sizes().items()}
        self.retain()
        return found

    def prune(self) -> None:
        self.ada.prune("0")

    def retain(self) -> None:
        self.admin.retention(history=_AT_ONCE, transcripts=_AT_ONCE, diffs=_AT_ONCE)
        self.admin.sweep()
        self.admin.retention(history="off", transcripts="off", diffs="off")

    def sizes(self) -> dict[str, int]:
        """Packed, since PostgreSQL keeps the room of deleted rows for new ones."""
        # Reading events gives them their place in the feed's index.
        self.ada.events(limit=1)
        tables = [name for (name,) in self.superuser.execute(_TABLES)]
        used = self.superuser.execute(f"{_TABLES} AND pg_relation_size(oid) > 0")
        self.superuser.execute(f"VACUUM FULL {', '.join(name for (name,) in used)}")
        query = "SELECT name, pg_total_relation_size(name) FROM unnest(%s::text[]) name"
        return dict(self.superuser.execute(query, [tables]).fetchall())


@contextmanager
def scales() -> Iterator[Scales]:
    with empty_store() as store, driver.connect(store.layout.address(SUPERUSER)) as superuser:
        # Only sizes are measured here.
        superuser.execute("ALTER SYSTEM SET fsync = off")
        superuser.execute("SELECT pg_reload_conf()")
        store.recover("bob")
        home = store.layout.home
        with Admin(home=home) as admin, Client(PROFILE, home=home) as ada, Client("bob", home=home) as bob:
            admin.grant(PROFILE, 3 * TASKS)
            # So that no table's first page is counted.
            ready = Scales(superuser, admin, ada, bob)
            for make in KINDS:
                make(ada, bob)
            ada.save_end()
            ready.prune()
            ready.retain()
            yield ready


def measure(by_table: bool = False) -> bool:
    is_met = True
    print(f"  {'bytes for a task':36}{''.join(f'{stage:>11}' for stage in _STAGES)}   share")
    with scales() as weigh:
        for make, target in KINDS.items():
            found = weigh.stages(make)
            totals = {stage: sum(found[stage].values()) for stage in _STAGES}
            share = totals["both"] / totals["ended"]
            row = "".join(f"{totals[stage]:11,.0f}" for stage in _STAGES)
            print(f"  {make.__name__:36}{row}{share:8.2f} (at most {target})")
            for table in sorted(found["ended"]) if by_table else ():
                if any(found[stage][table] for stage in _STAGES):
                    print(f"    {table:34}{''.join(f'{found[stage][table]:11,.0f}' for stage in _STAGES)}")
            is_met &= share <= target
    return is_met


if __name__ == "__main__":
    sys.exit(not measure(by_table=True))
