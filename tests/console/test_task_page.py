import re

from playwright.sync_api import expect

from tests.support.deciding import asking, confirm, failed, press
from tests.support.looks import looks_right
from tests.support.orders import post

SLICES = {
    "table": ("Add the token table", []),
    "mail": ("Send the e-mail with a link that expires after an hour", ["table"]),
    "form": ("The form for a <b>new</b> password", ["table"]),
    "limit": ("Limit requests per address", []),
    "flow": ("Test the whole flow", ["mail", "form", "limit"]),
    "docs": ("Describe it in the guide", ["form"]),
}
SCROLLED = "() => document.getElementById('stream').scrollTop"


def test_a_story_draws_its_graph_and_its_slices_are_steered_together(page, ada):
    slices = [{"key": key, "content": title, "depends_on": after} for key, (title, after) in SLICES.items()]
    plan = ada.plan(slices, story="Password reset")
    ids = plan["ids"]
    ada.done(ids["table"]), ada.start(ids["limit"]), ada.update(ids["limit"], status="failed"), ada.start(ids["mail"])
    page.goto(f"/tasks/{plan['story']}")
    flow = page.locator(f"#slice-{ids['flow']}")
    expect(flow).to_contain_text("blocked")
    expect(flow).to_contain_text("stage 3, after 2, 3, 4")
    for key in ("limit", "form"):
        page.locator(f"#slice-{ids[key]}").get_by_role("checkbox").check()
    ada.note(plan["story"], "An update")
    ada.update(ids["docs"], content="Write the guide")
    expect(page.locator("#slices")).to_contain_text("Write the guide")
    expect(page.locator("#selected-count")).to_have_text("2 selected")
    page.get_by_text("Retry or let go").click()
    page.get_by_label("Note for the selected tasks").fill("Use the cache")
    looks_right(page, "story")
    page.get_by_role("button", name="Queue them").click()
    expect(page.locator("#outcome")).to_contain_text("Queued for another try.")
    assert (ada.show(ids["limit"])["status"], ada.show(ids["limit"])["notes_total"]) == ("pending", 1)

    flow.get_by_role("link", name="Test the whole flow").click()
    expect(page.locator("#heading .waiting", has_text="Limit requests per address")).to_be_visible()
    looks_right(page, "blocked")


def test_sent_back_work_twin_artifacts_and_links_read_as_what_they_are(page, ada, bob):
    order = post(ada, "Build it", description="See https://example.test/a?b=1&c=2, not javascript:alert(1).")
    bob.claim(order)
    for title in ("before.txt", "after.txt"):
        bob.upload_artifact(order, b"same", title=title)
    bob.submit(order, summary="Done: http://localhost:3000/demo")
    ada.verdict(order, False, "Not yet", retry=True)
    page.goto(f"/tasks/{order}")
    expect(page.locator(".attempt .chip")).to_have_text("sent back")
    expect(page.locator(".timeline")).to_contain_text("sent back")
    expect(page.locator("main a[target=_blank]")).to_have_text(
        ["https://example.test/a?b=1&c=2", "http://localhost:3000/demo"]
    )
    for title in ("before.txt", "after.txt"):
        with page.expect_download() as started:
            page.get_by_role("link", name=title).click()
        assert started.value.suggested_filename == title


def test_a_long_log_scrolls_back_to_its_beginning_and_stays_put(page, ada):
    def say(*texts):
        ada.add_messages(task, [{"kind": "text_delta", "text": f"{text}\n"} for text in texts])

    def place_of(line):
        return stream.get_by_text(line, exact=True).evaluate("(line) => line.offsetTop - line.closest('div').scrollTop")

    task, stream = ada.add("Chatty")["id"], page.locator("#stream")
    for attempt in ("first", "second"):
        ada.update(task, status="pending"), ada.claim(task)
        say(*(f"\x1b[31m{attempt} {number}\x1b[0m" for number in range(300)))
    page.goto(f"/tasks/{task}")
    stream.scroll_into_view_if_needed()
    say("followed")
    expect(stream.get_by_text("followed")).to_be_in_viewport()

    stream.evaluate("(stream) => stream.scrollTop = 0")
    expect(stream).to_contain_text("first 250")
    place = place_of("second 100")
    assert page.evaluate(SCROLLED) > 1000
    say("later")
    expect(stream).to_contain_text("later")
    assert place_of("second 100") == place
    stream.evaluate("(stream) => stream.scrollTop = 0")
    expect(stream.locator("span")).to_have_count(602)
    expect(stream.locator("span").first).to_have_text("first 0")

    page.get_by_role("link", name="Log of attempt 1").click()
    expect(stream.locator("span").last).to_have_text("first 299")
    page.get_by_role("link", name="Beginning").click()
    expect(stream.get_by_text("first 0", exact=True)).to_be_in_viewport()
    looks_right(page, "log")


def test_failed_slices_count_until_they_are_given_up_singly_or_together(page, ada):
    story = ada.add("Story", kind="story")["id"]
    done = ada.add("Done", parent_id=story)["id"]
    first, _second = (failed(ada, title, parent_id=story) for title in ("First", "Second"))
    ada.done(done)
    page.goto(f"/tasks/{first}")
    page.locator("#cancel summary").click()
    press(page, "Cancel it"), confirm(page, "Cancel it")
    expect(page.locator("#heading")).to_contain_text("cancelled")

    page.goto(f"/tasks/{story}")
    expect(page.locator("#slices .progress")).to_have_text("1/2")
    page.get_by_label("Select Second").check()
    press(page, "Cancel…"), press(page, "Cancel them")
    expect(page.locator("#outcome")).to_contain_text("That completes its story.")
    expect(page.locator("#slices .progress")).to_have_text("1/1")


def test_a_question_is_shown_once_and_its_task_is_marked_wherever_it_is_listed(page, ada):
    story, task = ada.add("Story", kind="story")["id"], asking(ada, "Tidy")
    ada.update(task, parent_id=story), ada.add("Later", parent_id=story, depends_on=[task])
    page.goto(f"/tasks/{task}")
    expect(page.locator("#heading, #decisions").get_by_text("About Tidy?")).to_have_count(1)
    for address in ("/board", "/tasks", f"/tasks/{story}"):
        page.goto(address)
        expect(page.locator("li", has_text="asks the owner").locator(".title")).to_have_text([re.compile("Tidy")])


def test_escapes_and_overrides_reach_no_page_and_an_edit_keeps_them(page, ada):
    text = "<b>Pay\x1b[31m\u202e 10\x1b[2J"
    task = ada.add(text, description=f"{text} https://example.com", acceptance=[text])["id"]
    ada.note(task, text), ada.ask(task, text, [text])
    for address in ("/", "/board", "/tasks?q=pay", "/agents", f"/tasks/{task}"):
        page.goto(address)
        assert "&lt;b&gt;Pay\ufffd 10" in page.content()
        assert not re.search("[\x1b\u202e]", page.content()), address
    page.goto(f"/tasks/{task}/edit")
    page.get_by_label("Priority").select_option("high")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#outcome")).to_contain_text("Saved: priority.")
    assert ada.show(task)["content"] == text
