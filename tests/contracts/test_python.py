"""The client's signatures and TypedDicts are written by hand. Here they are held to what the database does."""

import inspect
from collections import defaultdict
from copy import deepcopy
from functools import wraps
from typing import get_args, get_type_hints

import pytest

from taskdb import Admin, Client, order_types, owner_types, queue_types, types
from taskdb.client.projection import Projection
from taskdb.db.database import Database
from taskdb.db.dsn import parse_dsn
from tests.contracts.conformance import differences
from tests.releases import surface
from tests.support import showcase
from tests.support.landing import land
from tests.support.orders import deliver, post
from tests.support.store import Store

# The client imports its types only for the type checker.
NAMES = vars(types) | vars(queue_types) | vars(order_types) | vars(owner_types) | {"Projection": Projection}
# These return no result of the database's, or only those of another method.
PLUMBING = {"call", "close", "listener", "tail", "follow_events"}
METHODS = {
    name: method
    for owner in (Client, Admin)
    for name, method in inspect.getmembers(owner, inspect.isfunction)
    if not name.startswith("_") and name not in PLUMBING
}
# Keys that a SQL function takes and the client has no reason to send.
SQL_ONLY = {
    # Only a server that refuses a hashed password is sent generate_password.
    "agent_update": {"generate_password"},
    # The connection sends these itself.
    "agent_add": {"first_use", "generate_password"},
    "whoami": {"expect"},
    # The client sends it under a pad.
    "store_redact": {"secret"},
    # For follow_events and the console.
    "event_list": {"count"},
    "task_show": {"limit", "note"},
    "message_list": {"before"},
    # The client returns only the bytes.
    "artifact_download": {"title"},
    # With an id it updates, which is what `update` is for.
    # as_typed goes only with a relative date and an idempotency key.
    "task_upsert": {"id", "as_typed"},
    # Sent by a client whose `folder` is in a git repository.
    **{name: {"checkout"} for name in ("session_save_end", "task_claim", "task_note", "task_switch", "task_update")},
    # add_schema passes on a whole definition.
    "type_add": {"description", "policy", "prompt"},
}


def hints_of(method):
    return get_type_hints(method, localns=NAMES | {"Event": types.Event})


def keyword_hints(method):
    """The keys of a method's **arguments."""
    rest = [each for each in inspect.signature(method).parameters.values() if each.kind is each.VAR_KEYWORD]
    return {key for each in rest for key in get_type_hints(get_args(hints_of(method)[each.name])[0])}


def call_everything(admin, ada, bob, cy, owner):
    order = showcase.fill(admin, ada, bob, cy, owner)
    for client in (ada, bob, owner):
        showcase.read_back(client)
        client.brief(), client.board(), client.pending(), client.activity(), client.whoami()
        client.workload(), client.repos(), client.board(recent=True, limit=1), client.list(recent=True)
    ada.projection(order), ada.schemas(), ada.receipt_keys(), ada.show_run(ada.runs()["items"][0]["id"])

    first, second, third = (ada.add(name, tags=["mine"])["id"] for name in ("first", "second", "third"))
    ada.add_dependency(second, first), ada.remove_dependency(second, first)
    ada.start(first), ada.switch(second), ada.done(second), ada.retry(first), ada.retry_many([first])
    ada.cancel(first)
    ada.claim(third), ada.release(third), ada.claim(third, start=True)
    ada.add_messages(third, [{"text": "hello"}]), ada.messages(third)
    ada.save_checkpoint(third, b"state"), ada.checkpoint(third)
    ada.ask(third, "Why?"), ada.wait_for_answer(third, wait=0), owner.answer(third, "Because"), ada.brief()
    ada.release(third)
    held = [{"id": task["id"], "attempt": task["attempt"]} for task in ada.claim_many(tags=["mine"], start=True)]
    ada.claim_many(again=True, after=held[0]["id"])
    ada.heartbeat_many(held), ada.submit_many([*held, held[0] | {"attempt": 99}])

    ada.add("an order", repo="acme/api", review=True, assignee="bob")
    ada.share("acme/api", ["bob"], existing=True), ada.shares()

    fact = ada.remember("The first test needs a database")
    ada.facts(), ada.search("first"), ada.retry_many([fact["id"]]), ada.forget(fact["id"]), ada.remember("Use tabs")

    planned = [{"key": "a", "content": "a", "depends_on": [second]}, {"key": "b", "content": "b", "depends_on": ["a"]}]
    ada.plan(planned, story="planned", dry_run=True), ada.graph(ada.plan(planned, story="planned")["story"])
    bob.decline(post(ada))
    checked = land(ada, ada.add("checked", depends_on=[second], parent_id=ada.add("story", kind="story")["id"])["id"])
    ada.show(checked), ada.diff(checked), ada.background(checked)
    deliver(bob, waiting := post(ada))
    slot, alert = {"task_id": checked, "attempt": 1, "stage": "checks"}, {"number": 1, "text": "Red"}
    report = {"id": checked, "slots": [slot], "alerts": [alert]}
    ada.call("worker_report", report), ada.start(failing := ada.add("failing")["id"]), ada.digest()
    ada.update(failing, status="failed"), ada.digest("1h"), ada.workers("1h"), ada.events(since="1h")
    ada.suspend(waiting), ada.resume(waiting), ada.brief(), ada.prune()

    ada.add("Leaked hunter2-hunter2"), post(ada, "Frozen hunter2-hunter2"), owner.redact("hunter2-hunter2")

    admin.apply_schema(), admin.agent("ada"), admin.teams(), admin.client_projects(), admin.ledger_report()
    admin.agent_of_token(admin.add_token("bob")["token"]), admin.tokens(), admin.revoke_tokens("bob")
    admin.add_team("spare", ["cy"]), admin.remove_team("spare", ["cy"]), admin.remove_team("spare")
    admin.retention(transcripts="30d", dry_run=True)
    admin.rotate_receipt_key(), admin.remove_agent("cy", reassign="ada")


