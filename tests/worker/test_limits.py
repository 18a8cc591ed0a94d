"""Usage limits, falling over to another agent, and caps."""

import json
import shlex
import time
from datetime import datetime, timedelta

import pytest

from taskdb import Invalid
from taskdb.agents import Agent, Report
from taskdb.worker import parking
from taskdb.worker.board import Board
from taskdb.worker.budget import Budget
from taskdb.worker.command import CommandHandler
from taskdb.worker.runs import Runner
from taskdb.worker.shift import Shift
from tests.support.queue import history, typed
from tests.worker.test_handlers import ended


def record(cost, **more):
    """As `claude -p --output-format json` prints it."""
    usage = {"input_tokens": 100, "output_tokens": 20}
    fields = {"type": "result", "is_error": False, "result": "ok", "usage": usage, "total_cost_usd": cost} | more
    return f"echo {shlex.quote(json.dumps(fields))}"


def test_a_limit_costs_no_try_and_is_waited_out(work, ada, tmp_path, monkeypatch):
    monkeypatch.setattr(parking, "back_off_seconds", lambda times: 1.5)
    tasks = [typed(ada), typed(ada)]
    agent = f"""mkdir {tmp_path}/limited && exit 75; echo 'A usage limit, 429? No: {{"summary": "ok"}}'"""
    assert ended(work(agent)) == {"released": 1, "completed": 2}
    assert [history(ada, task)[1] for task in tasks] == [["usage_limit", "completed"], ["completed"]]
    limited, again = ada.attempts(tasks[0])["items"]
    assert datetime.fromisoformat(again["claimed_at"]) - datetime.fromisoformat(limited["ended_at"]) > timedelta(
        seconds=1
    )


def test_the_next_agent_takes_over_while_the_first_is_parked(cli, ada, tmp_path):
    tasks = [ada.add("task")["id"] for _ in range(3)]
    agents = ["--with", f"exec:echo x >> {tmp_path}/first; exit 75", "--with", "exec:echo second"]
    cli("worker", *agents, "--until-empty")
    assert [ada.show(task)["latest_attempt"]["summary"] for task in tasks] == ["second"] * 3
    assert (tmp_path / "first").read_text() == "x\n"


@pytest.mark.parametrize(
    "ending", ["true", "exit 1", "exit 75", "task-db submit $TASKS_TASK_ID", "task-db cancel $TASKS_TASK_ID; sleep 100"]
)
def test_usage_is_recorded_however_a_run_ends(work, ada, ending):
    task = ada.add("task")["id"]
    work(f"{record(0.25)}; {ending}", "--once")
    usage = ada.attempts(task)["items"][0]["usage"]
    assert (usage["cost_usd"], usage["input_tokens"], usage["output_tokens"]) == (0.25, 100, 20)


@pytest.mark.parametrize("cap", [("--max-cost", "0.5"), ("--max-tokens", "200")])
def test_a_cap_stops_new_runs(cli, ada, caplog, cap):
    for _ in range(4):
        ada.add("task")
    assert ended(cli("worker", "--exec", record(0.3), *cap, "--until-empty", "--json").json) == {"completed": 2}
    assert f"Stopped: It reached {cap[0]}" in caplog.text


def test_until_lets_a_running_agent_finish(cli, ada):
    ada.add("task"), ada.add("task")
    assert ended(cli("worker", "--exec", "sleep 3", "--until", "3s", "--json").json) == {"completed": 1}


def test_a_cap_that_gets_no_figure_is_never_silently_idle(cli, ada, caplog):
    task = ada.add("task")["id"]
    assert "may report no cost" in cli("worker", "--exec", "true", "--max-cost", "5", "--until-empty").err
    assert ("reported no cost" in caplog.text, ada.show(task)["latest_attempt"]["usage"]) == (True, None)


def test_a_run_with_denied_permissions_is_no_success(work, ada):
    task = ada.add("task")["id"]
    work(record(0.1, permission_denials=[{"tool_name": "Write", "tool_input": {"file_path": "app.py"}}]))
    assert history(ada, task) == ("failed", ["permission_denied"])
    assert "Write" in ada.show(task)["latest_attempt"]["reason"]


class Scripted(Agent):
    name = "scripted"
    never_reports = frozenset(["cost"])

    def __init__(self, *reports):
        self.reports_left, self.runs = list(reports), []

    def check(self, environment):
        pass

    def run(self, run):
        self.runs.append((time.time(), run.resume))
        return self.reports_left.pop(0)


def test_an_agent_is_parked_until_its_reset_and_then_resumes_its_session(ada):
    reset = datetime.now().astimezone() + timedelta(seconds=2)
    agent = Scripted(Report("limited", session={"id": "s"}, resets_at=reset), Report("no_session"), Report("finished"))
    runner, task = Runner(ada, Board(), Budget()), ada.add("task")["id"]
    runner.agents = [agent]
    Shift(CommandHandler(runner, ada), runner, client=ada).run(until_empty=True)
    assert [resume for _, resume in agent.runs] == [None, {"id": "s"}, None]
    assert (reset.timestamp() <= agent.runs[1][0], history(ada, task)[0]) == (True, "completed")


def test_a_cap_that_could_never_bind_is_refused():
    with pytest.raises(Invalid, match="would never stop"):
        Budget(cost=5).check([Scripted()])
