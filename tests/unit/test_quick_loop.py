from pathlib import Path

from tests.support.commands import ROOT

QUICK = [Path(line.partition("::")[0]) for line in (ROOT / "tests/quick.txt").read_text().splitlines()]


def test_the_quick_loop_has_something_of_every_layer():
    layers = {path.parent.name for path in ROOT.glob("tests/*/test_*.py")}
    assert layers - {path.parts[1] for path in QUICK} == set()


def test_the_quick_loop_names_only_what_exists():
    for line in (ROOT / "tests/quick.txt").read_text().splitlines():
        path, _, name = line.partition("::")
        assert f"def {name}(" in (ROOT / path).read_text() if name else (ROOT / path).exists(), line
