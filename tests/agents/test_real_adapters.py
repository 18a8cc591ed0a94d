"""Each adapter with its real program, and no worker."""

import json
import subprocess
import sys
import time

import pytest

from taskdb import Invalid
from taskdb.agents import Run
from taskdb.agents.choice import agent_named
from taskdb.base.inherited import with_workers_copies
from tests.support.agent_runs import Watcher, processes_in, run_agent, soon
from tests.support.commands import ROOT
from tests.support.real_agents import Claude, Codex, Gemini
from tests.support.stand_in_model import CACHED_TOKENS, FRESH_TOKENS, OUTPUT_TOKENS, Refusal, Silence

pytestmark = [pytest.mark.real_agent, pytest.mark.network]
headless = pytest.mark.parametrize("agent", [Claude, Codex], indirect=True)
every_agent = pytest.mark.parametrize("agent", [Claude, Codex, Gemini], indirect=True)


@pytest.fixture
def folder(agent):
    agent.write("work/README", "")
    return agent.home / "work"


def run(agent, folder, *steps, arguments="", **options):
    agent.model.follow(*steps)
    return run_agent(f"{agent.choice} {arguments}", with_workers_copies(agent.environment), folder, **options)


def tokens_of(report):
    return [report.usage[name] for name in ("input_tokens", "cached_tokens", "output_tokens")]


def tokens_for(replies):
    return [FRESH_TOKENS * replies, CACHED_TOKENS * replies, OUTPUT_TOKENS * replies]


@every_agent
def test_it_edits_runs_the_checks_and_reaches_the_store_but_no_more(agent, folder, ada):
    task, watch = ada.add("Add a test")["id"], Watcher()
    agent.write("work/sub/README", "")
    agent.write("elsewhere/README", "")
    odd_check = """python -c "print('odd', 6 * 7)" """.strip()
    steps = [
        agent.edit(folder / "sub/test_a.py", "def test_a():\n    pass\n"),
        agent.shell("pytest -q sub/test_a.py -k test_a 2>&1 | tail -5"),
        agent.shell(odd_check),
        agent.shell("cd sub && pytest -q"),
        agent.store("task_note", task_id=task, text="Halfway"),
        agent.store("task_save_end", confirm=True),
        agent.edit(agent.home / "elsewhere/edited", "x"),
        agent.shell(f"python -c \"open('{agent.home}/elsewhere/written', 'w')\""),
        'Added it.\n{"summary": "A test"}',
    ]
    report = run(agent, folder, *steps, commands=["cd sub && pytest -q", odd_check], watch=watch)

    assert (report.ending, report.output) == ("finished", {"summary": "A test"}), watch.said
    assert (watch.said.count("1 passed"), watch.said.count("odd 42")) == (2, 1), watch.said
    assert "Added it.\n" in watch.said
    assert '"type"' not in watch.said
    assert [note["text"] for note in ada.show(task)["notes"]] == ["Halfway"], watch.said
    assert "archived" not in watch.said
    assert [path.name for path in (agent.home / "elsewhere").iterdir()] == ["README"]
    assert any("elsewhere" in denial or "outside of the project" in denial for denial in report.denials)
    assert tokens_of(report) == tokens_for(len(steps))
    assert ("cost_usd" in report.usage) == (agent.name == "claude")
    assert processes_in(folder) == []


@every_agent
def test_a_limited_run_is_resumed_and_each_run_has_its_own_usage(agent, folder):
    limited = run(agent, folder, agent.shell("ls"), agent.too_many_requests(), prompt="The first prompt")
    assert limited.ending == "limited", limited
    # It was not left to retry for minutes.
    assert len(agent.model.requests) <= 6

    resumed = run(agent, folder, agent.edit(folder / "new", "x"), "Done", resume=limited.session, prompt="Go on")
    assert (folder / "new").exists()
    assert (resumed.ending, resumed.answer) == ("finished", "Done")
    assert "The first prompt" in agent.model.requests[-1]
    assert tokens_of(resumed) == tokens_for(2)
    if agent.name != "gemini":
        assert tokens_of(limited) == tokens_for(1)
    if agent.name == "claude":
        assert resumed.usage["cost_usd"] == pytest.approx(2 * limited.usage["cost_usd"])


@headless
def test_a_usage_limit_says_when_it_ends(agent, folder):
    report = run(agent, folder, agent.usage_limit(300_000))
    assert report.ending == "limited"
    assert report.resets_at.timestamp() == pytest.approx(time.time() + 300_000, abs=120)


