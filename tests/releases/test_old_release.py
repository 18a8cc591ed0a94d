"""The real release 0.1.0 beside today's code: its programs on today's schema, and its store under today's code."""

import json
import os
import re
from pathlib import Path
from pkgutil import resolve_name

import anyio
import mcp
import pytest

from taskdb import Client
from taskdb.db.schema_files import client_version
from tests.support import showcase
from tests.support.commands import program
from tests.support.queue import history, typed
from tests.support.release import VERSION
from tests.support.showcase import with_only_the_keys_of

pytestmark = pytest.mark.network
OLD_PROGRAM = Path(__file__).with_name("old_program.py")
WORK_DONE = {
    "tally": {"completed": 2, "failed": 1},
    "outputs": [{"square": 4}, {"square": 9}, None],
    "imported": 2,
    "refusal": "conflict",
    "exported": True,
}
# By title, the results that the upgrade notes name as corrected.
CORRECTED = {"EXEC: restart": ("EXEC: restart", "in_progress", [], ["running"], [])}


@pytest.fixture
def dsns(store):
    return json.dumps({name: store.dsn(name) for name in showcase.PROFILES} | {"admin": store.admin_dsn})


def gist(seen):
    """What a profile read back, without the ids and times that differ from run to run."""
    tasks = [task for task in seen.values() if "content" in task]
    return seen["balance"], sorted(
        (
            task["content"],
            task["status"],
            [note["text"] for note in task["notes"]],
            [attempt["status"] for attempt in task["attempts"]["items"]],
            task["bytes"],
        )
        for task in tasks
    )


def test_the_old_client_gets_from_todays_schema_what_it_got_from_its_own(release, dsns):
    seen = release.python(OLD_PROGRAM, "fill", dsns).json
    for name in showcase.PROFILES:
        lines = Path(__file__).with_name(VERSION).joinpath(f"{name}.jsonl").read_text("utf-8").splitlines()
        balance, tasks = gist(dict(map(json.loads, lines)))
        then = balance, [CORRECTED.get(task[0], task) for task in tasks]
        assert with_only_the_keys_of(list(then), list(gist(seen[name]))) == list(then), name


def test_the_old_worker_class_and_importer_work_on_todays_schema(release, dsns):
    assert release.python(OLD_PROGRAM, "work", dsns).json == WORK_DONE


def test_the_old_commands_work_on_todays_schema(release, cli, ada, owner):
    def old(*arguments):
        return release.cli(*arguments, "--json")

    story = old("add", "Reset", "--kind", "story", "--due", "2027-01-31", "--tag", "auth").json["id"]
    first = old("add", "Table", "--parent", story, "--priority", "high").json["id"]
    second = old("add", "E-mail", "--parent", story, "--depends-on", first).json["id"]
    assert [task["id"] for task in old("ready").json["items"]] == [first]
    assert old("done", story).error["code"] == "conflict"
    assert old("start", first).json["items"][0]["status"] == "in_progress"
    assert old("note", first, "half done").json["text"] == "half done"
    assert old("ask", first, "Which?", "-o", "users", "-o", "tokens").json["open"]
    owner.answer(first, option=2)
    assert all(text in release.cli("brief").out for text in ("Table", "half done", "tokens"))
    assert "half done" in release.cli("show", first).out
    assert [task["id"] for task in old("search", "half").json["items"]] == [first]
    assert old("done", first).json["items"][0]["status"] == "completed"
    assert old("claim").json["id"] == second
    assert old("heartbeat", second).json["attempt_status"] == "running"
    assert old("submit", second, "--summary", "sent").json["status"] == "completed"
    for command in ("list", "board", "events"):
        assert first[:8] in release.cli(command).out, command
    assert history(ada, second) == ("completed", ["completed"])


def test_the_old_worker_command_and_its_agent_work_on_todays_schema(release, cli, ada):
    task = typed(ada)
    agent = """echo thinking; task-db note $TASKS_TASK_ID noted >/dev/null; echo '{"summary": "ok"}'"""
    assert release.cli("worker", "--exec", agent, "--until-empty", "--json").json["completed"] == 1
    assert ada.attempts(task)["items"][0]["output"] == {"summary": "ok"}
    assert ada.show(task)["notes"][0]["text"] == "noted"
    assert "thinking" in ada.messages(task)["items"][0]["payload"]["text"]


def test_the_old_mcp_server_works_on_todays_schema(release, cli, ada):
    async def job():
        environment = dict(os.environ) | release.environment
        server = mcp.StdioServerParameters(command=release.task_mcp, args=["--tools", "all"], env=environment)
        async with mcp.Client(server) as client:

            async def call(tool, **arguments):
                result = await client.call_tool(tool, arguments)
                assert not result.is_error, result.content
                return result.structured_content

            plain = (await call("task_add", content="Plain", priority="high"))["id"]
            await call("task_update", task_id=plain, status="in_progress")
            await call("task_note", task_id=plain, text="half done")
            for tool in ("task_brief", "task_list", "task_pending"):
                assert "Plain" in json.dumps(await call(tool)), tool
            assert "half done" in json.dumps(await call("task_show", task_id=plain))
            task = (await call("task_create", type="freeform", input={"brief": "Write it"}))["id"]
            assert "Write it" in (await call("task_claim", types="freeform"))["prompt"]
            await call("task_heartbeat", task_id=task, progress=0.5)
            await call("task_artifact_upload", task_id=task, text="report")
            await call("task_submit", task_id=task, summary="written")
            return task

    task = anyio.run(job)
    assert history(ada, task) == ("completed", ["completed"])
    assert ada.download_artifact(task, ada.artifacts(task)["items"][0]["cid"]) == b"report"


