import os
import shutil
import tempfile

import pytest
from hypothesis import HealthCheck, settings

from taskdb import Admin
from taskdb.cli.main import run
from taskdb.client import wakeup
from taskdb.db.dsn import format_dsn, parse_dsn
from taskdb.db.private.cluster import Cluster
from taskdb.db.private.layout import Layout
from tests.support import server as servers
from tests.support.clusters import CLUSTERS
from tests.support.commands import Outcome
from tests.support.relay import Relay
from tests.support.release import release  # noqa: F401 (a fixture)
from tests.support.store import Store
from tests.support.telegram import CHAT, TOKEN, FakeTelegram

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch, tmp_path):
    """No test sees the developer's identity, store, files or repository."""
    for name in list(os.environ):
        if name.startswith(
            (
                "TASKS_",
                "HERMES_",
                "AGENT_NAME",
                "TELEGRAM_",
                "PG",
                "XDG_",
                "NO_COLOR",
                "GIT_DIR",
                "ANTHROPIC_",
                "CLAUDE_",
                "CODEX_",
                "GEMINI_",
                "OPENAI_",
            )
        ):
            monkeypatch.delenv(name)
    (tmp_path / "user").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    monkeypatch.setenv("TASKS_HOME", str(tmp_path / "tasks-home"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def server():
    with servers.administrator() as admin:
        server = servers.DatabaseServer(admin)
        yield server
        server.close()


@pytest.fixture(scope="session")
def template(server):
    """A store with the orchestrators ada and cy, the plain agent bob, and the owner."""
    with server.database() as params:
        with Admin(dsn=format_dsn(params)) as admin:
            admin.apply_schema()
            agents = [admin.add_agent(name, orchestrator=name != "bob") for name in ("ada", "bob", "cy")]
            agents.append(admin.update_agent("owner", new_password=True))
        yield params["dbname"], {agent["name"]: parse_dsn(agent["dsn"]) | servers.AGENTS_ROUTE for agent in agents}


@pytest.fixture
def store(server, template):
    name, logins = template
    with server.database(name) as params, Store(params, logins) as store:
        yield store


@pytest.fixture
def empty(server):
    """A database with no store. Roles belong to the whole server, so tests that change agents start here."""
    with server.database() as params, Store(params, {}) as store:
        yield store


@pytest.fixture
def relay(store):
    """Stands in front of the test's store, for whoever connects to `relay.dsn(store.params(name))`."""
    with Relay(store.params("ada")) as relay:
        yield relay


@pytest.fixture
def ada(store):
    return store.client("ada")


@pytest.fixture
def bob(store):
    return store.client("bob")


@pytest.fixture
def owner(store):
    return store.client("owner")


@pytest.fixture
def admin(store):
    return store.enter_context(Admin(dsn=store.admin_dsn))


@pytest.fixture
def task_db(capsys):
    """Runs a command line in this process."""

    def invoke(*arguments):
        status = run(list(arguments))
        return Outcome(status, *capsys.readouterr())

    return invoke


@pytest.fixture
def cli(task_db, store, monkeypatch):
    """The same, as ada on the test's store."""
    monkeypatch.setenv("AGENT_NAME", "ada")
    monkeypatch.setenv("TASKS_DSN", store.dsn("ada"))
    return task_db


@pytest.fixture
def home(monkeypatch):
    """An empty TASKS_HOME for ada. Not under tmp_path, which only its owner can enter."""
    parent = os.path.realpath(tempfile.mkdtemp(prefix="task-db-", dir=CLUSTERS))
    os.chmod(parent, 0o755)
    monkeypatch.setenv("TASKS_HOME", f"{parent}/home")
    monkeypatch.setenv("TASKS_POSTGRES", servers.programs())
    monkeypatch.setenv("AGENT_NAME", "ada")
    yield Layout(f"{parent}/home")
    for folder, names, _ in os.walk(parent):
        if "pgdata" in names:
            names.clear()
            Cluster(Layout(folder), None).server.stop()
            shutil.rmtree(Layout(folder).sockets, ignore_errors=True)
    shutil.rmtree(parent)


@pytest.fixture
def telegram(monkeypatch):
    """The double, with the settings that point at it. Changes in this process start no notifier by themselves."""
    double = FakeTelegram()
    for name, value in (("BOT_TOKEN", TOKEN), ("CHAT_ID", CHAT), ("API_URL", double.url)):
        monkeypatch.setenv(f"TELEGRAM_{name}", value)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setattr(wakeup, "ensure_notifier", lambda _settings: None)
    yield double
    double.close()


@pytest.fixture
def owner_cli(task_db, store, monkeypatch):
    """Runs a command line in this process, as the owner of the test's store."""
    monkeypatch.setenv("AGENT_NAME", "owner")
    monkeypatch.setenv("TASKS_DSN", store.dsn("owner"))
    return task_db
