import json
import zipfile
from pathlib import Path

import pytest

from taskdb import Admin, Client
from taskdb.backup import restore_backup
from taskdb.db import driver, migrate
from taskdb.db.dsn import format_dsn
from taskdb.receipts import verify_receipt
from tests.releases import surface
from tests.support import showcase
from tests.support.clusters import shared_cluster
from tests.support.server import programs
from tests.support.showcase import with_only_the_keys_of
from tests.support.store import Store

DUMPS = sorted(path.parent for path in Path(__file__).parent.glob("*/backup"))
# These describe a running server and not the store, so a backup leaves them out.
ABOUT_THE_SERVER = {
    f"tasks_internal.{name}"
    for name in ("listening_turns", "recorded_catalogue", "redaction_pads", "sending_turns", "waiters")
}


def test_every_listed_name_exists_and_every_name_is_listed(store, admin):
    listed, current = surface.flattened(surface.listed()), surface.flattened(surface.current(store, admin))
    assert listed - current == set(), "A released name has gone."
    assert current - listed == set(), "List these with scripts/generate"


@pytest.mark.parametrize("dump", DUMPS, ids=lambda path: path.name)
def test_a_released_store_opens_whole_and_goes_on_working(dump, tmp_path):
    manifest = json.loads((dump / "backup/manifest.json").read_text())
    with zipfile.ZipFile(path := tmp_path / "backup.zip", "w") as backup:
        for member in (dump / "backup").iterdir():
            backup.write(member, member.name)

    # A server of its own, because a restore makes roles.
    with shared_cluster(programs()) as cluster:
        params = cluster.create("--fsync=off") | {"dbname": "tasks"}
        cluster.as_superuser("CREATE DATABASE tasks OWNER installer")
        with Store(params, {}) as store, Admin(dsn=format_dsn(params)) as admin:
            restore_backup(admin, str(path))
            for table in manifest["tables"].keys() - {"tasks.schema_version", "tasks.task_types"}:
                rows = (dump / f"backup/{table}.copy").read_bytes().count(b"\n")
                assert store.value(f"SELECT count(*) FROM {table}") == rows, table

            store.move_clock(store.value("SELECT (%s::timestamptz - now())::text", [manifest["created_at"]]))
            clients = {
                name: store.enter_context(Client(name, dsn=admin.update_agent(name, new_password=True)["dsn"]))
                for name in showcase.PROFILES
            }
            for name, client in clients.items():
                then = dict(map(json.loads, (dump / f"{name}.jsonl").read_text("utf-8").splitlines()))
                now = showcase.read_back(client)
                assert now.keys() == then.keys()
                assert with_only_the_keys_of(then, now) == then

            (key,) = admin.receipt_keys()
            (order,) = clients["ada"].search("Build it")["items"]
            verify_receipt(clients["ada"].receipt(order["id"], chain=True), key["public_key"])
            claim = clients["bob"].claim()
            assert clients["bob"].release(claim["id"])["changed"]


@pytest.mark.parametrize("dump", DUMPS, ids=lambda path: path.name)
def test_the_dump_uses_every_table(dump, empty):
    version = json.loads((dump / "backup/manifest.json").read_text())["schema_version"]
    migrations = migrate.Schema.load().migrations
    with driver.connect(empty.admin_params) as connection, connection.transaction(force_rollback=True):
        migrate.begin(connection)
        for number in range(1, version + 1):
            migrate.run_script(connection, migrations[number])
        found = connection.execute("SELECT schemaname || '.' || tablename FROM pg_tables WHERE schemaname ~ '^tasks'")
        tables = {name for (name,) in found}

    with_rows = {member.stem for member in (dump / "backup").glob("*.copy") if member.stat().st_size}
    assert with_rows == tables - ABOUT_THE_SERVER - showcase.PASSING_TABLES
