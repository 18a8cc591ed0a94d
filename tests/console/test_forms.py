"""What forms.js and the server do for every form, and the navigation."""

import re
import time
from concurrent.futures import ThreadPoolExecutor

from playwright.sync_api import expect

from tests.support.deciding import asking, press


def test_the_navigation_fits_with_text_twice_as_large(page):
    page.goto("/runs")
    page.evaluate("document.documentElement.style.fontSize = '200%'")
    assert page.evaluate("document.documentElement.scrollWidth") == page.viewport_size["width"]
    assert page.locator("header a").evaluate_all("all => all.every(a => a.getBoundingClientRect().right <= innerWidth)")


def test_typed_text_outlives_an_error_back_and_a_reload_but_not_sending_or_signing_out(page, site, ada):
    task = asking(ada, "Asked")
    answer, note = page.get_by_role("textbox", name="Answer"), page.get_by_role("textbox", name="Note", exact=True)
    page.goto("/")
    answer.fill("half an answer")
    page.route("**/answer", lambda route: route.abort())
    press(page, "Answer")
    expect(page.locator(".refusal")).to_contain_text("the server did not answer")
    page.get_by_role("link", name="Asked").click()
    note.fill("half a note")
    page.go_back()
    expect(answer).to_have_value("half an answer")
    page.go_forward(), page.reload()
    expect(note).to_have_value("half a note")

    page.locator("form[action$='/note'] button").click()
    expect(page.locator("#notes")).to_contain_text("half a note")
    expect(note).to_have_value("")
    expect(answer).to_have_value("half an answer")
    page.go_back()
    page.goto(f"/tasks/{task}")
    expect(note).to_have_value("")
    press(page, "Sign out")
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    assert page.evaluate("localStorage.length") == 0


def test_a_double_click_sends_a_note_once_and_the_same_words_can_be_sent_anew(page, ada):
    task, sent = ada.add("Task")["id"], []
    page.on("request", lambda request: request.method == "POST" and sent.append(request))
    page.goto(f"/tasks/{task}")
    for count in (1, 2):
        page.get_by_role("textbox", name="Note", exact=True).fill("again")
        page.locator("form[action$='/note'] button").dblclick(delay=20)
        expect(page.locator("#notes .count")).to_have_text(str(count))
    assert (len(sent), ada.show(task)["notes_total"]) == (2, 2)


def test_a_resent_form_acts_once_and_a_refused_one_can_be_sent_again(http, site, ada):
    task, browser = ada.add("Task")["id"], http()
    key = re.search(r'name="key" value="(\w+)"', browser.get(site.sign_in_link).text)[1]
    form = {"key": key, "once": "0123456789", "note": "steer"}

    def send(_=None):
        return browser.post(f"/tasks/{task}/retry", data=form, allow_redirects=False).status_code

    ada.done(task)
    assert send() == 409
    ada.update(task, status="in_progress", reason="reopen")
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(send, range(4))) == {303}
    assert ada.show(task)["notes_total"] == 1


def test_a_task_is_added_once_even_if_the_server_has_forgotten_the_form(http, site, owner, monkeypatch):
    monkeypatch.setattr("taskdb.web.console.once._MOST_REMEMBERED", 0)
    browser = http()
    key = re.search(r'name="key" value="(\w+)"', browser.get(site.sign_in_link).text)[1]

    def send(once):
        form = {"key": key, "once": once, "content": "Renew it", "not_before": "in 2 hours"}
        return browser.post("/new", data=form).url.partition("?")[0]

    first = send("0123456789")
    # Long enough for the same words to mean another time.
    time.sleep(1.1)
    assert first == send("0123456789") != send("9876543210")
    assert owner.list()["total"] == 2
