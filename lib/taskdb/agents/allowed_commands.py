"""Which shell commands an agent may run, given the operator's checks.

This guards against mistakes, not intent: whoever may edit the tests and run them can run anything.
"""

import re
from collections.abc import Sequence
from pathlib import Path

# Up to the next ; & | or line end that is outside quotes, and no part of a redirection.
_PART = re.compile(r"""(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|[<>]&|[^;&|\n])+""", re.DOTALL)
# Programs whose arguments only choose what to check. `rm`, `git`, `make` or `python -c` get none but the operator's.
_CHECKER = re.compile(
    r"""
    (\w+=[\w./:,-]*\ )*
    ((uv|poetry|pdm|hatch|pipenv)\ run\ |(bundle|pnpm)\ exec\ |npx\ )?
    (   ([\w./-]*python[\d.]*\ -m\ |[\w./-]*/)?
        (pytest|unittest|mypy|pyright|ruff|flake8|pylint|black|jest|vitest|mocha|eslint|tsc|prettier|rspec|rubocop
        |phpunit|ctest)
    |   (go|cargo|dotnet|mix|swift|deno|bun|npm|pnpm|yarn)\ (test|vet|build|check|clippy)
    |   (npm|pnpm|yarn|bun)\ run\ \w[\w:-]*
    |   ([\w./-]*python[\d.]*\ |(ba)?sh\ |node\ )?([\w.][\w./-]*/)?(run[_-])?(tests?|check|lint)\.(py|sh|js)
    |   [\w.][\w./-]*/(run[_-])?(tests?|check|lint)
    )(?=\ |$)
    """,
    re.VERBOSE,
)
# Nothing that the shell would run, expand or write to.
_PLAIN_ARGUMENTS = re.compile(r"""(?: +(?:[\w./:=,@%+*\[\]-]|'[^']*'|"[^"$`\\]*")++)*""")
_CHANGE_OF_FOLDER = re.compile(r"""cd ([\w./][\w./-]*|'[\w./][\w./ -]*'|"[\w./][\w./ -]*")""")
_ONLY_LOOKS = re.compile(r"(ls|pwd|head|tail|git (status|diff|log))( -{0,2}\w[\w-]*)*")


def parts(command: str) -> list[str]:
    """`cd x && pytest -q` has the parts `cd x` and `pytest -q`."""
    return [part.strip() for part in _PART.findall(command) if part.strip()]


def exact(commands: Sequence[str]) -> list[str]:
    """Each command, and each of its parts."""
    return list(dict.fromkeys(text for command in commands for text in (command.strip(), *parts(command))))


def stems(commands: Sequence[str]) -> list[str]:
    """The beginnings that may take any arguments, such as `python -m pytest`, so that one test file can be run."""
    return list(dict.fromkeys(found[0] for c in commands for part in parts(c) if (found := _CHECKER.match(part))))


def allows(commands: Sequence[str], wanted: str, folder: Path) -> bool:
    """For an agent that asks us. Claude Code applies `exact` and `stems` by itself."""
    if wanted.strip() in map(str.strip, commands):
        return True
    here = folder = folder.resolve()
    for part in parts(wanted):
        bare = part.removesuffix(" 2>&1")
        if target := _CHANGE_OF_FOLDER.fullmatch(part):
            if not (here := (here / target[1].strip("\"'")).resolve()).is_relative_to(folder):
                return False
        elif not (
            bare in exact(commands)
            or _ONLY_LOOKS.fullmatch(bare)
            or any(bare.startswith(stem) and _PLAIN_ARGUMENTS.fullmatch(bare, len(stem)) for stem in stems(commands))
        ):
            return False
    return bool(parts(wanted))
