"""Builds the checkout's .venv on first use, and again whenever the dependencies change."""

import os
import sys

ROOT = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))
VENV = os.path.join(ROOT, ".venv")
PYTHON = os.path.join(VENV, "bin", "python")


def run_in_venv(arguments: list[str], extra: str = "") -> None:
    """Replace this process with the .venv's Python. `extra` names optional dependencies to install."""
    if not _is_current(extra):
        _build(extra)
    # -P keeps the working folder off the import path: a cloned repository must not supply modules.
    os.execv(PYTHON, [PYTHON, "-P", *arguments])


def _stamp(extra: str) -> str:
    return os.path.join(VENV, f"installed-{extra or 'base'}")


def _wanted() -> str:
    # The path counts too: an editable install in a copied checkout would run the original's code.
    parts = [ROOT]
    for name in ("pyproject.toml", "constraints.txt"):
        with open(os.path.join(ROOT, name), encoding="utf-8") as file:
            parts.append(file.read())
    return "\n".join(parts)


def _is_current(extra: str) -> bool:
    try:
        with open(_stamp(extra), encoding="utf-8") as file:
            return file.read() == _wanted() and os.path.exists(PYTHON)
    except FileNotFoundError:
        return False


def _build(extra: str) -> None:
    import fcntl
    import subprocess

    if sys.hexversion < 0x030B0000:
        sys.exit(f"error: task-db needs Python 3.11 or newer, and this is {sys.version.split()[0]}")
    package = f"{ROOT}[{extra}]" if extra else ROOT
    constraints = os.path.join(ROOT, "constraints.txt")
    try:
        with open(VENV + ".lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if _is_current(extra):
                return
            print(f"Installing task-db's dependencies into {VENV} ...", file=sys.stderr)
            for command in (
                [sys.executable, "-m", "venv", VENV],
                [PYTHON, "-m", "pip", "install", "--quiet", "--editable", package, "-c", constraints],
                # As pip would for a wheel. Where PYTHONDONTWRITEBYTECODE is set, nothing else does.
                [PYTHON, "-m", "compileall", "-q", "lib", "mcp_servers"],
            ):
                done = subprocess.run(command, cwd=ROOT, stdin=subprocess.DEVNULL, capture_output=True, text=True)
                if done.returncode:
                    sys.exit(
                        f"{done.stdout}{done.stderr}\nerror: could not set up {VENV}\nhint: Check the network, "
                        "and that Python has its venv module (Debian: apt install python3-venv)."
                    )
            for installed in {"", extra}:
                with open(_stamp(installed), "w", encoding="utf-8") as file:
                    file.write(_wanted())
    except OSError as error:
        sys.exit(f"error: could not set up {VENV}: {error.strerror}\nhint: Use `pip install {ROOT}` instead.")
