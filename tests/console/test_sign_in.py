"""Sign-in links, sessions, and the way back to the page that was asked for."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.looks import looks_right
from tests.support.store import in_background


def key_of(response):
    return re.search(r'name="key" value="(\w+)"', response.text)[1]


def is_signed_in(browser):
    return browser.get("/pulse").status_code == 204


def test_a_link_is_one_session_that_previews_neither_get_nor_use_up(http, site):
    for headers in ({"User-Agent": "TelegramBot (like TwitterBot)"}, {"Sec-Purpose": "prefetch"}):
        assert not http().get(site.sign_in_link, headers=headers, allow_redirects=False).cookies
    assert [token["label"] for token in site.admin.tokens()["items"]] == ["console link"]
    for _ in range(3):
        (browser := http()).get(site.sign_in_link)
        assert is_signed_in(browser)
    assert [token["label"] for token in site.admin.tokens()["items"]] == ["console sign-in"]


@pytest.mark.parametrize("ending", ["sign out", "revoke by id", "revoke by name", "revoke unopened"])
def test_a_link_ends_with_its_session(http, site, ending):
    browser, link = http(), site.sign_in_link
    first = ending == "revoke unopened" or browser.get(link)
    if ending == "sign out":
        browser.post("/logout", data={"key": key_of(first)})
    else:
        site.admin.revoke_tokens(site.admin.tokens()["items"][0]["id"] if ending == "revoke by id" else "owner")
    assert (browser.get(link).status_code, is_signed_in(browser), site.admin.tokens()["total"]) == (403, False, 0)


def test_a_link_lasts_15_minutes_its_session_30_days_and_the_cli_makes_another(http, site, store, task_db):
    browser, late = http(), http()
    browser.get(site.sign_in_link)
    store.move_clock("16 minutes")
    assert (late.get(site.sign_in_link).status_code, is_signed_in(browser)) == (403, True)
    late.post("/login", data={"token": task_db("token", "link").out})
    assert is_signed_in(late)
    store.move_clock("31 days")
    assert not is_signed_in(browser)


def test_a_session_from_a_token_and_its_phone_have_no_more_than_that_token(http, site, store):
    token, laptop, phone = site.admin.add_token("bob", expires_in="1h")["token"], http(), http()
    shown = laptop.post("/phone", data={"key": key_of(laptop.post("/login", data={"token": token}))})
    assert ">bob</a>" in phone.get(re.search(r'id="link">([^<]+)', shown.text)[1]).text
    assert len({token["expires_at"] for token in site.admin.tokens()["items"]}) == 1
    site.admin.revoke_tokens(token)
    assert (is_signed_in(laptop), is_signed_in(phone)) == (False, False)


def test_signing_out_ends_the_feed_and_unopened_links_but_not_the_pasted_token(http, site):
    program, browser = http("ada"), http()
    key = key_of(browser.post("/login", data={"token": program.token}))
    unopened = re.search(r'id="link">([^<]+)', browser.post("/phone", data={"key": key}).text)[1]
    with browser.get("/feed", stream=True) as feed:
        read_to_the_end = in_background(lambda: feed.content)
        browser.post("/logout", data={"key": key})
        read_to_the_end.result(10)
    assert (http().get(unopened).status_code, program.get("/v1/whoami").status_code) == (403, 200)


def test_signing_in_returns_only_to_a_page_of_this_site(http):
    token = http("ada").token

    def arrival(wanted):
        return http().post("/login", data={"token": token, "next": wanted}, allow_redirects=False).headers["location"]

    elsewhere = ["//a.invalid", "https://a.invalid", "/\\a.invalid", "/\t/a.invalid", "javascript:x", "/login?code=x"]
    assert {arrival(wanted) for wanted in elsewhere} == {"/"}
    assert arrival("/tasks?q=a%26b&status=open") == "/tasks?q=a%26b&status=open"


def test_a_form_that_outlasted_its_session_returns_to_its_page(http, site, ada):
    task = f"/tasks/{ada.add('task')['id']}"
    assert http().post(f"{task}/note", headers={"Referer": site.url + task}).url == f"{site.url}/login?next={task}"


def test_a_phone_signs_in_from_a_task_link_and_signs_out_alone(page, browser, site, ada):
    task = f"{site.url}/tasks/{ada.add('Rotate the keys')['id']}"
    page.get_by_role("link", name="owner", exact=True).click()
    page.get_by_role("button", name="Show a link").click()
    link = page.locator("#link").inner_text()
    looks_right(page, "phone-link")

    with browser.new_context(viewport=page.viewport_size) as phone:
        first, second = phone.new_page(), phone.new_page()
        first.goto(task)
        looks_right(first, "sign-in")
        second.goto(link)
        expect(second).to_have_url(task)
        # A page of no site stands in for another app.
        first.goto(f"data:text/html,<a href='{task}'>open</a>")
        first.get_by_role("link").click()
        expect(first.locator("#connection")).to_have_text("Live")
        second.get_by_role("button", name="Sign out").click()
        expect(first).to_have_url(re.compile(r"/login\?next="))
    page.goto("/board")
    expect(page.locator("#connection")).to_have_text("Live")
