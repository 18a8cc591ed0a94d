import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.commands import program
from tests.support.orders import SAYS_OK, post

HOSTILE = "<script>document.title = 'pwned'</script><img src=x onerror=alert(1)>"
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture
def browser_page():
    if (chromium := shutil.which("chromium") or shutil.which("google-chrome")) is None:
        pytest.skip("needs chromium on the PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=FLAGS)
        expect.set_options(timeout=20_000)
        yield browser.new_page()
        browser.close()


def test_the_owner_signs_in_follows_along_and_decides(site, browser_page, store, ada, bob):
    page, requested, faults = browser_page, [], []
    page.on("request", lambda request: requested.append(request.url))
    page.on("pageerror", faults.append)
    page.on("dialog", faults.append)
    page.goto(site.url)
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    page.goto(site.sign_in_link)
    page.get_by_role("link", name="Board").click()
    expect(page.locator("#connection.live")).to_be_visible()

    task = program("add", HOSTILE, "--json", AGENT_NAME="ada", TASKS_DSN=store.dsn("ada")).json["id"]
    expect(page.locator(".column.todo .title")).to_have_text(HOSTILE)
    assert page.locator("main script, main img").count() == 0

    page.goto(site.url)
    ada.ask(task, "Which one?", ["This", "That"])
    page.get_by_label("Answer", exact=True).fill("half-typed")
    page.get_by_role("heading", name="Needs you").click()
    bob.claim(order := post(ada, "Build it", criteria=SAYS_OK))
    bob.upload_artifact(order, HOSTILE.encode(), title="report.html", content_type="text/html")
    bob.submit(order, summary="ok")
    expect(page.locator("#needs .criteria")).to_contain_text("passed")
    expect(page.get_by_label("Answer", exact=True)).to_have_value("half-typed")
    page.get_by_role("button", name="That").click()
    page.get_by_role("button", name="Accept").click()
    page.get_by_role("dialog").get_by_role("button", name="Accept").click()
    expect(page.get_by_text("Accepted.")).to_be_visible()
    page.get_by_role("link", name="Board").click()
    expect(page.locator(".column.done")).to_contain_text("Build it")
    assert (ada.wait_for_answer(task)["answer"], ada.receipt(order)["accepted_by"]) == ("That: half-typed", "owner")

    site.admin.sweep()
    page.get_by_role("link", name="Build it").click()
    expect(page.get_by_role("heading", name="Receipt verified")).to_be_visible()
    with page.expect_download() as started:
        page.get_by_role("link", name="report.html").click()
    assert (started.value.suggested_filename, started.value.path().read_text()) == ("report.html", HOSTILE)
    assert (page.url, page.title()) == (f"{site.url}/tasks/{order}", "Build it · task-db")

    ada.claim(task)
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(f"{site.url}/tasks/{task}")
    ada.add_messages(task, [{"kind": "text_delta", "text": HOSTILE}])
    expect(page.locator("#stream")).to_have_text(HOSTILE)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert (faults, [url for url in requested if not url.startswith(site.url)]) == ([], [])


def test_every_page_renders_and_escapes(http, site, ada, bob, admin):
    admin.grant("ada", 10)
    story = ada.add(HOSTILE, kind="story", description=HOSTILE, due="tomorrow", tags=["t"])["id"]
    given = {"type": "freeform", "input": {"brief": HOSTILE}, "criteria": [HOSTILE], "price": 5, "parent_id": story}
    order = post(ada, HOSTILE, participants=["bob"], bids=True, **given)
    ada.choose(order, bob.bid(order, 4, HOSTILE)["id"], HOSTILE)
    bob.claim(order, start=True)
    bob.fail(order, HOSTILE, usage={"x": HOSTILE})
    ada.give_opinion(order, "fail", HOSTILE)
    ada.note(order, HOSTILE)
    ada.call("run_start", {"task": "t", "model": HOSTILE, "input": HOSTILE})
    browser = http()
    browser.get(site.sign_in_link)
    pages = [
        "/board",
        "/board?tag=t",
        "/agents",
        "/tasks?status=open",
        "/tasks?q=<script>",
        "/runs",
        f"/tasks/{story}",
        f"/tasks/{order}",
    ]
    for path in pages:
        response = browser.get(path)
        assert (response.status_code, "&lt;script&gt;" in response.text, "<img src=x" in response.text) == (
            200,
            True,
            False,
        ), path
    assert "write probe" in browser.get("/health").text
    assert [browser.get(path).status_code for path in ("/tasks/0000", "/board?project=<b>", "/nothing")] == [
        404,
        400,
        404,
    ]


def test_a_cookie_needs_its_forms_key_is_no_api_token_and_ends_at_sign_out(http, site, ada):
    task, browser = ada.add("task")["id"], http()
    assert browser.get("/login?code=guess").status_code == 403
    key = re.search(r'name="key" value="(\w+)"', browser.get(site.sign_in_link).text)[1]
    cookies = browser.cookies.get_dict()
    assert (browser.post(f"/tasks/{task}/cancel").status_code, browser.get("/v1/tasks").status_code) == (403, 401)
    assert "noted down" in browser.post(f"/tasks/{task}/note", data={"key": key, "text": "noted down"}).text
    browser.post("/logout", data={"key": key})
    assert http().get("/", cookies=cookies).url.endswith("/login")


def test_the_console_marks_an_empty_story_and_counts_what_a_cancel_takes(http, site, ada):
    story, browser = ada.add("story", kind="story")["id"], http()
    browser.get(site.sign_in_link)
    board = browser.get("/board").text
    assert "needs slices" in board
    ada.add("slice", parent_id=story)
    ada.add("after", depends_on=[story])
    assert "Open slices that go with it: 1." in browser.get(f"/tasks/{story}").text
    key = re.search(r'name="key" value="(\w+)"', board)[1]
    answer = browser.post(f"/tasks/{story}/cancel", data={"key": key}).text
    assert "Also cancelled: 1. Stuck behind a cancelled task: 1." in answer
