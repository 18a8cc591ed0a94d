"""Connections that hang without closing."""

from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from taskdb import Client, Unavailable
from tests.support.store import contents

both_transports = pytest.mark.parametrize("transport", ["psql", "psycopg"])


@both_transports
def test_a_lost_reply_is_reported_though_the_change_was_made(store, relay, ada, transport):
    with Client("ada", dsn=relay.dsn(store.params("ada")), transport=transport) as client:
        relay.drop_reply()
        with pytest.raises(Unavailable, match="lost during the call"):
            client.add("stored")
    assert contents(ada.list()) == ["stored"]


def test_a_call_outlasts_a_short_stall(store, relay):
    with Client("ada", dsn=relay.dsn(store.params("ada"))) as client, ThreadPoolExecutor(1) as pool:
        client.whoami()
        relay.stall()
        call = pool.submit(client.add, "late")
        assert not wait([call], 0.2).done
        relay.resume()
        assert call.result(20)["changed"]
