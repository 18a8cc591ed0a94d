"""The first page, and what its cards show."""

from playwright.sync_api import expect

from tests.landing.conftest import night  # noqa: F401
from tests.support.commands import TASK_DB
from tests.support.deciding import (
    asking,
    card,
    confirm,
    failed,
    in_review,
    new_file,
    open_live,
    press,
    propose,
)
from tests.support.looks import looks_right

HOSTILE = "<img src=x onerror=alert(1)>\x1b[2J\u202e"
RESET = """git mv app.txt moved.txt; printf '\\0\\1' > logo.png; mkdir -p src/auth
cat > src/auth/reset_tokens.py <<'END'
from datetime import timedelta

LIFETIME = timedelta(hours=1)


def is_valid(token, now):
    return token.used_at is None and now < token.created_at + LIFETIME
END
echo '{"type": "result", "subtype": "success", "is_error": false, "session_id": "s",
  "result": "Added the token table.", "total_cost_usd": 0.42}'"""


def test_a_real_night_is_decided_in_the_browser(page, night, ada):  # noqa: F811
    good = night.add(RESET, "Add reset tokens", acceptance=["A token expires after an hour", "It works once"])
    poor = night.add("echo .cache >> .gitignore", "Ignore the cache")
    broken = night.add("touch broken", "Speed up the importer")
    check = "test ! -e broken || { echo '1 failed: test_import'; exit 1; }; printf '\\033[32m212 passed\\033[0m'"
    options = ("--approve", "*", "--tries", "1", *night.judge("yes", "Both points are met."))
    night.work(*options, check=check)
    open_live(page)
    shown = card(page, "Add reset tokens")
    shown.locator(".check summary").click()
    for words in (
        "3 files changed",
        "app.txt → moved.txt",
        "binary",
        "+LIFETIME",
        "212 passed",
        "Both points are met.",
        "It works once",
        "$0.42",
    ):
        expect(shown.get_by_text(words).filter(visible=True).last).to_be_visible()
    expect(card(page, "Speed up the importer")).to_contain_text("1 failed: test_import")
    expect(page.locator("#workers")).to_contain_text("Stopped at")
    looks_right(page, "digest")

    press(shown, "Land")
    looks_right(page, "confirm")
    confirm(page, "Land")
    card(page, "Ignore the cache").get_by_role("textbox").fill("yes")
    press(card(page, "Ignore the cache"), "Send back")
    card(page, "Speed up the importer").get_by_role("textbox").fill("Leave the fixture alone")
    press(card(page, "Speed up the importer"), "Retry")
    expect(page.locator("[data-state=decided]")).to_have_count(3)
    expect(page.locator(".to-land")).to_contain_text("--land night")
    page.get_by_role("button", name="Copy the command").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    looks_right(page, "decided")

    night.script(broken, "rm broken; touch fast")
    night.work(*options, check=check)
    assert night.landed() == [good]
    assert "Send back: yes" in night.prompt(poor, 2)
    assert "Leave the fixture alone" in night.prompt(broken, 2)
    expect(page.locator("#completed")).to_contain_text("landed")
    page.goto(f"/tasks/{poor}")
    expect(page.locator(".decision")).to_contain_text(".gitignore")
    looks_right(page, "task-decision")


def test_needs_you_updates_during_typing_and_reaches_every_item(page, ada):
    tasks = [asking(ada, f"Question {number}") for number in range(27)]
    open_live(page)
    card(page, "Question 0").get_by_role("textbox").click()
    page.keyboard.type("the first ")
    failed(ada, "Broken")
    expect(card(page, "Broken")).to_be_attached()
    page.keyboard.type("half")
    page.get_by_role("link", name="Show more (2 left)").click()
    expect(page.locator(".decision")).to_have_count(28)
    press(card(page, "Question 26"), "This")
    press(card(page, "Question 0"), "That")
    expect(page.locator("#needs .count")).to_have_text("26")
    assert [ada.wait_for_answer(tasks[n])["answer"] for n in (0, 26)] == ["That: the first half", "This"]


