import threading

import pytest
import requests

from taskdb import Admin
from taskdb.db import driver
from taskdb.web.server import Server


class Caller(requests.Session):
    def __init__(self, url, token=None):
        super().__init__()
        self.url, self.token, self.trust_env = url, token, False
        self.headers.update({"Authorization": f"Bearer {token}"} if token else {})

    def request(self, method, path, **options):
        return super().request(method, path if "://" in path else self.url + path, timeout=30, **options)


@pytest.fixture
def site(store, monkeypatch):
    """A real server, as the owner, with a single connection that every request has to share."""
    monkeypatch.setattr(driver, "MAX_CONNECTIONS", 1)
    monkeypatch.setenv("TASKS_DSN", store.dsn("owner"))
    monkeypatch.setenv("AGENT_NAME", "owner")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with Admin() as admin:
        server = Server(admin, "127.0.0.1", 0)
        thread = threading.Thread(target=server.run)
        thread.start()
        yield server.site
        server.stop()
        thread.join()
        # The doctor may still be connected.
        for other in threading.enumerate():
            if other.name == "task-db doctor":
                other.join()


@pytest.fixture
def http(site, store):
    """Makes a caller with a new token of a profile, or with none."""
    return lambda name=None: store.enter_context(Caller(site.url, name and site.admin.add_token(name)["token"]))
