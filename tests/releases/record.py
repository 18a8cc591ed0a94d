"""Run by name, not with the suite, this writes what the tests beside it compare with."""

import json
import zipfile
from pathlib import Path

from taskdb import __version__
from taskdb.backup import archive, save_backup
from tests.releases import surface
from tests.support import showcase


def test_list_new_names(store, admin):
    surface.add_to_page(now := surface.current(store, admin))
    assert surface.flattened(now) <= surface.flattened(surface.listed())


def test_dump_this_version(store, admin, tmp_path):
    folder = Path(__file__).with_name(__version__)
    assert not folder.exists(), "A release's dump is never replaced. Raise the version first."
    clients = {name: store.client(name) for name in showcase.PROFILES}
    showcase.fill(admin, *clients.values())
    seen = {name: showcase.read_back(client) for name, client in clients.items()}
    save_backup(admin, path := str(tmp_path / "backup"))
    with zipfile.ZipFile(path) as backup:
        # No private key belongs in a repository, even a throwaway one.
        backup.extractall(folder / "backup", [name for name in backup.namelist() if name != archive.KEY])
    for name, answers in seen.items():
        lines = (f"{json.dumps([key, answer], ensure_ascii=False)}\n" for key, answer in answers.items())
        (folder / f"{name}.jsonl").write_text("".join(lines), "utf-8")
