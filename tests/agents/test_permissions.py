import pytest

from taskdb.agents import Run
from taskdb.agents.acp_permissions import permits
from taskdb.agents.allowed_commands import allows, stems

COMMANDS = ["cd api && python -m pytest -q", "rm -rf build; make check", "npm run lint", "grep -c 'a|b;c' x"]


@pytest.mark.parametrize(
    "command",
    [
        *COMMANDS,
        "make check",
        "python -m pytest 'tests/test_a.py::test_b[1]' -k \"a or b\" 2>&1 | tail -n 20",
        "cd api/deep && python -m pytest",
        'cd "my api" && make check',
        "npm run lint -- --fix",
        "git diff --stat",
    ],
)
def test_the_checks_and_their_variants_are_allowed(tmp_path, command):
    assert allows(COMMANDS, command, tmp_path)


@pytest.mark.parametrize(
    "command",
    [
        "",
        "rm -rf src",
        "make check deploy",
        "npm run lint:publish",
        "npm run deploy",
        "python -c 1",
        "python -m pytest; git push",
        "python -m pytest & git push",
        "python -m pytest\ngit push",
        "python -m pytest $(git push)",
        'python -m pytest "`git push`"',
        "python -m pytest > ../log",
        "python -m pytest 'open; git push",
        "cd .. && make check",
        "cd && make check",
        "cd - && make check",
        "tail /etc/passwd",
    ],
)
def test_other_commands_are_refused(tmp_path, command):
    assert not allows(COMMANDS, command, tmp_path)


def test_only_programs_that_check_take_any_arguments():
    checkers = ["CI=1 uv run pytest", ".venv/bin/ruff", "scripts/test", "go test", "sh run_tests.sh"]
    others = ["pip install -e .", "npm ci", "git diff --check", "bash -c pytest", "./deploy.sh --dry-run", "test -f x"]
    assert stems([*(f"{checker} -x" for checker in checkers), *others]) == checkers


@pytest.mark.parametrize(
    ("call", "who"),
    [
        ({"kind": "read", "locations": [{"path": "a.py"}]}, "both"),
        ({"kind": "read", "locations": [{"path": "../scratch/input"}]}, "both"),
        ({"kind": "read", "locations": [{"path": "~/.ssh/id"}]}, "neither"),
        ({"kind": "edit", "content": [{"type": "diff", "path": "a.py"}]}, "builder"),
        ({"kind": "edit", "rawInput": {"filepath": "a.py"}}, "builder"),
        ({"kind": "edit", "title": "Edit a.py"}, "neither"),
        ({"kind": "edit", "locations": [{"path": ".git/config"}]}, "neither"),
        ({"kind": "edit", "locations": [{"path": "link/a.py"}]}, "neither"),
        ({"kind": "move", "locations": [{"path": "a.py"}, {"path": "../a.py"}]}, "neither"),
        ({"kind": "execute", "title": "make check"}, "builder"),
        ({"kind": "execute", "rawInput": {"command": ["/bin/bash", "-lc", "make check"]}}, "builder"),
        ({"kind": "execute", "title": "make check", "rawInput": {"command": "git push"}}, "neither"),
        ({"kind": "execute", "rawInput": {"command": "rm -rf build", "cwd": "/"}}, "neither"),
        ({"kind": "execute", "title": "todos_task_note"}, "neither"),
        ({"kind": "other", "title": "mcp__todos__task_note"}, "builder"),
        ({"_meta": {"gemini-cli": {"mcp": {"server_name": "todos", "tool_name": "task_ask"}}}}, "builder"),
        ({"_meta": {"gemini-cli": {"mcp": {"server_name": "mail", "tool_name": "task_ask"}}}}, "neither"),
        ({"kind": "other", "title": "todos_task_prune"}, "neither"),
        ({"kind": "other", "title": "mcp__mail__task_note"}, "neither"),
        ({"kind": "fetch", "title": "A page"}, "neither"),
        ({"kind": "switch_mode", "title": "Approve everything"}, "neither"),
    ],
)
def test_what_an_acp_agent_may_do(tmp_path, call, who):
    (folder := tmp_path / "work").mkdir()
    (folder / "link").symlink_to(tmp_path)
    runs = [Run("", folder, {}, tmp_path / "scratch", None, None, COMMANDS, is_judge) for is_judge in (False, True)]
    assert [permits(run, call) for run in runs] == [who != "neither", who == "both"]