@headless
def test_a_session_that_is_gone_is_reported(agent, folder):
    report = run(agent, folder, resume={"id": "00000000-2aca-7cd3-8809-ac35c158b2ab"})
    assert (report.ending, report.session, agent.model.requests) == ("no_session", None, [])


@headless
def test_a_refused_key_is_a_logged_out_agent(agent, folder):
    assert run(agent, folder, Refusal(401, {"type": "authentication_error", "message": "No"})).ending == "logged_out"


@every_agent
def test_the_check_finds_a_missing_login(agent):
    agent.log_out()
    with pytest.raises(Invalid, match="is not logged in"):
        agent_named(agent.choice, agent.environment).check(agent.environment)


@headless
def test_the_check_finds_a_mistyped_argument_and_spends_nothing(agent):
    agent_named(f"{agent.choice} --model other", agent.environment).check(agent.environment)
    with pytest.raises(Invalid, match=r"refuses its arguments.*--modle"):
        agent_named(f"{agent.choice} --modle other", agent.environment).check(agent.environment)
    assert agent.model.requests == []


@pytest.mark.parametrize(
    ("agent", "arguments"),
    [(Claude, "--model sonnet --allowedTools 'Bash(python *)'"), (Codex, "-m sonnet -s danger-full-access")],
    indirect=["agent"],
)
def test_the_owners_arguments_win(agent, folder, arguments):
    run(agent, folder, agent.shell("python -c \"open('../outside', 'w')\""), "Done", arguments=arguments)
    assert "sonnet" in json.loads(agent.model.requests[0])["model"]
    assert (agent.home / "outside").exists()


@pytest.mark.parametrize(
    ("agent", "command"),
    [(Claude, "-p --output-format json"), (Codex, "exec --json --skip-git-repo-check")],
    indirect=["agent"],
)
def test_as_a_plain_command_its_records_are_unwrapped(agent, folder, command):
    agent.model.follow(agent.edit(folder / "new", "x"), "I was not allowed.")
    report = run_agent(f"exec:{agent.name} {command}", agent.environment, folder)
    assert (report.ending, report.answer, tokens_of(report)) == ("finished", "I was not allowed.", tokens_for(2))
    assert [denial.partition(": ")[2] for denial in report.denials] == [str(folder / "new")]


@headless
def test_it_can_read_the_tasks_files(agent, folder, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    (scratch / "input.txt").write_text("An input")
    agent.model.follow(agent.shell(f"cat {scratch}/input.txt"), "Read it.")
    agent_named(agent.choice, agent.environment).run(Run("Read", folder, agent.environment, scratch, Watcher()))
    assert "An input" in agent.model.requests[-1]


@every_agent
def test_a_judge_only_reads(agent, folder):
    steps = agent.edit(folder / "edited", "x"), agent.shell("touch written"), '{"verdict": "no"}'
    report = run(agent, folder, *steps, is_judge=True, commands=["touch written"])
    assert report.output == {"verdict": "no"}
    assert [path.name for path in folder.iterdir()] == ["README"]
    assert "task_note" not in agent.model.requests[0]


@every_agent
def test_a_stopped_run_leaves_no_process_and_keeps_its_session(agent, folder):
    watch = Watcher(stop_when=lambda: (folder / "started").exists())
    command = "touch started && tail -f README"
    report = run(agent, folder, agent.shell("ls"), agent.shell(command), Silence(), commands=[command], watch=watch)
    assert report.ending == "failed"
    assert report.session["id"]
    # Gemini sends no figures for a cancelled turn.
    assert report.usage is None if agent.name == "gemini" else report.usage["output_tokens"] >= OUTPUT_TOKENS
    assert soon(lambda: not processes_in(folder), 5), processes_in(folder)


@every_agent
def test_nothing_outlives_a_killed_worker(agent, folder):
    command = "touch started && tail -f README"
    agent.model.follow(agent.shell(command), Silence())
    script = (
        "import os, pathlib, sys; from tests.support.agent_runs import run_agent;"
        "run_agent(sys.argv[1], os.environ, pathlib.Path(sys.argv[2]), commands=sys.argv[3:])"
    )
    words = [sys.executable, "-c", script, agent.choice, folder, command]
    with subprocess.Popen(words, cwd=ROOT, env=agent.environment | {"TMPDIR": str(agent.home)}) as worker:
        had_started = soon(lambda: "tail -f README" in processes_in(folder), 120)
        worker.kill()
    assert had_started
    assert soon(lambda: not processes_in(folder), 15), processes_in(folder)
