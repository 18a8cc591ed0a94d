from pathlib import Path

import pytest

from taskdb import Client
from taskdb.base.logs import SERVER_LOG_BYTES
from taskdb.errors import NotFound


def test_a_running_servers_log_stays_within_its_size_and_goes_on(home):
    log, old = Path(home.log), Path(f"{home.log}.old")
    with Client() as client:
        client.whoami()
    with log.open("a") as file:
        file.write("an earlier line\n" * (SERVER_LOG_BYTES // 10) + "the last line\n")

    with Client() as client, pytest.raises(NotFound):
        client.show("abcd")

    assert log.stat().st_size < 1000
    assert "no task has the id abcd" in log.read_text()
    assert SERVER_LOG_BYTES * 0.99 < old.stat().st_size <= SERVER_LOG_BYTES
    assert old.read_text().startswith("an earlier line\n")
    assert old.read_text().endswith("the last line\n")