@pytest.fixture
def job(empty, monkeypatch):
    """Runs every method. Gives each one's results, and the keys that it sent to each SQL function."""
    results, sent, running = defaultdict(list), defaultdict(set), []

    def recorded(method):
        @wraps(method)
        def call(*arguments, **keywords):
            running.append(method.__name__)
            try:
                result = method(*arguments, **keywords)
                results[method.__name__].append(deepcopy(result))
                return result
            finally:
                running.pop()

        return call

    def noted(database, function, args, chat=None, call=Database.call):
        sent[running[-1] if running else None, function] |= args.keys()
        return call(database, function, args, chat)

    monkeypatch.setattr(Database, "call", noted)
    for owner in (Client, Admin):
        for name in METHODS.keys() & dir(owner):
            monkeypatch.setattr(owner, name, recorded(METHODS[name]))

    admin = empty.enter_context(Admin(dsn=empty.admin_dsn))
    admin.apply_schema()
    agents = [admin.add_agent(name, orchestrator=name != "bob") for name in showcase.PROFILES[:-1]]
    agents.append(admin.update_agent("owner", new_password=True))
    store = empty.enter_context(Store(empty.admin_params, {agent["name"]: parse_dsn(agent["dsn"]) for agent in agents}))
    call_everything(admin, *(store.client(name, session="one") for name in showcase.PROFILES))
    return results, {key: keys for key, keys in sent.items() if key[0]}, store


def test_each_method_returns_what_its_annotation_says(job):
    results, _, _ = job
    assert METHODS.keys() - results.keys() == set(), "Call these in call_everything."
    found = {
        f"{name}: {line}"
        for name, values in results.items()
        for value in values
        for line in differences(value, hints_of(METHODS[name])["return"])
    }
    assert not found, "\n".join(sorted(found))


def test_the_client_offers_every_key_that_sql_takes_and_no_other(job):
    _, sent, store = job
    accepted = {name: set(keys) for name, keys in surface.sql_functions(store)}
    offered = defaultdict(set)
    for (name, function), keys in sent.items():
        # A method's own **arguments go to the function that it sends any of them to, or else to its only one.
        rest = keyword_hints(METHODS[name])
        is_main = rest & keys or sum(caller == name for caller, _ in sent) == 1
        offered[function] |= keys | (rest if is_main else set())
    assert {name: extra for name, keys in offered.items() if (extra := keys - accepted[name])} == {}
    assert {name: left for name, keys in offered.items() if (left := accepted[name] - keys)} == SQL_ONLY


def test_the_comparison_notices_each_kind_of_drift():
    note = {"id": 1, "task_id": "a", "author": "ada", "text": "x", "created_at": "now"}
    assert list(differences(note, types.Note)) == []
    assert list(differences(note | {"new": 1}, types.Note)) == ["Note lacks new"]
    assert list(differences({key: note[key] for key in list(note)[1:]}, types.Note)) == ["Note.id was not returned"]
    page = {"items": [note | {"id": None}], "total": 1, "total_capped": False, "next": None}
    assert len(list(differences(page, types.Page[types.Note]))) == 1
