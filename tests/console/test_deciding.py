"""One decision, on the item that was read."""

from uuid import uuid4

import pytest
from playwright.sync_api import expect

from tests.support.deciding import (
    asking,
    card,
    confirm,
    failed,
    in_review,
    middle_of,
    new_file,
    open_live,
    press,
    propose,
    tap,
    within_a_moment,
)
from tests.support.orders import deliver


def test_a_double_tap_decides_one_card(page, ada, bob):
    questions = [asking(ada, title) for title in ("First", "Second")]
    orders = [in_review(ada, bob, title) for title in ("Order one", "Order two")]
    open_live(page)
    place = middle_of(card(page, "First").get_by_role("button", name="That"))
    tap(page, place), tap(page, place)
    expect(card(page, "First")).to_contain_text("Answered: That")
    expect(page.locator("#needs .count")).to_have_text("3")
    tap(page, place)

    with within_a_moment(page):
        press(card(page, "Order one"), "Accept")
        # The second tap of a pair may fall on the dialog's own button.
        tap(page, middle_of(page.locator("#confirm [value=yes]")))
        expect(page.get_by_role("dialog")).to_contain_text("Accept “Order one”?")
    assert ada.show(orders[0])["status"] == "review"
    with within_a_moment(page):
        confirm(page, "Accept")
        # Or on a button that was behind the dialog.
        tap(page, middle_of(card(page, "Order two").get_by_role("button", name="Send back")))
    expect(card(page, "Order one")).to_contain_text("Accepted.")
    assert [ada.show(order)["status"] for order in orders] == ["completed", "review"]
    assert [ada.questions(task)["items"][0]["answer"] for task in questions] == ["That", None]


def test_a_tap_just_as_an_update_arrives_decides_the_card_that_was_read(page, ada, owner):
    first, read, last = (failed(ada, title) for title in ("Third", "Second", "First"))
    open_live(page)
    button = card(page, "Second").get_by_role("button", name="Retry")
    place = middle_of(button)
    # One that sorts above it comes, the one above it goes, and the summary grows.
    asking(ada, "Newer"), owner.retry(last)
    ada.call("worker_report", {"id": str(uuid4()), "state": "parked", "reason": "It has met its usage limit. " * 5})
    owner.note(first, "an event")
    page.wait_for_function(
        "() => document.querySelector('#summary .notice') && document.querySelector('[data-state=stale]')"
    )
    tap(page, place)
    expect(card(page, "Second")).to_contain_text("Queued.")
    assert middle_of(card(page, "Second").locator("button.primary")) == pytest.approx(place, abs=1)
    assert [ada.show(task)["status"] for task in (first, read)] == ["failed", "pending"]
    expect(card(page, "First")).to_contain_text("Out of date")
    expect(page.locator(".decision .title")).to_have_text(["First", "Second", "Third", "Newer"])
    press(page, "1 new below")
    expect(card(page, "Newer")).to_be_in_viewport()


def test_a_card_that_missed_an_update_is_refused_and_says_so(page, ada, bob, owner):
    broken, order = failed(ada, "Broken"), in_review(ada, bob, "Order")
    change = ada.add("Change", tags=["to-land"])["id"]
    propose(ada, new_file("read.py", ["what was read"]))
    page.route("**/feed*", lambda route: route.abort())
    page.route(
        lambda url: url.endswith("/"),
        lambda route: route.abort() if route.request.resource_type == "fetch" else route.continue_(),
    )
    page.goto("/")
    owner.retry(broken), ada.claim(broken, start=True)
    owner.verdict(order, False, retry=True), deliver(bob, order, "other work")
    owner.answer(change, option=2), propose(ada, new_file("unread.py", ["never seen"]))

    card(page, "Broken").get_by_role("textbox").fill("my note")
    press(card(page, "Broken"), "Retry")
    press(card(page, "Order"), "Accept"), confirm(page, "Accept")
    press(card(page, "Change"), "Land"), confirm(page, "Land")
    expect(page.get_by_text("Out of date, so nothing was done")).to_have_count(3)
    expect(card(page, "Broken").get_by_role("textbox")).to_have_value("my note")
    assert [ada.show(task)["status"] for task in (broken, order)] == ["in_progress", "review"]
    assert not ada.show(change)["landing"]["approved"]


def test_a_tasks_page_never_swaps_the_diff_beside_a_land_button(page, ada, owner):
    task = ada.add("Change", tags=["to-land"])["id"]
    propose(ada, new_file("old.py", [f"old {n}" for n in range(2000)]))
    open_live(page, f"/tasks/{task}")
    page.get_by_role("textbox", name="Words for the agent").fill("half a thought")
    owner.answer(task, option=2), propose(ada, new_file("new.py", ["new"]))
    old, new = page.locator(".decision").first, page.locator(".decision").nth(1)
    expect(new).to_contain_text("new.py")
    expect(old).to_contain_text("Out of date")
    old.get_by_text("old.py").click()
    expect(old).to_contain_text("replaced by a newer one")
    expect(new.get_by_role("textbox")).to_have_value("half a thought")
    press(new, "Land"), confirm(page, "Land")
    expect(new).to_contain_text("Approved.")
    assert ada.show(task)["landing"]["approved"]


def test_cancelling_a_story_says_how_many_slices_go_and_takes_no_more(page, ada):
    story = ada.add("Story", kind="story")["id"]
    ada.add("One", parent_id=story), ada.add("Two", parent_id=story)
    open_live(page, f"/tasks/{story}")
    page.locator("#cancel summary").click()
    press(page, "Cancel it")
    expect(page.get_by_role("dialog")).to_contain_text("2 open slices will be cancelled with it.")
    ada.add("Three", parent_id=story)
    confirm(page, "Cancel it")
    expect(page.get_by_text("has changed since you read it")).to_be_visible()
    assert ada.show(story)["would_cancel_total"] == 3


def test_a_button_that_an_update_has_changed_takes_no_tap_at_once(page, ada):
    task = failed(ada, "Broken")
    open_live(page, f"/tasks/{task}")
    with within_a_moment(page):
        ada.retry(task), ada.claim(task, start=True), ada.fail(task, "In a new way")
        expect(page.locator(f"form[action$=retry] [value='{ada.show(task)['revision']}']")).to_be_attached()
        tap(page, middle_of(page.locator("form[action$=retry] button")))
    page.reload()
    assert ada.show(task)["status"] == "failed"