@pytest.mark.parametrize("left", ["stopped", "running"])
def test_a_private_cluster_of_the_old_release_opens_whole_and_serves_both_releases(release, home, left):
    assert release.cli("init", "--agent", "ada").status == 0
    assert release.cli("agent", "add", "cy", "--orchestrator").status == 0
    then = release.python(OLD_PROGRAM, "fill").json
    if left == "stopped":
        assert release.cli("db", "stop").status == 0
    assert release.cli("db", "status", "--json").json["running"] is (left == "running")

    for name in showcase.PROFILES:
        with Client(name) as client:
            assert with_only_the_keys_of(then[name], showcase.read_back(client)) == then[name], name
    assert program("db", "status", "--json").json["schema_version"] == client_version()
    with Client() as client, client._database.sole_connection() as connection:
        assert connection.execute("SHOW max_connections").fetchall() == [("300",)]
    task = program("add", "Added today", "--json").json["id"]
    assert program("claim", task, "--json").json["attempt"] == 1
    assert program("done", task, "--json").json["items"][0]["status"] == "completed"

    assert release.cli("show", task, "--json").json["status"] == "completed"
    assert program("db", "stop").status == 0
    assert release.python(OLD_PROGRAM, "work").json == WORK_DONE
    assert program("search", "Slice", "--json").json["total"] == 1


def test_a_brief_of_the_old_release_continues_and_keeps_its_judgment(release, home):
    def old_work(task_type, given, output):
        task = release.cli("add", "--type", task_type, "--input", json.dumps(given), "--json").json["id"]
        release.cli("claim", task, "--start")
        assert release.cli("submit", task, "--output", json.dumps(output)).status == 0
        return task

    assert release.cli("init", "--agent", "ada").status == 0
    brief = old_work("fulfill_brief", {"brief": "b"}, {"branch": "b", "commits": [], "summary": "s"})
    target = {"targetTaskId": brief[:8], "successCriteria": {}}
    judgment = old_work("assess_brief", target, {"scores": [], "composite": 0.1, "verdict": "No."})
    assert release.cli("save-end").status == 0

    with Client("ada") as ada:
        assert [(one["id"], one["passed"]) for one in ada.show(brief)["judgments"]] == [(judgment, False)]
        assert ada.continue_task(brief, "Mend it")["type_version"] == 1


def test_every_import_path_in_the_old_docs_still_imports(release):
    text = "".join(
        page.read_text("utf-8") for page in [release.source / "README.md", *release.source.glob("docs/*.md")]
    )
    paths = set(re.findall(r"(?<![\w/])taskdb(?:\.\w+)+", text))
    for module, names in re.findall(r"^from (taskdb\S*) import (.+)", text, re.MULTILINE):
        paths |= {f"{module}.{name}" for name in names.split(", ")}
    paths |= {f"taskdb.{name}" for name in re.findall(r"`((?:queue|order|owner)_types)`", text)}
    assert {"taskdb.Client.add", "taskdb.owner_types", "taskdb.worker.Failure", "taskdb.brief.brief_text"} <= paths

    # The docs name the modules of types as a whole, so each type in them is public.
    for module in ("errors", "types", "queue_types", "order_types", "owner_types"):
        source = (release.site / f"taskdb/{module}.py").read_text("utf-8")
        paths |= {f"taskdb.{module}.{name}" for name in re.findall(r"^(?:class )?([A-Z][a-z]\w+)\b[(: ]", source, re.M)}
    assert {"taskdb.types.Status", "taskdb.queue_types.Claim"} <= paths
    for path in sorted(paths):
        resolve_name(path)


def test_the_slices_of_the_old_release_follow_their_story(release, home):
    def add(*arguments):
        return release.cli("add", *arguments, "--json").json["id"]

    assert release.cli("init", "--agent", "ada").status == 0
    plain = add("Plain", "--priority", "normal")
    story = add("Story", "--kind", "story", "--priority", "high", "--status", "in_progress")
    follows, own = add("Follows", "--parent", story), add("Own", "--parent", story, "--priority", "normal")
    assert release.cli("update", story, "--status", "paused").status == 0

    with Client("ada") as ada:
        assert [task["id"] for task in ada.ready()["items"]] == [plain]
        ada.start(story)
        assert [task["id"] for task in ada.ready()["items"]] == [follows, plain, own]
    assert release.cli("done", follows, own).status == 0
    assert release.cli("done", story, "--json").json["items"][0]["changed"]
