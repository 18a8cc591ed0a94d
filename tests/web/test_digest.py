"""The digest, events since a time and a task's proof, over HTTP and in the console."""

import json
import uuid

from tests.support.landing import Checker, land
from tests.support.store import task_in


def test_the_digest_and_the_workers_follow_the_token(http, ada, store):
    done = task_in(ada, "completed")
    ada.call("worker_report", {"id": str(uuid.uuid4())})
    for name, expected in (("owner", [done]), ("bob", [])):
        caller = http(name)
        assert [item["id"] for item in caller.get("/v1/digest?since=8h").json()["completed"]] == expected
        assert caller.get("/v1/workers").json()["total"] == len(expected)
    assert caller.get("/v1/digest?since=soon").status_code == 400
    assert store.value("SELECT count(*) FROM tasks_internal.digest_readings") == 0


def test_events_are_listed_and_streamed_since_a_time(http, ada, store):
    ada.add("Old")
    store.move_clock("3 hours")
    new, caller = ada.add("New")["id"], http("ada")
    assert [event["task_id"] for event in caller.get("/v1/events?since=1h").json()["items"]] == [new]
    with caller.get("/v1/events/stream?since=1h", stream=True) as stream:
        data = next(line for line in stream.iter_lines(1) if line.startswith(b"data: {"))
    assert json.loads(data[6:])["task_id"] == new


def test_the_task_page_has_the_evidence_and_the_diff_as_text(site, http, ada):
    browser = http()
    browser.get(site.sign_in_link)
    page = browser.get(f"/tasks/{land(ada, ada.add('Proven')['id'])}").text
    assert "checked, and landed on night" in page
    assert "<pre>1 passed</pre>" in page
    task = ada.add("Open")["id"]
    Checker(ada).record(diff="diff --git a/x b/x\n--- a/x\n@@ -1 +1 @@\n--- old\n+<script>\u202e\n", diff_is_cut=True)
    page = browser.get(f"/tasks/{task}").text
    assert "<code><bdi>x</bdi></code>" in page
    assert '"removed" data-line="1"><span>--- old</span>' in page
    assert '"added" data-line="1"><span>+&lt;script&gt;\ufffd</span>' in page
    assert "only its start" in page
    assert "completed on somebody" in browser.get(f"/tasks/{task_in(ada, 'completed')}").text
