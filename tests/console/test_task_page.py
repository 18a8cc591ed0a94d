from playwright.sync_api import expect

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
