"""A small store that uses every feature, and all that can be read back from it."""

from tests.support.landing import land
from tests.support.orders import SAYS_OK, deliver, post

PROFILES = ("ada", "bob", "cy", "owner")
# A sign-in link lasts only until it is opened, and a stretch of the feed until the next sweep. `fill` leaves neither.
PASSING_TABLES = {"tasks_internal.sign_in_links", "tasks_internal.feed_stretches"}


def fill(admin, ada, bob, cy, owner):
    _fill_in_what_retention_leaves(admin, cy)
    admin.add_team("crew", ["ada", "bob"])
    admin.mark_client("acme")
    admin.add_token("ada", label="laptop")
    for name in ("ada", "bob"):
        admin.grant(name, 100, "start")

    story = ada.add("Password reset", kind="story", project="site", tags=["auth"], due="2027-01-31")["id"]
    first = ada.add("Tabs\tand \\N, quotes ' and 🙂", parent_id=story, description="two\nlines", priority=3)["id"]
    ada.add("Send the e-mail", parent_id=story, depends_on=[first], due="2027-01-31T17:00Z", repo="site")
    ada.start(first)
    ada.note(first, "half done")
    ada.ask(first, "Which table?", ["users", "tokens"])
    owner.answer(first, option=2)
    ada.ask(ada.add("For everyone", scope="fleet", idempotency_key="once")["id"], "Still open?")
    bob.add("Only bob sees this")
    ada.receive([{"subject": "ISSUES: restart", "correlation_id": "m1", "body": "from outside"}])

    ada.add_schema({"name": "triage", "input_schema": {"type": "object"}, "output_schema": {"type": "object"}})
    ada.add(type="triage", input={"url": "x"}, claim_condition={"task": first, "accepted": True})
    attached = [{"artifact": {"cid": ada.stage_artifact(bytes(range(256)))["cid"], "title": "input.bin"}}]
    typed = ada.add(type="freeform", input={"brief": "Write it"}, team="crew", max_attempts=2, references=attached)[
        "id"
    ]
    bob.claim(typed, start=True)
    bob.fail(typed, "flaky", retryable=True)
    bob.claim(typed, start=True)
    bob.heartbeat(typed, progress=1 / 3, message="working")
    bob.upload_artifact(typed, b"report", title="report.txt")
    bob.save_checkpoint(typed, b"session")
    bob.submit(typed, {"summary": "written"}, usage={"tokens": 5})
    ada.continue_task(typed, "Go on", mode="fork")

    order = post(
        ada, "Build it", participants=["bob", "cy"], bids=True, price=40, bond=10, criteria=SAYS_OK, public=True
    )
    ada.choose(order, bob.bid(order, 30)["id"], "cheap")
    bob.claim(order)
    deliver(cy, part := post(bob, "A part", assignee="cy", delegated_from=order, price=5))
    bob.verdict(part, True)
    bob.submit(order, summary="ok")
    ada.give_opinion(order, "pass", "looks right", model="m")
    ada.verdict(order, True)
    deliver(bob, slashed := post(ada, "In review", price=10, bond=5, criteria=SAYS_OK, deadline="30d"), "no")
    ada.verdict(slashed, False, retry=True)
    deliver(bob, slashed)
    ada.suspend(slashed)

    entry = {"key": "old-1", "content": "Moved in", "metadata": {"estimate": 3}, "notes": [{"text": "from before"}]}
    ada.call("task_import", {"tasks": [entry]})
    ada.restore({"todos": [{"content": "From a host's list", "status": "pending"}]})
    ada.stage_artifact(b"not bound yet")

    owner.call("notify_subscribe", {"chat": "42"})
    bob.ask(bob.add("Asked by Telegram")["id"], "Now?")
    turn = owner.call("notify_take", {"chat": "42"})
    sent = [str(item["id"]) for item in turn["items"]]
    owner.call("notify_settle", {"chat": "42", "turn": turn["turn"], "sent": sent, "message_id": "7"})
    bob.add("Not announced yet")
    owner.call("notify_trouble", {"chat": "42", "kind": "receiving", "problem": "Another program has the bot."})
    run = ada.call("run_start", {"task": "label", "model": "m", "input": {"text": "x"}})["id"]
    ada.call("run_finish", {"id": run, "output": {"label": "bug"}, "usage": {"total_tokens": 3}})
    ada.call("notify_checkout", {"folder": "/srv/site"})
    ada.remember("The tests need a database", "site")
    _fill_in_plans_and_a_night(ada, bob, owner)
    admin.sweep()
    ada.save_end()
    return order


def _fill_in_what_retention_leaves(admin, cy):
    cy.cancel(cy.add("Forgotten")["id"]), cy.save_end(), cy.prune("0")
    old = cy.add("Long ago")["id"]
    cy.claim(old, start=True), cy.add_messages(old, [{"text": "hello"}]), cy.release(old, usage={"cost_usd": 1})
    cy.done(old)
    admin.retention(history="0.000001s", transcripts="0.000001s"), admin.sweep()
    admin.retention(history="10y", transcripts="off")


def _fill_in_plans_and_a_night(ada, bob, owner):
    ada.share("acme/shop", ["bob"])
    tasks = [{"key": "cart", "content": "Cart", "acceptance": ["It adds up"]}]
    tasks.append({"key": "pay", "content": "Pay", "depends_on": ["cart"], "not_before": "30d"})
    ids = ada.plan(tasks, story="Checkout", default_repo="acme/shop", idempotency_key="checkout")["ids"]
    weekly = ada.add("Update packages", every="1w", repo="acme/shop", scope="personal")["id"]
    ada.add_dependency(weekly, ids["cart"], type="relates")
    ada.done(weekly)
    ada.remember("Prices are in cents", "acme/shop")
    land(bob, ids["cart"])
    worker = {"id": ids["cart"], "alerts": [{"number": 1, "text": "The tip is red"}], "state": "stopped"}
    bob.call("worker_report", worker)
    owner.digest(mark_read=True)


def read_back(client):
    """Through the public functions alone, so that any later release can answer the same questions."""
    ids = sorted(task["id"] for archived in (False, True) for task in client.list(archived=archived, all=True)["items"])
    seen = {name: getattr(client, name)() for name in ("ready", "questions", "runs", "balance", "transfers")}
    seen |= {"events": client.events(all=True), "search": client.search("half")}
    for task_id in ids:
        task = client.show(task_id, all=True)
        task |= {name: getattr(client, name)(task_id) for name in ("attempts", "messages", "artifacts")}
        task["bytes"] = [client.download_artifact(task_id, item["cid"]).hex() for item in task["artifacts"]["items"]]
        if task["terms"]:
            task["order"] = client.order(task_id)
            task["receipt"] = client.receipt(task_id, chain=True) if task["status"] == "completed" else None
        seen[task_id] = task
    return seen


def with_only_the_keys_of(old, new):
    """A later release may add keys, and nothing else."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: with_only_the_keys_of(old[key], value) for key, value in new.items() if key in old}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(with_only_the_keys_of, old, new))
    return new
