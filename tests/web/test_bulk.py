import re

import pytest


@pytest.fixture
def send(http, site):
    browser = http()
    key = re.search(r'name="key" value="(\w+)"', browser.get(site.sign_in_link).text)[1]
    browser.cookies.set("taskdb_zone", "Asia/Tokyo")
    return lambda ids, action, **more: browser.post(
        "/tasks/bulk", data={"key": key, "id": ids, "action": action, **more}
    )


def test_each_task_gets_its_own_outcome_on_the_page_it_came_from(send, ada):
    failed, done = (ada.add(title, status="in_progress")["id"] for title in ("failed one", "done one"))
    ada.update(failed, status="failed")
    ada.done(done)
    answer = send([failed, done, "0000"], "retry", note="Use the cache", back="/tasks?status=open")
    assert "/tasks?status=open&outcome=" in answer.url
    for words in (
        "1 of 3 done",
        "Queued for another try.",
        f"Not changed: task {done[:8]} is completed",
        "No such task",
    ):
        assert words in answer.text
    assert (ada.show(failed)["status"], ada.show(failed)["notes"][0]["text"]) == ("pending", "Use the cache")


def test_priority_and_deferral_take_their_value_and_the_browsers_zone(send, ada):
    task = ada.add("task")["id"]
    assert "Its priority is now urgent." in send([task], "priority", value="3").text
    assert "Deferred until 2127-01-31 09:00." in send([task], "defer", not_before="2127-01-31 09:00").text
    assert ada.show(task)["not_before"] == "2127-01-31T00:00:00+00:00"
    refused = send([task], "defer", not_before="someday")
    assert (refused.status_code, 'value="someday"' in refused.text, task in refused.text) == (400, True, True)
    assert "has passed" in send([task], "defer", not_before="yesterday").text
    send([task], "defer", not_before="now")
    assert not ada.show(task)["blocked"]


def test_a_cancel_asks_first_and_counts_the_slices(send, ada):
    story = ada.plan([{"key": key, "content": key} for key in "ab"], story="story")["story"]
    assert "Open slices that go with it: 2." in send([story], "cancel", ask="1").text
    assert ada.show(story)["status"] == "pending"
    assert "Cancelled. Also cancelled: 2." in send([story], "cancel").text


def test_the_way_back_stays_on_this_site(send, site):
    for back in ("//localhost", "/\\localhost", "localhost"):
        assert send([], "retry", back=back).url.startswith(f"{site.url}/?outcome=")
