import threading
from contextlib import contextmanager

import pytest

from taskdb import Admin
from taskdb.notify import listener, notifier, runs
from taskdb.notify.config import NotifyConfig


@pytest.fixture
def notify(owner_cli, telegram, monkeypatch):
    telegram.least_gap = 0
    monkeypatch.setattr(notifier, "CHAT_PACE_SECONDS", 0)
    monkeypatch.setattr(notifier, "GROUP_PACE_SECONDS", 0)
    monkeypatch.setenv("TASKS_NOTIFY_MUTE", "pending,in_progress,completed,failed")
    return lambda: owner_cli("notify", "--once", "--json").json


@pytest.fixture
def service(notify, monkeypatch):
    """`with service():` runs what `task-db notify` runs, in a thread and with short pauses."""
    for module, name in ((notifier, "LOOK"), (runs, "POLL"), (listener, "SHORT_POLL"), (listener, "_REST")):
        monkeypatch.setattr(module, f"{name}_SECONDS", 0.03)
    notify()

    @contextmanager
    def running():
        stop, others = threading.Event(), set(threading.enumerate())
        with Admin() as store:
            one = notifier.Notifier(store, NotifyConfig.load(store.settings))
            thread = threading.Thread(target=runs.run_forever, args=[one, stop], name="task-db notifier")
            thread.start()
            try:
                yield
            finally:
                stop.set()
                for ours in set(threading.enumerate()) - others:
                    if ours.name in ("task-db notifier", "task-db listener"):
                        ours.join(10)

    return running
