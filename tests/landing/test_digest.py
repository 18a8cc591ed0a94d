"""The digest after a night of real workers."""

import json
import os
import shlex
import signal
import subprocess

from tests.support.commands import TASK_DB
from tests.support.store import wait_until


def costing(dollars, words="Done"):
    """Claude Code's record."""
    usage = {"input_tokens": 1000, "output_tokens": 200}
    record = {
        "type": "result",
        "subtype": "success",
        "is_error": False,
        "session_id": "s",
        "result": words,
        "total_cost_usd": dollars,
        "usage": usage,
    }
    return f"echo {shlex.quote(json.dumps(record))}"


def test_the_digest_of_a_night_agrees_with_git(night, cli):
    honest = night.add(f"echo 1 > one; {costing(0.5)}", "Add the token table")
    liar = night.add(f"touch broken; {costing(0.25, 'All tests pass')}", "Speed up the importer")
    behind = night.add("true", "Use the faster importer", depends_on=[liar])
    further = night.add("true", "Announce it", depends_on=[behind])
    idle = night.add(costing(0.125, "I can't do that without network access."), "Upgrade the framework")
    guarded = night.add(f"echo 1 > ci.yml; {costing(1)}", "Cache the build")
    asking = night.add(f"{TASK_DB} ask $TASKS_TASK_ID 'Drop the old column?' -o Yes -o 'Not yet'", "Tidy the schema")
    night.script(honest, f"echo 1 > one; {TASK_DB} add 'Index the table' >&2; {costing(0.5)}")
    night.client.done(by_hand := night.client.add("Write the release notes")["id"])
    night.work("--approve", "*.yml", "--tries", "2")
    night.client.save_end()

    digest = cli("digest", "--json").json
    page = cli("digest").out
    proofs = {item["id"]: (item["checked"], item["landed"]) for item in digest["completed"]}
    assert proofs == {
        honest: (True, {"branch": "night", "commit": night.git("rev-parse", "night")}),
        by_hand: (False, None),
    }
    (failure,) = digest["failed"]
    assert (failure["id"], failure["archived"], failure["behind"]) == (liar, True, [behind, further])
    assert "broken" in night.files(failure["branch"])
    needs = {item["id"]: item["needs"] for item in digest["waiting"]}
    held = night.client.search("Index")["items"][0]["id"]
    assert needs == {idle: "answer", guarded: "approval", asking: "answer", held: "release"}
    assert (digest["usage"]["cost_usd"], digest["usage"]["unpriced"]) == (2.125, 1)
    (worker,) = digest["workers"]
    assert (worker["state"], worker["reason"]) == ("stopped", "Nothing was left to do.")
    assert (worker["repo"], worker["branch"], worker["usage"]["cost_usd"]) == ("project", "night", 2.125)
    assert page.index("Waiting for you") < page.index("Failed") < page.index("Completed") < page.index("Workers")
    for words in ("the broken file is there", "on the word of ada", "landed on night", "Drop the old column?"):
        assert words in page


def test_the_commands_for_approved_work_land_it_when_pasted(night, cli, store, tmp_path):
    task = night.add("echo 1 > one")
    night.work("--approve", "*", check="true\ntest -e 'app.txt'")

    def paste(word, profile):
        (line,) = (line for line in cli("digest").out.splitlines() if f"task-db {word} " in line)
        environment = os.environ | {
            "TASKS_DSN": store.dsn(profile),
            "PATH": f"{os.path.dirname(TASK_DB)}:{os.environ['PATH']}",
        }
        subprocess.run(["bash", "-c", line], env=environment, cwd=tmp_path, check=True)

    paste("answer", "owner")
    assert "approved, not landed" in cli("digest").out
    paste("worker", "ada")
    assert night.landed() == [task]
    assert night.client.digest()["waiting"] == []


def test_a_killed_worker_vanishes_with_what_it_was_doing(night, cli, store):
    task = night.add(f"echo $$ > {night.folder}/pid; exec sleep 60")
    with night.start() as worker:
        try:
            wait_until(lambda: any("works" in (item["stage"] or "") for item in night.client.digest()["running"]))
            agent = int(wait_until(lambda: (night.folder / "pid").exists() and (night.folder / "pid").read_text()))
            os.kill(worker.pid, signal.SIGSTOP)
            os.kill(agent, signal.SIGKILL)
        finally:
            worker.kill()
    store.move_clock("2 minutes")
    (seen,) = night.client.workers()["items"]
    assert (seen["state"], seen["pid"], seen["slots"][0]["task_id"]) == ("vanished", worker.pid, task)
    assert "1 worker vanished" in cli("digest").out
    assert "vanished after" in cli("doctor").out
    night.script(task, "echo 1 > one")
    night.work()
    assert "vanished" not in cli("doctor").out


def test_a_red_tip_is_in_the_digest_and_queued_for_telegram_once(night, cli, owner):
    owner.call("notify_subscribe", {"chat": "42"})
    night.commit({"broken": ""})
    night.work(), night.work()
    page = cli("digest").out
    assert "The checks fail on night itself" in page
    assert [item["status"] for item in owner.call("notify_take", {"chat": "42"})["items"]] == ["alert"]


def test_a_refusal_after_the_start_is_recorded_and_a_dry_run_is_not(night, cli):
    night.run("--dry-run")
    assert night.client.workers()["items"] == []
    night.run(check="no-such-program")
    (worker,) = night.client.workers()["items"]
    assert worker["state"] == "stopped"
    assert "no-such-program" in worker["reason"]
    page = cli("digest").out
    assert "1 worker stopped on an error" in page
    assert "Nothing needs you" not in page


def test_an_alert_leaves_the_page_once_a_later_run_no_longer_raises_it(night, ada):
    night.commit({"broken": ""})
    night.work(), night.work()
    assert len(ada.digest()["alerts"]) == 1
    night.git("rm", "broken"), night.git("commit", "-m", "Mend"), night.git("branch", "-f", "night")
    night.work()
    assert ada.digest()["alerts"] == []
