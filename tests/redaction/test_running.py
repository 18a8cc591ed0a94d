"""Who may redact, how the secret travels, and what other connections see meanwhile."""

import os
import pty
import subprocess
from base64 import b64decode
from pathlib import Path
from re import findall

import pytest

from taskdb import Admin, Client
from taskdb.db.dsn import format_dsn
from taskdb.errors import Conflict, Forbidden, Invalid, Unavailable
from tests.support import server
from tests.support.clusters import shared_cluster
from tests.support.commands import TASK_DB, program
from tests.support.leaks import KEY, TOKEN
from tests.support.orders import post
from tests.support.store import in_background, wait_until

GONE = "[redacted]"


@pytest.mark.usefixtures("owner_cli")
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_the_command_takes_a_key_as_windows_saves_it(ada, encoding):
    task = ada.add("task", description=f"<{KEY}>")["id"]
    done = program("redact", "-", "--json", stdin=f"{KEY}\n".replace("\n", "\r\n").encode(encoding))
    assert done.json["replaced"] == [{"place": "tasks.description", "rows": 1, "tasks": [task]}]
    assert ada.show(task)["description"] == f"<{GONE}>"


@pytest.mark.usefixtures("owner_cli")
def test_a_terminal_takes_several_lines_unseen_and_the_report_names_what_stays(ada):
    order = post(ada, "order", description=KEY)
    ours, theirs = pty.openpty()
    with subprocess.Popen([TASK_DB, "redact", "-"], stdin=theirs, stdout=subprocess.PIPE, stderr=theirs) as process:
        assert b"Paste the secret" in os.read(ours, 1000)
        os.write(ours, f"{KEY}\n\x04".encode())
        try:
            report = process.communicate(timeout=30)[0].decode()
        finally:
            process.kill()
    os.write(ours, b"seen again\n")
    assert os.read(ours, 1000).strip() == b"seen again"
    os.close(ours), os.close(theirs)
    assert "Replaced it in 1 stored value:" in report
    assert (
        f"task_orders.terms: The terms of an order are hashed, and its receipt repeats them. Tasks: {order[:8]}"
        in report
    )


@pytest.mark.parametrize("words", [[TOKEN], ["-", TOKEN], [f"--{TOKEN}"], [f"--secret={TOKEN}"], []])
def test_a_secret_on_the_command_line_is_refused_and_not_repeated(task_db, words):
    refused = task_db("redact", *words)
    assert (refused.status, "standard input" in refused.err, "Zq7" in refused.err) == (2, True, False)


def test_only_the_owner_may(ada, bob, owner):
    task = ada.add(TOKEN)["id"]
    for client in (ada, bob):
        with pytest.raises(Forbidden, match="only the owner"):
            client.redact(TOKEN)
        with pytest.raises(Forbidden, match="only the owner"):
            client.call("store_redact", {"secret": TOKEN})
    assert ada.show(task)["content"] == TOKEN
    assert owner.call("store_redact", {"secret": TOKEN})["rows"] == 1


def test_a_pad_serves_once_and_a_refused_calls_pad_goes_with_the_next(store, owner):
    with pytest.raises(Invalid):
        owner.redact("short")
    issued = owner.call("redaction_pad")
    owner.redact(TOKEN)
    assert store.value("SELECT count(*) FROM tasks_internal.redaction_pads") == 0
    with pytest.raises(Conflict, match="pad is gone"):
        owner.call("store_redact", {"pad_id": issued["id"], "padded": issued["pad"]})


def test_a_server_that_logs_everything_never_logs_the_secret():
    with shared_cluster(server.programs()) as cluster:
        dsn = format_dsn(cluster.create("--fsync=off"))
        cluster.as_superuser("ALTER DATABASE postgres OWNER TO installer")
        with Admin(dsn=dsn) as admin:
            admin.apply_schema()
            dsn = admin.update_agent("owner", new_password=True)["dsn"]
        with Client("owner", dsn=dsn) as owner:
            owner.add(TOKEN, description=TOKEN)
        for setting in (
            "log_statement = 'all'",
            "log_min_error_statement = error",
            "log_error_verbosity = verbose",
            "log_parameter_max_length_on_error = -1",
        ):
            cluster.as_superuser(f"ALTER DATABASE postgres SET {setting}")
        # PostgreSQL's report of this quotes the row, whose description still has the secret.
        cluster.as_superuser("ALTER TABLE tasks.tasks ADD CONSTRAINT in_the_way CHECK (content <> '[redacted]')")
        for transport in ("psql", "psycopg"):
            with Client("owner", dsn=dsn, transport=transport) as owner, pytest.raises(Unavailable, match="in_the_way"):
                owner.redact(TOKEN)
        cluster.as_superuser("ALTER TABLE tasks.tasks DROP CONSTRAINT in_the_way")
        with Client("owner", dsn=dsn) as owner:
            assert owner.redact(TOKEN)["rows"] == 2
        log = Path(cluster.layout.log).read_text()
    log += "".join(b64decode(literal).decode() for literal in findall(r"decode\('([^']+)', 'base64'", log))
    assert log.count('"padded"') >= 3
    assert "zq7xv9" not in log.lower()
    assert TOKEN.encode().hex() not in log


def test_what_an_open_transaction_wrote_is_redacted_once_it_commits(store, ada):
    task = ada.add("task", description=TOKEN, status="in_progress")["id"]
    ada.add_messages(task, [{"text": TOKEN[:5]}])

    def write(writer):
        writer.update(task, content=TOKEN), writer.note(task, TOKEN), writer.upload_artifact(task, TOKEN.encode())
        writer.add_messages(task, [{"text": TOKEN[5:]}])

    report = store.race(write, lambda owner: owner.redact(TOKEN), names=("ada", "owner")).result()
    assert {"blobs.bytes", "task_messages.payload", "task_notes.text"} < {item["place"] for item in report["replaced"]}
    assert "Zq7Xv9" not in str(store.snapshot())


def test_readers_go_on_and_a_writer_waits_and_brings_no_old_text_back(store, ada):
    task = ada.add(TOKEN)["id"]

    def redact(owner):
        owner.redact(TOKEN)
        assert ada.show(task)["content"] == TOKEN

    updated = store.race(redact, lambda writer: writer.update(task, priority="high"), names=("owner", "ada")).result()
    assert (updated["content"], updated["priority"]) == (GONE, 2)


@pytest.mark.parametrize("transport", ["psql", "psycopg"])
def test_it_gives_way_to_writers_and_outlasts_the_calls_deadline(store, ada, monkeypatch, transport):
    monkeypatch.setenv("TASKS_CALL_TIMEOUT", "1")
    task, connection = ada.add(TOKEN)["id"], store.connect("bob")
    with connection.transaction():
        Client(connection=connection).add("still open")
        redaction = in_background(store.client("owner", transport=transport).redact, TOKEN)
        wait_until(store.lock_waits)
        ada.note(task, TOKEN)
        connection.execute("SELECT pg_sleep(1.3)")
    assert redaction.result(30)["rows"] == 2
