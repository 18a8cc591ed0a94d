"""Whatever agents do, and in whatever order: credits are conserved, and every hold is settled once."""

import random
import subprocess
import sys
from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.commands import ROOT
from tests.support.invariants import broken_rules
from tests.support.market import AGENTS, act
from tests.support.orders import books

EVERY_KIND = {"grant", "price_held", "paid", "refunded", "bond_held", "bond_returned", "bond_slashed"}


def check(store, admin):
    assert sum(books(admin).values()) == 300
    assert broken_rules(store.sql) == {}


def kinds(store):
    return {kind for (kind,) in store.sql("SELECT kind FROM tasks.ledger_transfers")}


def test_any_sequence_of_calls_and_time_keeps_the_books(store, admin, funded):
    clients = {name: store.client(name) for name in AGENTS}
    hours, done = Counter(), Counter()

    @settings(max_examples=12)
    @given(st.integers(0, 10**6))
    def sequence(seed):
        chance = random.Random(seed)
        for _ in range(50):
            done[act(clients[chance.choice(AGENTS)], chance)] += 1
            if chance.random() < 0.03:
                hours["passed"] += chance.choice([2, 25])
                store.move_clock(f"{hours['passed']} hours")
                admin.sweep()
        check(store, admin)

    sequence()
    assert kinds(store) == EVERY_KIND
    assert done.keys() >= {"post", "delegate", "claim", "choose", "verdict", "cancel", "suspend", "fail"}


def test_racing_processes_keep_the_books(store, admin, funded):
    racers = [
        subprocess.Popen([sys.executable, "-m", "tests.support.market", name, store.dsn(name), str(seed)], cwd=ROOT)
        for seed, name in enumerate(AGENTS * 2)
    ]
    assert [racer.wait(150) for racer in racers] == [0] * 6
    check(store, admin)
    assert kinds(store) >= {"price_held", "paid", "refunded", "bond_held"}
