import psycopg
import pytest

from taskdb import Admin, Client, Conflict, Forbidden, Invalid, NotFound, Unavailable
from taskdb.db.dsn import parse_dsn
from tests.support.server import CHOICE


@pytest.fixture
def admin(empty):
    with Admin(dsn=empty.admin_dsn) as admin:
        admin.apply_schema()
        yield admin


def as_agent(empty, agent):
    return empty.enter_context(Client(agent["name"], dsn=agent["dsn"]))


def test_agent_add_gives_a_working_dsn_once(empty, admin):
    agent = admin.add_agent("Ada.Lovelace-" + "x" * 27)
    assert as_agent(empty, agent).whoami() == {"profile": "ada.lovelace-" + "x" * 27, "orchestrator": False}
    assert parse_dsn(agent["dsn"])["password"] not in str(admin.agents())
    assert parse_dsn(agent["dsn"])["password"] != empty.admin_params.get("password")
    with pytest.raises(Conflict, match="already exists"):
        admin.add_agent(agent["name"].upper())
    with pytest.raises(Invalid):
        admin.add_agent('x"; DROP ROLE y; --')


@pytest.mark.skipif(bool(CHOICE), reason="another server may not ask for passwords")
def test_a_new_password_locks_out_the_old_one(empty, admin):
    old = admin.add_agent("ada")
    new = admin.update_agent("ada", new_password=True, orchestrator=True)
    with pytest.raises(Unavailable, match="password authentication failed"):
        as_agent(empty, old).whoami()
    assert as_agent(empty, new).whoami()["orchestrator"]


def test_only_the_owner_and_the_administrator_manage_agents(admin):
    ada, owner = admin.add_agent("ada", orchestrator=True), admin.update_agent("owner", new_password=True)
    with Admin(dsn=ada["dsn"]) as as_ada:
        for attempt in (
            lambda: as_ada.add_agent("eve"),
            lambda: as_ada.update_agent("owner", new_password=True),
            lambda: as_ada.remove_agent("ada"),
        ):
            with pytest.raises(Forbidden):
                attempt()
        assert as_ada.agents()["total"] == 2
    with Admin(dsn=owner["dsn"]) as as_owner:
        assert as_owner.add_agent("bob")["name"] == "bob"
        with pytest.raises(Forbidden):
            as_owner.remove_agent("owner")


def test_a_removed_agent_is_shut_out_at_once_and_its_work_comes_back(empty, admin):
    ada, bob = (as_agent(empty, admin.add_agent(name)) for name in ("ada", "bob"))
    task = ada.add("for bob", assignee="bob")["id"]
    bob.start(task)
    own = bob.add("his own")["id"]

    assert admin.remove_agent("bob")["released"] == 1

    with pytest.raises((Forbidden, Unavailable)):
        bob.list()
    with pytest.raises(NotFound):
        admin.remove_agent("bob")
    assert ada.show(task)["status"] == "pending"
    assert as_agent(empty, admin.add_agent("bob")).show(own)["content"] == "his own"


def test_an_agent_that_owns_something_can_still_be_removed_and_added_again(empty, admin):
    bob = admin.add_agent("bob")
    with psycopg.connect(bob["dsn"]) as connection:
        (large_object,) = connection.execute("SELECT lo_create(0)").fetchone()
    admin.remove_agent("bob")
    with pytest.raises(Unavailable):
        as_agent(empty, bob).whoami()
    with psycopg.connect(admin.add_agent("bob")["dsn"]) as connection:
        assert connection.execute("SELECT lo_unlink(%s)", [large_object]).fetchone() == (1,)
