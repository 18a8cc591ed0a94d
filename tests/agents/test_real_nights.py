"""`task-db worker --with … --land … --check …`, with the real agents."""

import json
import subprocess

import pytest

from tests.support.agent_runs import soon
from tests.support.commands import TASK_DB
from tests.support.real_agents import KEY, Claude, Codex, Gemini
from tests.support.stand_in_model import OUTPUT_TOKENS

pytestmark = [pytest.mark.real_agent, pytest.mark.network]
headless = pytest.mark.parametrize("agent", [Claude, Codex], indirect=True)

CHECK = "python -m unittest"
TEST = "import unittest\n\nclass Sums(unittest.TestCase):\n    def test_sum(self):\n        assert 1 + 1 == 2\n"


class Project:
    def __init__(self, agent):
        self.agent, self.folder = agent, agent.home / "project"
        agent.write("project/test_old.py", TEST)
        self.git("init", "-b", "main")
        self.git("add", ".")
        self.git("-c", "user.name=owner", "-c", "user.email=owner@example.test", "commit", "-m", "Begin")

    def git(self, *arguments):
        return subprocess.check_output(["git", *arguments], cwd=self.folder, env=self.agent.environment, text=True)

    def start(self, *options):
        words = ["worker", "--with", self.agent.choice, "--land", "night", "--check", CHECK, "--tries", "1", *options]
        return subprocess.Popen(
            [TASK_DB, *words, "--until-empty", "--json"],
            cwd=self.folder,
            env=self.agent.environment,
            stdout=subprocess.PIPE,
        )

    def endings(self, worker):
        try:
            printed, _ = worker.communicate(timeout=200)
        finally:
            worker.kill()
        assert worker.returncode == 0
        return {ending: number for ending, number in json.loads(printed).items() if number}

    def landed_files(self):
        return self.git("diff", "--name-only", "main", "night").split()


@pytest.fixture
def project(agent):
    return Project(agent)


def transcript(client, task):
    return "".join(message["payload"].get("text", "") for message in client.messages(task, limit=500)["items"])


@pytest.mark.parametrize("agent", [Claude, Codex, Gemini], indirect=True)
def test_a_change_that_needs_an_edit_and_a_test_run_lands(agent, project, ada):
    task = ada.add("Add a second test")["id"]
    agent.model.follow(agent.edit("test_new.py", TEST), agent.shell(f"{CHECK} -v"), f"Added one, using {KEY}.")
    assert project.endings(project.start()) == {"completed": 1}

    shown, said = ada.show(task), transcript(ada, task)
    assert project.landed_files() == ["test_new.py"]
    assert shown["landed"] == {"branch": "night", "commit": project.git("rev-parse", "night").strip()}
    assert "Add a second test" in agent.model.requests[0]
    assert "Ran 2 tests" in agent.model.requests[-1]
    assert ("Ran 2 tests" in said, "Added one, using [secret]." in said, '"type"' in said) == (True, True, False)
    assert ada.attempts(task)["items"][0]["usage"]["output_tokens"] == 3 * OUTPUT_TOKENS


@headless
def test_it_asks_a_question_and_resumes_its_session_with_the_answer(agent, project, ada, owner):
    task = ada.add("Name the colour")["id"]
    agent.model.follow(agent.store("task_ask", task_id=task, attempt=1, question="Which colour?"), "Over to you.")
    assert project.endings(project.start()) == {"released": 1}
    assert [asked["question"] for asked in owner.questions()["items"]] == ["Which colour?"]

    owner.answer(task, "Ultramarine")
    agent.model.follow(agent.edit("colour.txt", "Ultramarine\n"), "Named it.")
    assert project.endings(project.start()) == {"completed": 1}
    assert project.landed_files() == ["colour.txt"]
    # Only its own session has its earlier words.
    assert ("Over to you." in agent.model.requests[2], "Ultramarine" in agent.model.requests[2]) == (True, True)
    assert [attempt["usage"]["output_tokens"] for attempt in ada.attempts(task)["items"]] == [2 * OUTPUT_TOKENS] * 2


@headless
def test_a_429_costs_no_try_and_loses_no_work(agent, project, ada):
    task = ada.add("Write two files")["id"]
    agent.model.follow(agent.edit("before.txt", "x\n"), agent.too_many_requests())
    worker = project.start()
    soon(lambda: any(attempt["status"] == "released" for attempt in ada.attempts(task)["items"]), 90)
    agent.model.follow(agent.edit("after.txt", "x\n"), "Wrote both.")
    assert project.endings(worker) == {"released": 1, "completed": 1}
    assert project.landed_files() == ["after.txt", "before.txt"]
    assert "before.txt" in agent.model.requests[-1]


@pytest.mark.parametrize("agent", [Claude], indirect=True)
def test_a_real_judges_no_binds(agent, project, ada):
    task = ada.add("Add a second test")["id"]
    verdict = '{"verdict": "no", "reason": "It only copies the first"}'
    agent.model.follow(agent.edit("test_new.py", TEST), "Added one.", verdict)
    assert project.endings(project.start("--judge", agent.choice)) == {"failed": 1}
    assert "+++ b/test_new.py" in agent.model.requests[-1]
    assert project.landed_files() == []
    assert "It only copies the first" in json.dumps(ada.attempts(task))
