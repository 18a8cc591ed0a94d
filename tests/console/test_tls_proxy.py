"""The console behind a real nginx, with the configuration that the docs give."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.serving import NGINX, documented_proxy, free_port, serving
from tests.web.conftest import Caller

pytestmark = pytest.mark.skipif(NGINX is None, reason="needs nginx")


def test_signing_in_forms_and_the_feed_work_behind_tls(browser, owner_cli, ada, tmp_path):
    inner, outer = free_port(), free_port()
    url, task = f"https://localhost:{outer}", ada.add("Renew the certificate")["id"]
    with (
        documented_proxy(tmp_path, outer, inner),
        browser.new_context(ignore_https_errors=True) as context,
        Caller(f"http://127.0.0.1:{inner}") as direct,
    ):
        page, visited = context.new_page(), []
        page.on("request", lambda request: visited.append(request.url))
        with serving("--port", inner, "--url", url) as served:
            page.goto(f"{url}/tasks/{task}")
            expect(page).to_have_url(f"{url}/login?next=/tasks/{task}")
            page.get_by_label("Link or token").fill(served["sign_in"])
            page.get_by_role("button", name="Sign in").click()
            expect(page).to_have_url(f"{url}/tasks/{task}")
            (cookie,) = [cookie for cookie in context.cookies() if cookie["value"].startswith("tdb_")]
            assert (cookie["secure"], cookie["httpOnly"], cookie["sameSite"]) == (True, True, "Lax")

            # A buffered feed would give no pulse.
            expect(page.locator("#connection")).to_have_text("Live")
            ada.note(task, "From the agent")
            expect(page.get_by_text("From the agent").first).to_be_visible()
            page.locator("form[action$='/note'] [name=text]").fill("From the phone")
            page.locator("form[action$='/note'] button").first.click()
            expect(page.locator("p, li").get_by_text("From the phone").first).to_be_visible()

            token = owner_cli("token", "add", "ada").out.strip()
            upload = {"data": bytes(2 * 2**20), "headers": {"Authorization": f"Bearer {token}"}}
            assert context.request.post(f"{url}/v1/artifacts", **upload).ok

            spoofed = {"X-Forwarded-Proto": "http", "X-Forwarded-Host": "a.invalid", "Forwarded": "host=a.invalid"}
            answer = direct.post("/login", data={"token": token}, headers=spoofed, allow_redirects=False)
            assert (answer.headers["location"], "Secure" in answer.headers["set-cookie"]) == ("/", True)
            session = {"Cookie": f"{cookie['name']}={cookie['value']}"}
            form = {"key": page.locator("[name=key]").first.input_value(), "once": "0123456789", "text": "Again"}
            noted = direct.post(f"/tasks/{task}/note", data=form, headers=session, allow_redirects=False)
            assert re.match("taskdb_sent=.*; Secure", noted.headers["set-cookie"])
            page.goto(f"{url}/tasks?repo=shop"), page.goto(f"{url}/tasks/{task}")
            expect(page.locator("#connection")).to_have_text("Live")
            assert {each["secure"] for each in context.cookies()} == {True}
            assert direct.get("/", headers={"Host": "a.invalid", "X-Forwarded-Host": "localhost"}).status_code == 403
            assert direct.post("/login", headers=spoofed | {"Origin": "http://a.invalid"}).status_code == 403

        # nginx now answers 502.
        expect(page.locator("#connection")).to_have_text("Offline")
        ada.note(task, "While it was away")
        with serving("--port", inner, "--url", url):
            expect(page.locator("#connection")).to_have_text("Live")
            expect(page.get_by_text("While it was away").first).to_be_visible()
            page.get_by_role("button", name="Sign out").click()
            expect(page.get_by_label("Link or token")).to_be_visible()
            assert page.goto(served["sign_in"]).status == 403
        assert [address for address in visited if not address.startswith(f"{url}/")] == []
