import re

import pytest

from task_mcp import compact
from taskdb.errors import Conflict
from taskdb.web.links import linked
from tests.support.graphs import copies, wait
from tests.support.landing import land
from tests.support.orders import deliver, post


@pytest.mark.parametrize(
    "text",
    ["javascript://example.test/%0Aalert(1)", "ftp://example.test", "://x www.example.com a@example.com //example.com"],
)
def test_only_web_addresses_become_links(text):
    assert "<a" not in linked(text)


def test_a_link_leaves_the_text_around_it_as_text():
    html = linked(
        '<b>(https://example.test/a_(b))</b> https://example.test/"onclick="x" https://example.test/\u202egpj'
    )
    assert html.startswith('&lt;b&gt;(<a class="in-text" href="https://example.test/a_(b)" ')
    assert '"onclick' not in html
    assert html.count("<a ") == 2


def test_a_blocker_that_the_reader_cannot_see_has_no_title(http, site, ada):
    secret, shared = ada.add("A private plan")["id"], ada.add("A shared step", assignee="bob")["id"]
    task, browser = ada.add("task", assignee="bob", depends_on=[secret, shared])["id"], http()
    browser.post("/login", data={"token": site.admin.add_token("bob")["token"]})
    html = browser.get(f"/tasks/{task}").text
    heading = html[html.index('id="heading"') : html.index('id="steering"')]
    assert ("A shared step" in heading, "can't see" in heading, "A private plan" in html) == (True, True, False)


def test_a_large_story_shows_what_matters_and_pages_through_the_rest(http, site, ada):
    slices = [{"key": f"k{n}", "content": f"Slice {n}.", "depends_on": [f"k{n % 20}"] * (n >= 20)} for n in range(120)]
    plan, browser = ada.plan(slices, story="Large"), http()
    ada.done(plan["ids"]["k19"]), ada.start(plan["ids"]["k119"])
    browser.get(site.sign_in_link)
    first, *pages = (
        browser.get(f"/tasks/{plan['story']}{query}").text for query in ("", *(f"?slices={n}" for n in (0, 50, 100)))
    )
    assert (first.count('<li id="slice-'), "<bdi>Slice 119." in first, "<bdi>Slice 19." in first) == (50, True, False)
    assert all(sum(f"<bdi>Slice {n}." in page for page in pages) == 1 for n in range(120))


def test_a_task_with_many_others_counts_them_and_leads_to_the_rest(http, site, store, ada):
    first, last, browser = ada.add("first")["id"], ada.add("last")["id"], http()
    many = copies(store, ada.add("In between"), 230)
    wait(store, many + [last] * 230, [first] * 230 + many)
    browser.get(site.sign_in_link)
    page = browser.get(f"/tasks/{first}").text
    assert (page.count("In between"), '<a href="?all=true">and 210 more</a>' in page) == (20, True)
    assert browser.get(f"/tasks/{first}?all=true").text.count("In between") == 230
    assert "It waits for over 190 more." in browser.get(f"/tasks/{last}").text
    cut, whole = (http("ada").get(f"/v1/tasks/{first}{query}").json() for query in ("", "?all=true"))
    assert (len(cut["blocks"]), cut["blocks_total"], len(cut["warnings"]), len(whole["blocks"])) == (200, 230, 1, 230)


def test_an_edit_is_refused_if_its_field_has_changed(ada):
    task = ada.add("old")["id"]
    edit = {"id": task, "changes": {"content": "mine"}, "was": {"content": "old"}}
    ada.update(task, content="theirs")
    with pytest.raises(Conflict, match="content"):
        ada.call("task_edit", edit)
    assert ada.call("task_edit", edit | {"was": {"content": "theirs", "due": None}})["content"] == "mine"


def test_handed_in_work_is_completed_only_while_it_stands(ada, bob, cli):
    def outcomes(task):
        return [attempt["outcome"] for attempt in ada.attempts(task)["items"]]

    deliver(bob, order := post(ada))
    assert outcomes(order) == ["in_review"]
    ada.verdict(order, False, retry=True)
    assert compact.detail(ada.show(order))["latest_attempt"]["status"] == "sent_back"
    for command in ("attempts", "show"):
        assert ("sent_back" in (said := cli(command, order).out), "completed," in said) == (True, False)
    deliver(bob, order)
    ada.verdict(order, True)
    assert outcomes(order) == ["sent_back", "completed"]
    task = ada.add("task", status="in_progress")["id"]
    ada.done(task), ada.start(task, "reopen")
    assert outcomes(task) == ["reopened", "running"]


def test_what_the_form_adds_reaches_the_agent_as_a_slice_or_a_series(http, site, ada):
    story, browser = ada.add("story", kind="story", repo="acme/api")["id"], http()
    browser.get(site.sign_in_link)
    browser.cookies.set("taskdb_zone", "Asia/Tokyo")
    html = browser.get(f"/new?story={story}").text
    assert re.findall(r'value="([^"]+)" selected', html) == ["acme/api", "ada"]
    form = {"key": re.search(r'name="key" value="(\w+)"', html)[1], "repo": "acme/api", "assignee": "ada"}
    browser.post("/new", data=form | {"content": "slice", "story": story})
    assert ada.claim(repo="acme/api")["parent_id"] == story
    assert "Repeat every: " in browser.post("/new", data=form | {"content": "tidy", "every": "blue moon"}).text
    assert "1 week in Asia/Tokyo" in browser.post("/new", data=form | {"content": "tidy", "every": "week"}).text


def test_the_page_and_the_stream_say_what_retention_removed(http, site, store, admin, ada):
    task = land(ada, ada.add("Proven")["id"])
    admin.retention(history="1d", diffs="1d")
    store.move_clock("2 days")
    admin.sweep()
    (browser := http()).get(site.sign_in_link)
    assert "earlier events, diff and checks&#39; output (by retention" in browser.get(f"/tasks/{task}").text
    assert "retention removed the diff" in browser.get(f"/tasks/{task}/diff").text.lower()
    with http("ada").get("/v1/events/stream?after=0", stream=True) as stream:
        first = next(line for line in stream.iter_lines(1) if line.startswith((b"event:", b"data:")))
    assert first == b"event: removed"
