"""The task-db program."""

import gc
import sys


def main() -> None:
    # What the imports create lives until exit, so the collector need not walk it, now or at shutdown.
    gc.disable()
    from taskdb.cli.main import run

    gc.freeze()
    gc.enable()
    sys.exit(run(sys.argv[1:]))


if __name__ == "__main__":
    main()
