"""Installs the products that we compare with into .peers/, apart from our own environment."""

import subprocess
import sys
from pathlib import Path

CONTENDERS = Path(__file__).resolve().parent / "contenders"
FOLDER = CONTENDERS.parents[1] / ".peers"


def python() -> str:
    """An interpreter that has PgQueuer and Procrastinate."""
    interpreter = FOLDER / "python/bin/python"
    if not interpreter.exists():
        subprocess.run([sys.executable, "-m", "venv", FOLDER / "python"], check=True)
    subprocess.run([interpreter, "-m", "pip", "-qq", "install", "-r", CONTENDERS / "requirements.txt"], check=True)
    return str(interpreter)


def npm_program(package: str, program: str) -> str:
    path = FOLDER / "npm/node_modules/.bin" / program
    if not path.exists():
        quietly = ["--silent", "--no-audit", "--no-fund", "--ignore-scripts"]
        subprocess.run(["npm", "install", *quietly, "--prefix", FOLDER / "npm", package], check=True)
    return str(path)
