"""Runs the soak at another size or seed, and exits 1 on a violation. See docs/explanation/benchmarks.md."""

import argparse
import sys

from soak.harness import OPERATIONS, measure

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--operations", type=int, default=OPERATIONS)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--patch", metavar="FILE", help="SQL to run first, such as a fault for the checker to find")
    sys.exit(not measure(**vars(parser.parse_args())))
