"""Runs the benchmarks, or those named, and exits 1 if one misses its target. See docs/explanation/benchmarks.md."""

import argparse
import sys

import against_release
import cli_latency
import cli_peers
import console_pages
import drain
import idle
import import_speed
import landing
import mcp_latency
import planning
import redaction
import space
import steady_load
import upgrade
import wakeup
from growth import table
from soak import harness

PARTS = {
    "drain": drain.measure,
    "wakeup": wakeup.measure,
    "steady": steady_load.measure,
    "idle": idle.measure,
    "cli": cli_latency.measure,
    "cli-peers": cli_peers.measure,
    "mcp": mcp_latency.measure,
    "console": console_pages.measure,
    "import": import_speed.measure,
    "upgrade": upgrade.measure,
    "plan": planning.measure,
    "growth": table.measure,
    "landing": landing.measure,
    "redact": redaction.measure,
    "space": space.measure,
    "release": against_release.measure,
    "soak": harness.measure,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    names = parser.parse_args().parts or list(PARTS)
    if unknown := set(names) - set(PARTS):
        parser.error(f"there is no part {min(unknown)}; choose from {', '.join(PARTS)}")
    missed = []
    for name in names:
        print(f"\n== {name}", flush=True)
        if not PARTS[name]():
            missed.append(name)
    print(f"\nMissed a target: {', '.join(missed)}." if missed else "\nEvery target was met.")
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main())
