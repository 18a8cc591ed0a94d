"""What an open page says while its store is away, and Health."""

import pytest
from playwright.sync_api import expect

from taskdb import Admin, Client
from taskdb.db.dsn import format_dsn, parse_dsn
from taskdb.web.console import health
from tests.support.clusters import shared_cluster
from tests.support.looks import looks_right
from tests.support.relay import Relay
from tests.support.server import programs
from tests.support.serving import serving
from tests.support.telegram import error


def test_the_badge_follows_a_shared_server_that_stops_hangs_and_returns(browser, monkeypatch):
    with shared_cluster(programs()) as cluster:
        installer = cluster.create("--fsync=off")
        cluster.as_superuser("CREATE DATABASE shared OWNER installer")
        installer["dbname"] = "shared"
        with Admin(dsn=format_dsn(installer)) as admin:
            admin.apply_schema()
            ada_dsn = admin.add_agent("ada")["dsn"]
            login = parse_dsn(admin.update_agent("owner", new_password=True)["dsn"])
        with Relay(login) as relay, Client("ada", dsn=ada_dsn) as ada:
            monkeypatch.setenv("TASKS_DSN", relay.dsn(login))
            with (
                serving("--port", 0) as served,
                browser.new_context(base_url=served["url"], viewport={"width": 390, "height": 844}) as context,
            ):
                page, late = context.new_page(), context.new_page()
                badge = page.locator("#connection")
                page.goto(served["sign_in"])
                page.goto("/board")
                expect(badge).to_have_text("Live")

                cluster.server.stop()
                expect(badge).to_have_text("Store down")
                expect(page.locator("#outage")).to_contain_text("The task store doesn't answer")
                looks_right(page, "store-down")
                assert late.goto("/board").status == 503
                looks_right(late, "store-down-error")
                cluster.server.start(cluster.programs, "--fsync=off")
                ada.add("Added after the restart")
                expect(badge).to_have_text("Live")
                for tab in (page, late):
                    expect(tab.get_by_text("Added after the restart")).to_be_visible()

                relay.stall(new_too=True)
                ada.add("Added during the hang")
                expect(badge).to_have_text("Store down")
                relay.resume()
                expect(badge).to_have_text("Live")
                expect(page.get_by_text("Added during the hang")).to_be_visible()
                expect(page.locator("#outage")).to_be_hidden()


@pytest.mark.parametrize("shell", [{"AGENT_NAME": ""}, {"AGENT_NAME": "ada"}, {"TASKS_DSN": "host=/nowhere"}])
def test_health_is_about_the_served_store_and_not_the_shell(http, site, monkeypatch, shell):
    for name, value in shell.items():
        monkeypatch.setenv(name, value)
    (browser := http()).get(site.sign_in_link)
    text = browser.get("/health").text
    assert ("takes you for owner" in text, "then rolled back" in text, "chip fail" in text) == (True, True, False)


def test_health_and_the_banner_follow_failing_notifications(page, telegram, task_db, monkeypatch):
    monkeypatch.setattr(health, "FRESH_SECONDS", 1)
    page.goto("/health")
    banner, findings = page.locator("#troubles"), page.locator("#findings")
    expect(findings).to_contain_text("The sweep has never run")
    task_db("add", "task")
    telegram.script.append(error(403, "Forbidden: bot was blocked by the user <b>"))
    task_db("notify", "--once")
    for part in (banner, findings):
        expect(part).to_contain_text("bot was blocked by the user <b>")
    looks_right(page, "health-failing")
    for path in ("/", "/board", "/agents", "/runs", "/phone", "/nothing"):
        assert "have been failing since" in page.request.get(path).text(), path
    task_db("notify", "--once")
    expect(banner).to_have_text("")
    expect(findings).not_to_contain_text("failing")
