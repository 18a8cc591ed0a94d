import json
import os
import re
import subprocess

import pytest

from tests.support.commands import ROOT, TASK_DB
from tests.support.orders import SAYS_OK, deliver, post


@pytest.fixture
def run_as(task_db, store, monkeypatch):
    def run(profile, *arguments):
        monkeypatch.setenv("AGENT_NAME", profile)
        monkeypatch.setenv("TASKS_DSN", store.dsn(profile))
        return task_db(*arguments)

    return run


def test_the_readmes_five_commands_give_a_receipt_that_verifies_with_no_database(home, task_db, monkeypatch, tmp_path):
    commands = re.search(r"## Proof.*?```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    first, *rest = commands.replace("\\\n", "").splitlines()
    assert len(rest) == 4
    monkeypatch.setenv("PATH", os.path.dirname(TASK_DB), prepend=os.pathsep)
    order = subprocess.check_output(first, shell=True, text=True).split()[1]
    for command in rest:
        subprocess.run(command.replace("3f2a", order), shell=True, check=True)
    key = task_db("receipt-key").out.strip()

    monkeypatch.setenv("TASKS_DSN", f"host={tmp_path}")
    monkeypatch.delenv("AGENT_NAME")
    assert "ada → bob, accepted by ada, 1 check passed" in task_db("verify-receipt", "receipt.json", "--key", key).out


def test_a_priced_order_from_bids_to_its_chain(run_as, bob, store, tmp_path):
    for name in ("ada", "bob"):
        run_as("owner", "ledger", "grant", name, "100")
    terms = ["--price", "40", "--bond", "20", "--bids", "--deadline", "tomorrow", "--criteria", json.dumps(SAYS_OK)]
    order = run_as("ada", "add", "Build\x1b[2J", "--participant", "bob,cy", *terms, "--json").json["id"]
    listed = run_as("bob", "ready").out
    assert all(words in listed for words in ("price 40, bond 20, by bids, deadline", 'the summary contains "ok"'))
    bid = run_as("bob", "bid", order, "30", "--note", "quick", "--json").json["id"]
    assert re.search(rf"{bid} +bob +30 +quick", run_as("ada", "order", order).out)
    run_as("ada", "choose", order, str(bid), "--reason", "cheap")
    assert "[suspended]" in run_as("ada", "suspend", order).out
    run_as("ada", "resume", order)

    assert "1. It says so" in run_as("bob", "claim").out
    part = run_as("bob", "add", "Part", "--assignee", "cy", "--delegated-from", order, "--no-redelegate", "--json").json
    assert part["terms"]["allow_redelegate"] is False
    deliver(store.client("cy"), part["id"])
    run_as("bob", "verdict", part["id"], "--accept")
    assert "failed the check of criterion 1" in run_as("bob", "submit", order, "--summary", "no").out
    assert "Waiting for your verdict (1)" in run_as("ada", "brief").out
    assert "1. [FAILED] It says so" in run_as("ada", "show", order).out
    assert [
        run_as("ada", "verdict", order, *flags).status for flags in ([], ["--accept", "--retry"], ["--accept"])
    ] == [2, 2, 0]
    assert run_as("bob", "ledger", "balance").out == "bob has 130 credits.\n"
    assert "+30" in run_as("bob", "ledger", "history").out
    assert "Owed to agents: 200" in run_as("owner", "ledger", "report").out
    assert run_as("ada", "order", order, "--projection").json["phase"] == "Committed"

    assert "not signed yet" in run_as("ada", "receipt", order).err
    run_as("owner", "sweep")
    run_as("owner", "receipt-key", "--rotate")
    (tmp_path / "keys").write_text(run_as("ada", "receipt-key", "--all").out)
    text = run_as("ada", "receipt", order, "--chain").out
    (tmp_path / "chain.json").write_text(json.dumps(json.loads(text), indent=2), "utf-16")
    assert run_as("ada", "verify-receipt", "chain.json", "--key", "keys").out.splitlines()[:2] == [
        f"{order[:8]}  ada → bob, accepted by ada, 30 credits, 1 of 1 check FAILED: Build\ufffd[2J",
        f"└─ {part['id'][:8]}  bob → cy, accepted by bob: Part",
    ]
    for forgery, words in (
        (text.replace("false", "true"), "was changed"),
        (text.replace('"price"', '"price":1,"price"'), "twice"),
    ):
        (tmp_path / "chain.json").write_text(forgery)
        assert words in run_as("ada", "verify-receipt", "chain.json", "--key", "keys", "--json").error["message"]


def test_a_workers_prompt_has_the_terms_and_the_last_rejection(run_as, ada, bob, tmp_path):
    deliver(bob, order := post(ada, criteria=SAYS_OK), "no")
    ada.verdict(order, False, "say it properly", retry=True)
    run_as("bob", "worker", "--exec", "cat > prompt; echo ok", "--once")
    assert all(words in (tmp_path / "prompt").read_text() for words in ("1. It says so", "say it properly"))
    assert ada.order(order)["review"]["verdict"] == "pass"
    assert run_as("bob", "decline", post(ada), "--reason", "busy", "--json").json["status"] == "failed"