def test_held_and_failed_work_is_dealt_with_singly_or_together(page, night, ada, owner):  # noqa: F811
    adding = "; ".join(f"{TASK_DB} add 'Follow-up {number}'" for number in range(2))
    night.add(f"{adding}; {TASK_DB} remember 'Tests need a database'; touch new")
    night.work()
    hopeless, overtaken = failed(ada, "Hopeless"), failed(ada, "Overtaken")
    open_live(page)
    looks_right(page, "held")
    press(page.locator(".decision", has_text="Tests need a database"), "Let it go")
    press(card(page, "Hopeless"), "Give up"), confirm(page, "Give up")
    expect(card(page, "Hopeless")).to_contain_text("Cancelled.")
    card(page, "Follow-up 0").get_by_role("checkbox").check()
    press(page, "Select all")
    page.get_by_text("Retry or let go").click()
    page.route(lambda url: url.endswith("/"), lambda route: route.abort())
    owner.retry(overtaken), ada.claim(overtaken, start=True), ada.fail(overtaken, "Anew")
    press(page, "Queue them")
    expect(page.locator("#outcome")).to_contain_text("2 of 3 done")
    expect(page.locator(".decision .title")).to_have_text(["Overtaken"])
    assert [event["to_status"] for event in ada.show(hopeless)["events"][-2:]] == ["failed", "cancelled"]


def test_only_the_button_counts_as_reading_and_a_period_can_be_chosen(page, ada, store):
    ada.done(ada.add("Overnight")["id"])
    open_live(page)
    ada.done(ada.add("At dawn")["id"])
    expect(page.locator("#completed")).to_contain_text("At dawn")
    store.move_clock("2 hours")
    page.reload()
    expect(page.locator("#completed .title")).to_have_count(2)
    press(page, "Mark as read")
    expect(page.locator("#reading")).to_contain_text("Read.")
    store.move_clock("4 hours")
    page.reload()
    expect(page.locator("#completed")).to_contain_text("Nothing in this period.")
    page.locator("#period summary").click()
    page.get_by_role("textbox", name="Since").fill("whenever")
    press(page, "Show")
    expect(page.locator("#period")).to_contain_text("doesn't say which day or time")
    looks_right(page, "period")
    page.get_by_role("link", name="A week").click()
    expect(page.locator("#completed .title")).to_have_count(2)


def test_a_huge_hostile_and_cut_diff_stays_text_and_can_be_read_in_parts(page, ada):
    ada.add(HOSTILE, tags=["to-land"])
    small = "".join(new_file(f"many/{number}.py", [HOSTILE]) for number in range(60))
    proof = {"number": 1, "commit": "b" * 40, "command": HOSTILE, "exit_code": 1, "output_sha256": "c" * 64}
    diff = new_file("long.py", range(1500)) + small + new_file("one-line.js", ["x" * 2**20])
    propose(ada, diff, evidence=proof | {"output": "y" * 2**20 + HOSTILE})
    assert len(page.goto("/").body()) < 150_000
    expect(page.get_by_text("this is only its start")).to_be_visible()
    page.get_by_text("long.py").click()
    page.get_by_role("link", name="501 lines that are left").click()
    expect(page.get_by_text("+1499", exact=True)).to_be_visible()
    page.get_by_role("link", name="12 files that are left").click()
    page.get_by_text("one-line.js").click()
    with page.expect_download() as started:
        page.get_by_role("link", name="more characters").click()
    assert started.value.path().read_bytes().decode() == diff[:500_000]
    assert page.locator("main img").count() == 0
    assert not {"\x1b", "\u202e"} & set(page.locator("main").inner_text())
    assert page.evaluate("document.documentElement.scrollWidth") == page.viewport_size["width"]


def test_an_agent_sees_its_own_digest_with_only_its_own_buttons(http, site, ada, bob):
    asking(ada, "Asked"), failed(ada, "Broken"), in_review(ada, bob, "Ordered"), failed(bob, "Private")
    browser = http()
    text = browser.post("/login", data={"token": site.admin.add_token("ada")["token"]}).text
    for words in ("as ada sees it", "The owner decides this.", ">Retry<", ">Accept<"):
        assert words in text
    assert ("Private" in text, ">That<" in text) == (False, False)
