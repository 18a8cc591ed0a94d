"""Adding, editing and steering tasks, and facts, as the owner would from a phone."""

import subprocess
import uuid

from playwright.sync_api import expect

from tests.support.commands import TASK_DB
from tests.support.looks import looks_right
from tests.support.store import wait_until


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_a_task_added_with_only_a_title_is_landed_by_the_running_worker(page, store, owner, bob, tmp_path, monkeypatch):
    def git(*words):
        command = ["git", "-c", "user.name=o", "-c", "user.email=o@example.test", *words]
        return subprocess.run(command, cwd=tmp_path / "api", check=True, capture_output=True, text=True).stdout

    (tmp_path / "api").mkdir()
    git("init", "-q"), git("commit", "--allow-empty", "-m", "First")
    git("remote", "add", "origin", "git@example.test:acme/api.git")
    bob.add("Something else", repo="acme/docs")
    monkeypatch.setenv("AGENT_NAME", "ada")
    monkeypatch.setenv("TASKS_DSN", store.dsn("ada"))
    command = [TASK_DB, "worker", "--exec", "cat > prompt.txt", "--land", "night", "--check", "git diff --check"]
    with subprocess.Popen(command, cwd=tmp_path / "api") as worker:
        try:
            wait_until(lambda: owner.call("worker_list")["items"])
            page.goto("/new")
            expect(page.locator("#taker")).to_have_text("A worker of ada is running in acme/api.")
            page.get_by_label("Repository", exact=True).select_option("acme/docs")
            expect(page.locator("#taker")).to_contain_text("No worker of bob is running in acme/docs.")
            page.get_by_label("Repository", exact=True).select_option("acme/api")
            expect(page.get_by_label("Agent")).to_have_value("ada")
            page.get_by_label("Title").fill("Limit sign-in attempts")
            looks_right(page, "new")
            press(page, "Add task")
            expect(page.locator("#outcome")).to_contain_text("Added. A worker of ada is running in acme/api.")
            expect(page.locator("#heading .chip.completed")).to_be_visible()
        finally:
            worker.terminate()
    assert "Limit sign-in attempts" in git("show", "night:prompt.txt")


def test_an_error_keeps_the_typing_and_times_are_the_browsers(page, owner):
    session = page.context.new_cdp_session(page)
    session.send("Emulation.setTimezoneOverride", {"timezoneId": "Asia/Tokyo"})
    page.goto("/new")
    page.get_by_text("More", exact=True).click()
    typed = {
        "Title": "Fix the menu",
        "Acceptance": "- It opens\n\n- It closes",
        "Not before": "someday",
        "Tags": "#ux, a!",
    }
    for label, text in typed.items():
        page.get_by_label(label).fill(text)
    for label, better in (("Not before", "2127-01-31 9:00"), ("Tags", "#ux, menu")):
        press(page, "Add task")
        expect(page.locator(".problem[role=alert]")).to_contain_text(f"{label}: ")
        expect(page.get_by_label(label)).to_have_value(typed[label])
        page.get_by_label(label).fill(better)
    press(page, "Add task")
    expect(page.locator("#undefer-form")).to_contain_text("Deferred until 2127-01-31 09:00")
    (task,) = owner.list()["items"]
    assert (task["not_before"], task["tags"]) == ("2127-01-31T00:00:00+00:00", ["ux", "menu"])
    assert task["acceptance"] == ["It opens", "It closes"]
    press(page, "Make it ready now")
    expect(page.locator("#outcome")).to_contain_text("No longer deferred.")
    page.locator("#priority summary").click()
    press(page, "Urgent")
    expect(page.locator("#heading .chip.urgent")).to_be_visible()


def test_an_edit_leaves_what_an_agent_changed_and_shows_a_clash(page, ada):
    task = ada.add("Title", description="Old", acceptance=["Two\nlines"], due="2127-01-31T10:00:30Z", repo="/api")["id"]
    page.goto(f"/tasks/{task}/edit")
    page.get_by_label("Title").fill("My title")
    page.get_by_label("Description").fill("Mine")
    ada.update(task, description="The agent's", priority="high")
    # The draft comes back on a page that was served after the agent's change.
    page.reload()
    press(page, "Save")
    expect(page.locator("#description-about")).to_contain_text("The agent's")
    expect(page.get_by_label("Description")).to_have_value("Mine")
    assert ada.show(task)["content"] == "Title"
    looks_right(page, "edit-clash")
    ada.update(task, add_tags=["late"])
    press(page, "Save")
    expect(page.locator("#outcome")).to_contain_text("Saved: title, description. Somebody else changed these")
    shown = ada.show(task)
    assert set(shown["events"][-1]["changes"]) == {"content", "description"}
    assert (shown["description"], shown["priority"], shown["tags"]) == ("Mine", 2, ["late"])


def test_facts_are_added_let_go_and_forgotten(page, store, owner, ada):
    ada.remember("The tests need <b>Redis</b>: see https://example.test/setup", "acme/api")
    ada.call(
        "fact_add",
        {"text": "Never touch the migrations", "repo": "acme/api", "session": f"worker-{uuid.uuid4().hex[:16]}"},
    )
    page.goto("/facts")
    page.get_by_text("Remember something").click()
    page.get_by_label("Fact", exact=True).fill("Use pnpm")
    page.get_by_label("Repository").fill("acme web")
    press(page, "Remember")
    expect(page.locator(".problem[role=alert]")).to_contain_text("Repository: ")
    page.get_by_label("Repository").fill("acme/web")
    press(page, "Remember")
    expect(page.locator("#remembered h2")).to_have_text(["api 2", "web 1"])
    looks_right(page, "facts")
    press(page, "Let go")
    expect(page.locator("#outcome")).to_contain_text("Let go")
    page.locator(".fact", has_text="<b>Redis</b>").get_by_role("button", name="Forget").click()
    page.get_by_role("dialog").get_by_role("button", name="Forget").click()
    expect(page.locator("#outcome")).to_contain_text("Forgotten.")
    left = {fact["text"]: fact["held"] for fact in owner.facts()["items"]}
    assert left == {"Use pnpm": False, "Never touch the migrations": False}
