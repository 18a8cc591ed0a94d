"""Searching, filtering, the board's columns, the figures, workers and runs, as the owner uses them."""

from uuid import uuid4

from playwright.sync_api import expect

from tests.support.looks import looks_right


def test_search_shows_where_it_matched_and_the_repository_follows_the_owner(page, ada):
    table = ada.add("Add the token table", repo="acme/api", tags=["ux"])["id"]
    ada.note(table, "The crash is in <b>src/app.py</b>, in load_user_profile.")
    ada.add("Send the reset e-mail", repo="acme/api", depends_on=[table], due="2127-01-31")
    ada.add("Split app.py", repo="zenith/api")
    titles = page.locator("#found .title")

    page.goto("/board")
    page.get_by_label("Search").fill("app.py")
    page.keyboard.press("Enter")
    expect(titles).to_have_text(["Split app.py", "Add the token table"])
    expect(page.locator(".match")).to_contain_text("In a note: The crash is in <b>src/app.py</b>")
    expect(page.locator("mark")).to_have_text(["app.py", "app.py"])
    looks_right(page, "search")

    expect(page.get_by_label("Repository").locator("option")).to_have_text(
        ["All repositories", "acme/api", "zenith/api"]
    )
    page.get_by_label("Repository").select_option("acme/api")
    expect(titles).to_have_text(["Add the token table"])
    titles.click()
    page.get_by_role("link", name="Board", exact=True).click()
    expect(page.locator(".card .title")).to_have_text(["Add the token table", "Send the reset e-mail"])
    page.get_by_label("Blocked").check()
    expect(page.locator(".card .title")).to_have_text(["Send the reset e-mail"])
    expect(page.locator(".card .blockers")).to_have_text("Waits for Add the token table")
    page.get_by_role("link", name="Clear filters").click()
    page.get_by_role("link", name="Tasks", exact=True).click()
    expect(titles).to_have_count(3)
    expect(page.locator("#found .blockers")).to_have_text("Waits for Add the token table")

    page.get_by_text("More filters").click()
    page.get_by_label("tag", exact=True).fill("#ux")
    page.keyboard.press("Enter")
    expect(titles).to_have_text(["Add the token table"])
    page.goto(f"/tasks?q={table[:8]}&repo=ACME/Api")
    expect(titles).to_have_text(["Add the token table"])
    expect(page.get_by_label("Repository")).to_have_value("acme/api")
    page.get_by_label("Select Add the token table").check()
    expect(page.locator("#selection")).to_contain_text("1 selected")


def test_the_board_hides_neither_new_nor_archived_work_and_counts_what_the_filter_selects(page, ada, bob):
    ada.plan([{"key": f"t{n}", "content": f"Backlog item {n}", "priority": 1} for n in range(30)])
    for title, repo in (("Shipped first", "site"), ("Shipped last", "api")):
        ada.add(title, repo=repo, status="completed")
    ada.save_end()
    ada.start(ada.add("Reopened", status="completed")["id"], reason="reopen")
    for status in ("paused", "cancelled"):
        ada.update(ada.add("Renew the certificate", due="2127-01-31", status="in_progress")["id"], status=status)
    page.goto("/board")
    ada.add("Brand new", due="2127-01-31", assignee="bob")
    expect(page.locator(".todo .title").first).to_have_text("Brand new")
    expect(page.locator(".done .title")).to_have_text(["Shipped last", "Shipped first"])
    expect(page.locator("#figures")).to_contain_text("2 completed and")
    looks_right(page, "board")
    page.get_by_role("link", name="Show more").click()
    expect(page.locator(".todo .card")).to_have_count(31)

    page.set_viewport_size({"width": 1024, "height": 768})
    heights = page.locator(".card .due, .card .meta > *").evaluate_all(
        "parts => parts.map((part) => part.offsetHeight)"
    )
    assert max(heights) < 25
    page.get_by_label("Repository").select_option("site")
    expect(page.locator("#figures")).to_contain_text("1 completed and")
    page.goto("/tasks?status=completed&repo=")
    expect(page.locator("#found .title")).to_have_text(["Shipped last", "Shipped first"])


def test_the_agents_page_shows_each_worker_and_a_lease_that_ran_out(page, store, ada, bob):
    def report(host, **state):
        given = {"id": str(uuid4()), "host": host, "repo": "acme/api", "branch": "night", "agents": ["claude"]}
        ada.call("worker_report", given | state)

    bob.claim(lost := ada.add("Migrate the sessions", assignee="bob")["id"], lease=60)
    report("laptop", slots=[{"task_id": lost, "stage": "agent"}], usage={"cost_usd": 0.4})
    store.move_clock("2 minutes")
    ada.plan([{"key": f"t{n}", "content": f"Backlog item {n}"} for n in range(510)])
    busy = ada.add("Add the token table", status="in_progress")["id"]
    report("desk", slots=[{"task_id": busy, "stage": "checking: pytest -q"}], usage={"cost_usd": 3.5})
    report("mini", state="parked", reason="claude has reached its usage limit until 03:00.")
    report("cloud", state="stopped", reason="It reached its cost cap.", usage={"cost_usd": 20})
    page.goto("/agents")
    for state, said in {
        "vanished": ["laptop", "Migrate the sessions", "$0.40"],
        "running": ["Add the token table", "checking: pytest -q", "$3.50"],
        "parked": ["usage limit until 03:00", "No cost reported"],
        "stopped": ["its cost cap", "$20.00"],
    }.items():
        for words in (state, *said):
            expect(page.locator(f".worker.{state}")).to_contain_text(words)
    expect(page.locator(".lane .todo .count").first).to_have_text("510")
    expect(page.locator(".lane", has=page.get_by_role("heading", name="bob")).locator(".lapses")).to_contain_text(
        "Migrate"
    )
    looks_right(page, "agents")


def test_every_run_can_be_reached_and_a_long_input_hides_nothing(page, ada):
    first = ada.call("run_start", {"task": "oldest", "model": "m", "input": "long " * 4000 + "the end"})["id"]
    ada.call("run_finish", {"id": first, "output": {"answer": "forty-two"}})
    for _ in range(30):
        ada.call("run_start", {"task": "later", "model": "m", "input": "short"})
    page.goto("/runs")
    page.get_by_role("link", name="Older runs").click()
    page.get_by_text("oldest").click()
    expect(page.get_by_text("forty-two")).to_be_in_viewport()
    looks_right(page, "runs")
    page.get_by_role("link", name="All 20,007 characters").click()
    expect(page.locator(f"#input-{first}")).to_contain_text("the end")
