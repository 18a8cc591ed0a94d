import pytest

from taskdb import Admin, Forbidden, Invalid

HARMLESS = [
    "and/or",
    "v1.2.3 and v1.2.3.4 and 1.2.3",
    "at 12:30:45 on 2027/01/31",
    "see https://example.com/docs/setup.html?page=2#top.",
    "https://example.com/releases/1.2.3.4/notes.md",
    "https://example.com/@team/icon@2x.png",
    "CI/CD, TCP/IP, 24/7, I/O, w/o, 1/2.5, read/write/execute",
    "std::vector, Face::add, x[::2], a :: b",
    "GET /api/users/me, POST /v1/tasks and /health",
    "POST /users/login, v4.0/v5.x, e.g./i.e.",
    "React/Next.js or Node.js",
    "@ada: bump react@18.2.0 and @scope/package",
    "README.md, example.com/pricing, </div>, a/b testing... and/or not",
    "00:1a:2b:3c:4d:5e and 999.1.1.1",
]
PRIVATE = {
    "a file path": [
        "read /etc/passwd",
        "clean /tmp",
        "(/home/ada/notes)",
        "path=/srv/app",
        "`/opt/x`",
        "~/secrets",
        "./run",
        "../other",
        "$HOME/bin",
        "src/app/main.py:12",
        "fix lib/parser.rs.",
        "config/.env",
        "C:\\Users\\ada",
        "D:/work",
        "\\\\server\\share",
        "file:///etc/hosts",
        "host:/var/log",
        "https://example.com and /etc/hosts",
    ],
    "an e-mail address": [
        "ask ada@example.com.",
        "[a](https://example.com/a),bob@example.com",
        "<a.b+c@mail.example.org>",
        "https://example.com/?to=a@example.com",
    ],
    "an IP address": [
        "ping 10.0.0.1.",
        "192.168.1.20:8080",
        "http://10.1.2.3/status",
        "fe80::1",
        "[::1]:80",
        "2001:0db8:85a3:0000:0000:8a2e:0370:7334",
    ],
}


def test_ordinary_text_passes_the_gate(ada):
    for text in HARMLESS:
        assert ada.add(text, scope="fleet")["content"] == text


@pytest.mark.parametrize("kind", PRIVATE)
def test_private_details_are_refused_in_the_fleet_only(ada, kind):
    for text in PRIVATE[kind]:
        try:
            ada.add(text, scope="fleet")
        except Invalid as refusal:
            assert refusal.message.startswith(f"a fleet task's content can't hold {kind} ("), text  # noqa: PT017
        else:
            pytest.fail(f"{text!r} passed")
        assert ada.add(text)["scope"] == "personal"


def test_every_way_into_a_fleet_task_passes_the_gate(store, ada):
    task = ada.add("clean", scope="fleet")["id"]
    before = store.snapshot()
    for attempt in (
        lambda: ada.add("clean", scope="fleet", description="/etc/hosts"),
        lambda: ada.add("clean", scope="fleet", reason="/etc/hosts"),
        lambda: ada.update(task, content="/etc/hosts"),
        lambda: ada.update(task, assignee="10.0.0.1"),
        lambda: ada.update(task, target="10.0.0.1"),
        lambda: ada.update(task, add_tags=["10.0.0.1"]),
        lambda: ada.update(task, correlation_id="ada@example.com"),
        lambda: ada.start(task, reason="/etc/hosts"),
        lambda: ada.switch(task, reason="/etc/hosts"),
        lambda: ada.note(task, "/etc/hosts"),
        lambda: ada.restore([{"content": "/etc/hosts", "scope": "fleet"}]),
    ):
        with pytest.raises(Invalid, match="fleet task"):
            attempt()
    assert store.snapshot() == before


def test_a_task_with_a_private_past_cant_join_the_fleet(ada):
    noted, edited, current = ada.add("clean")["id"], ada.add("/etc/hosts")["id"], ada.add("/etc/hosts")["id"]
    ada.note(noted, "/etc/hosts")
    ada.update(edited, content="clean")
    for task in (noted, edited, current):
        with pytest.raises(Invalid, match="history"):
            ada.update(task, scope="fleet", content="clean")
    assert ada.update(ada.add("clean")["id"], scope="fleet")["scope"] == "fleet"


def test_only_orchestrators_write_fleet_tasks(store, ada, bob):
    task = ada.add("shared", scope="fleet")["id"]
    for attempt in (
        lambda: bob.add("mine", scope="fleet"),
        lambda: bob.update(bob.add("mine")["id"], scope="fleet"),
        lambda: bob.update(task, content="changed"),
        lambda: bob.cancel(task),
        lambda: bob.note(task, "passing by"),
        lambda: store.client("cy").update(task, scope="personal"),
    ):
        with pytest.raises(Forbidden):
            attempt()
    assert store.client("cy").update(task, content="changed")["changed"]


def test_a_clients_project_stays_out_of_the_fleet(store, ada):
    earlier = ada.add("earlier", scope="fleet", project="acme")["id"]
    with Admin(dsn=store.dsn("bob")) as bob, pytest.raises(Forbidden):
        bob.mark_client("acme")
    with Admin(dsn=store.admin_dsn) as admin:
        assert "stay visible" in admin.mark_client("Acme")["warnings"][0]
        for label in ("project", "repo"):
            with pytest.raises(Invalid, match="client's project"):
                ada.add("task", scope="fleet", **{label: "ACME"})
        assert ada.add("task", project="acme")["project"] == "acme"
        assert ada.done(earlier)["changed"]

        admin.mark_client("acme", client=False)
        assert admin.client_projects()["items"] == []
    assert ada.add("task", scope="fleet", project="acme")["changed"]


def test_old_labels_and_sessions_dont_leak_through_events(store, ada):
    with Admin(dsn=store.admin_dsn) as admin:
        admin.mark_client("acme")
    for old in ({"project": "acme"}, {"tags": ["10.1.2.3"]}):
        at_once, in_two_steps = ada.add("task", **old)["id"], ada.add("task", **old)["id"]
        ada.update(in_two_steps, project=None, tags=None)
        for task in (at_once, in_two_steps):
            with pytest.raises(Invalid, match="history"):
                ada.update(task, scope="fleet", project=None, tags=None)

    store.client("ada", session="/home/ada/session.jsonl").add("task", scope="fleet")
    assert "home" not in store.client("bob").events()["items"][0]["session"]
