import uuid

import pytest

from taskdb import Admin, Client
from taskdb.errors import Invalid


def report(client, repo, state="running"):
    client.call("worker_report", {"id": str(uuid.uuid4()), "repo": repo, "state": state})


def suggested(client, **given):
    found = client.call("task_defaults", given)
    return found["assignee"], found["repo"], found["worker"]


def test_a_running_worker_goes_before_a_stopped_one_and_that_before_a_task(owner, ada, bob):
    assert suggested(owner) == (None, None, None)
    ada.add("task", repo="acme/docs")
    assert suggested(owner) == ("ada", "acme/docs", None)
    report(bob, "acme/web", "stopped")
    assert suggested(owner) == ("bob", "acme/web", "stopped")
    report(ada, "acme/api|me/fork")
    report(bob, "acme/web", "stopped")
    assert suggested(owner) == ("ada", "acme/api", "running")
    choices = owner.call("task_defaults")
    assert (choices["repos"], choices["assignees"][:2]) == (["acme/api", "acme/web", "acme/docs"], ["ada", "bob"])

    task = owner.add("from a phone", repo=choices["repo"], assignee=choices["assignee"])["id"]
    assert [found["id"] for found in ada.ready(repo="acme/api")["items"]] == [task]


def test_one_half_decides_the_other(owner, ada, bob):
    report(bob, "acme/web")
    report(ada, "acme/api")
    assert suggested(owner, repo="WEB") == ("bob", "WEB", "running")
    assert suggested(owner, assignee="bob") == ("bob", "acme/web", "running")
    assert suggested(owner, assignee="bob", repo="acme/api") == ("bob", "acme/api", None)
    assert suggested(owner, repo="zenith/web") == ("ada", "zenith/web", None)
    report(bob, None)
    assert suggested(owner, repo="zenith/web") == ("bob", "zenith/web", "running")


def test_a_removed_agent_and_another_profiles_places_are_not_suggested(empty):
    admin = empty.enter_context(Admin(dsn=empty.admin_dsn))
    admin.apply_schema()
    ada, bob = (Client.through(admin, admin.add_agent(name)) for name in ("ada", "bob"))
    owner = Client.through(admin, admin.agent("owner"))
    report(bob, "secret/web")
    assert ada.call("task_defaults") == {
        "repo": None, "assignee": "ada", "worker": None, "repos": [], "assignees": ["ada"]
    }  # fmt: skip
    admin.remove_agent("bob")
    assert "bob" not in owner.call("task_defaults")["assignees"]


def test_a_tag_may_be_given_with_its_hash(ada):
    task = ada.add("task", tags=["#ux", "ux", "#old"])
    assert task["tags"] == ["ux", "old"]
    assert ada.update(task["id"], add_tags=["#new"], remove_tags=["#old"])["tags"] == ["ux", "new"]
    assert ada.list(tags=["#ux"])["total"] == ada.ready(tags=["#ux"])["total"] == 1
    assert ada.claim(tags=["#ux"])["id"] == task["id"]
    with pytest.raises(Invalid, match='tag "#"'):
        ada.add("task", tags=["#"])
