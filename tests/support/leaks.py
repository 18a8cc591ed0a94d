"""A secret in every place where a user can put one, and a search for it that shares no code with `redact`."""

import json
import os
import re
import subprocess

from taskdb.db.dsn import format_dsn
from tests.support import server
from tests.support.landing import CANDIDATE, WORK, Checker
from tests.support.orders import deliver, post

TOKEN = "sk-Live-Zq7Xv9Kw2Jm4Running"
KEY = (
    "-----BEGIN PRIVATE KEY-----\n"
    "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQDZq7Xv9Kw2Jm4a\n"
    "u8+Rt5/Yh3Nc6Lp1Bd0Fg2Hs4Vx7Wz9Qe8Ti5Uo3Ia1Sk6Dj0Gl2Mn4Cb7Pf9Ry5\n"
    "Tq3Wm8==\n"
    "-----END PRIVATE KEY-----"
)


def leak_everywhere(secret, admin, ada, bob, owner):
    """Returns the ids of the tasks that a test goes on with."""
    text, data = f"use {secret} here", {"key": secret, secret: [1, {"json": json.dumps({"deep": secret})}]}
    is_name = re.fullmatch(r"[\w.-]+", secret, re.ASCII)
    names = (
        {"tags": [secret, "kept"], "project": secret, "repo": secret, "source": secret, "target": secret}
        if is_name
        else {}
    )
    short = secret if len(secret) < 150 else "short"
    owner.call("notify_subscribe", {"chat": "42"})
    admin.add_token("ada", label=short[:60])
    admin.grant("ada", 100, text)
    if is_name:
        admin.mark_client(secret)

    for is_archived in (True, False):
        fields = {"description": text, "acceptance": [text], "correlation_id": short, **names}
        task = ada.add(text, idempotency_key=f"{is_archived} {short}", **fields)["id"]
        ada.update(task, description=f"now {secret}", reason=text, session=short)
        ada.note(task, text, idempotency_key=f"note {is_archived} {short}")
        ada.start(task), ada.ask(task, text, [short[:60], "no"]), owner.answer(task, text)
        if is_archived:
            ada.done(task), ada.save_end()
    ada.remember(text), ada.add(text, every="1d")
    ada.plan([{"key": secret if is_name else "a", "content": text}], story=text, idempotency_key="plan")
    ada.receive([{"subject": f"ISSUES: {short}", "correlation_id": f"m {short}", "body": text, "from": short}])
    ada.call("task_import", {"tasks": [{"key": "a", "content": text, "metadata": data, "notes": [{"text": text}]}]})
    ada.restore({"todos": [{"content": f"restored {secret}", "status": "pending"}]})

    schema = {"type": "object", "description": text}
    ada.add_schema({"name": "t", "description": text, "prompt": text, "input_schema": schema, "output_schema": schema})
    attached = [{"artifact": {"cid": ada.stage_artifact(text.encode())["cid"], "title": short}}]
    ada.stage_artifact(f"unbound {secret}".encode())
    typed = ada.add(type="t", input=data, references=attached, max_attempts=2)["id"]
    waiting = ada.add(type="t", input=data, references=attached)["id"]
    ada.claim(typed, start=True), ada.fail(typed, text, retryable=True), ada.claim(typed, start=True)
    ada.heartbeat(typed, progress=0.5, message=text)
    ada.add_messages(typed, [{"text": text, "payload": data}])
    ada.upload_artifact(typed, b"\xff\0" + secret.encode() + b"\0", title=short)
    ada.save_checkpoint(typed, json.dumps(data).encode())
    ada.submit(typed, data, summary=text, usage={"note": secret})

    landed = ada.add("checked", tags=["to-land"])["id"]
    checker = Checker(ada, tags=["to-land"], command=text)
    diff = "".join(f"+{line}\n" for line in secret.split("\n"))
    checker.record(run=True, work=WORK, result={"summary": text, "output": data}, diff=diff)
    proof = {"number": 1, "commit": CANDIDATE, "command": text, "exit_code": 0, "output": text}
    checker.record(
        evidence=proof | {"output_sha256": "c" * 64}, judgment={"change": "d", "verdict": "yes", "reason": text}
    )
    checker.record(candidate=CANDIDATE), checker.settle()
    ada.call("worker_report", {"id": landed, "reason": text, "alerts": [{"number": 1, "text": text}]})
    run = ada.call("run_start", {"task": "label", "model": short, "input": data})["id"]
    ada.call("run_finish", {"id": run, "output": data})

    accepted = post(ada, text, participants=["bob"], bids=True, price=10, criteria=[{"text": text}])
    ada.choose(accepted, bob.bid(accepted, 5, note=text)["id"], text)
    deliver(bob, accepted, text)
    ada.give_opinion(accepted, "pass", text, model="m"), ada.verdict(accepted, True, reason=text)
    open_order = post(ada, text, price=5)
    admin.sweep()
    return {"typed": typed, "waiting": waiting, "landed": landed, "accepted": accepted, "open_order": open_order}


def dump(store):
    params = dict(store.admin_params)
    environment = os.environ | {"PGPASSWORD": params.pop("password", "")}
    command = [f"{server.programs()}/pg_dump", "--dbname", format_dsn(params)]
    return subprocess.run(command, env=environment, capture_output=True, check=True, text=True).stdout


def places_with(pieces, dumped):
    """Each table.column of a dump that has one of the pieces, in any letter case or in hex."""
    needles = {needle for piece in pieces for needle in (piece.lower(), piece.encode().hex())}
    found, table, columns = set(), None, []
    for line in dumped.lower().split("\n"):
        if copy := re.fullmatch(r"copy \w+\.(\w+) \((.*)\) from stdin;", line):
            table, columns = copy[1], copy[2].replace('"', "").split(", ")
        elif line == "\\.":
            table = None
        else:
            cells = zip(columns, line.split("\t"), strict=True) if table else [("schema", line)]
            found |= {f"{table}.{name}" for name, cell in cells if any(needle in cell for needle in needles)}
    return found
