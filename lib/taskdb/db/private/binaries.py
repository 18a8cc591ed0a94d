"""Choosing the PostgreSQL that runs the private cluster, and installing one where there is none."""

import asyncio
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from glob import escape, glob
from pathlib import Path

from taskdb.db.private.account import Account
from taskdb.db.programs import find_all
from taskdb.errors import Invalid, Unavailable

SUPPORTED = range(15, 19)
# Written last, so an install that was interrupted is never used.
_FINISHED = "install-finished"


def choose_programs(account: Account, installs: str, wish: str | None, major: int | None, last: str | None) -> str:
    """Return a bin folder.

    `wish` is TASKS_POSTGRES: a major version or a bin folder. `major` is that of an existing cluster,
    which only the same major can open, and `last` the folder that ran it before.
    """
    if wish and not wish.isdecimal():
        folder = os.path.realpath(os.path.expanduser(wish))
        if _major_in(folder, account) not in ([major] if major else SUPPORTED):
            raise Invalid(
                f"TASKS_POSTGRES: {folder} holds no PostgreSQL {major or '15 to 18'} that {account.name} can run",
                "Point it at the folder that holds postgres and initdb, or unset it.",
            )
        return folder
    major = major or (int(wish) if wish else None)
    if major and major not in SUPPORTED:
        raise Invalid(f"PostgreSQL {major} is not supported", "Set TASKS_POSTGRES to 15, 16, 17 or 18, or unset it.")
    for folder in dict.fromkeys(_candidates(installs, last)):
        if _major_in(folder, account) in ([major] if major else SUPPORTED):
            return folder
    return _install(major or SUPPORTED[-1], installs)


def _candidates(installs: str, last: str | None) -> Iterator[str]:
    if last:
        yield last
    for finished in sorted(glob(os.path.join(escape(installs), "*", _FINISHED)), reverse=True):
        yield os.path.join(os.path.dirname(finished), "bin")
    yield from map(os.path.dirname, find_all("postgres"))


def _major_in(folder: str, account: Account) -> int | None:
    """Asked as the server's account, which may not be able to reach what root can."""
    try:
        version = re.search(r"\(PostgreSQL\) (\d+)", account.run(f"{folder}/postgres", "--version").stdout)
    except OSError:
        return None
    return int(version[1]) if version and os.path.exists(f"{folder}/initdb") else None


def _install(major: int, installs: str) -> str:
    prefix = os.path.join(installs, str(major))
    print(
        f"This machine has no PostgreSQL {major}. Installing conda-forge's (about 42 MB) into {prefix} ...",
        file=sys.stderr,
    )
    shutil.rmtree(prefix, ignore_errors=True)
    # Readable by the server's account, whatever the caller's umask.
    umask = os.umask(0o022)
    try:
        os.makedirs(prefix)
        # In a thread of its own, because the caller may already be running an event loop.
        with tempfile.TemporaryDirectory(dir=installs) as cache, ThreadPoolExecutor(1) as thread:
            thread.submit(asyncio.run, _download(major, prefix, Path(cache))).result()
    except Exception as error:  # rattler's errors share no base class
        raise Unavailable(
            f"could not install PostgreSQL {major} from conda-forge: {str(error).strip().partition(chr(10))[0]}",
            f"Check the network and try again, install PostgreSQL {major} yourself, or set TASKS_DSN.",
        ) from None
    finally:
        os.umask(umask)
    Path(prefix, _FINISHED).touch()
    return os.path.join(prefix, "bin")


async def _download(major: int, prefix: str, cache: Path) -> None:
    import rattler

    records = await rattler.solve(
        ["conda-forge"],
        [f"postgresql {major}.*"],
        gateway=rattler.Gateway(cache_dir=cache / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=cache / "packages", show_progress=False)
