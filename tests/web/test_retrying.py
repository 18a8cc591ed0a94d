from tests.support.store import task_in


def test_it_works_over_http_and_in_the_console(ada, http):
    one, two, three = (task_in(ada, "failed") for _ in range(3))
    assert http("ada").post(f"/v1/tasks/{one}/retry", json={"note": "Again"}).json()["status"] == "pending"
    assert http("ada").post("/v1/retries", json={"ids": [two]}).json()["items"][0]["status"] == "pending"
    browser = http()
    browser.post("/login", data={"token": http("ada").token})
    page = browser.get(f"/tasks/{three}").text
    assert f'action="/tasks/{three}/retry"' in page
    browser.post(f"/tasks/{three}/retry", data={"key": page.split('name="key" value="')[1].split('"')[0], "note": ""})
    assert ada.show(three)["status"] == "pending"


def test_the_console_shows_acceptance_links_and_deferral_as_text(ada, http):
    task = ada.add("task", acceptance=["<b>bold</b>"], not_before="2097-01-31 09:00")["id"]
    ada.add_dependency(task, ada.add("other")["id"], type="duplicates")
    browser = http()
    browser.post("/login", data={"token": http("ada").token})
    page = browser.get(f"/tasks/{task}").text
    for words in ("&lt;b&gt;bold", "<dt>Duplicates</dt>", "deferred until 2097-01-31 09:00"):
        assert words in page
