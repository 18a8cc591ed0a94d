"""The soak of benchmarks/, at a size that only shows that it still runs, and still finds a fault."""

import re
import subprocess
import sys

from tests.support.commands import ROOT


def soak(*options):
    command = [sys.executable, "run_soak.py", *options]
    return subprocess.run(command, cwd=f"{ROOT}/benchmarks", capture_output=True, text=True, timeout=280)


def test_a_short_soak_finds_no_violation():
    done = soak("--operations", "1000")
    assert (done.returncode, done.stdout.splitlines()[-1:]) == (0, ["No violation."]), done.stdout + done.stderr


def test_the_soak_finds_a_part_that_a_batch_revived():
    done = soak("--operations", "3000", "--patch", "soak/stale_rows.sql")
    assert re.search("VIOLATION: (the holds of an order|pay and receipts)", done.stdout), done.stdout + done.stderr
    assert done.returncode == 1
