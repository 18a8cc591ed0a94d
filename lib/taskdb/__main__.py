"""The task-db program."""

import gc
import os
import sys


def main() -> None:
    # What the imports create lives until exit, so the collector need not walk it.
    gc.disable()
    from taskdb.cli import head_start

    head_start.begin(sys.argv[1:])
    from taskdb.cli.main import run

    gc.freeze()
    gc.enable()
    status = run(sys.argv[1:])
    # Output is flushed and connections are closed; taking the interpreter apart would only add to the wait.
    os._exit(status)


if __name__ == "__main__":
    main()
