"""The console in a real Chromium."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.web.conftest import http, site  # noqa: F401

FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


# Not for the whole session: Playwright's event loop would be in the way of other tests' own.
@pytest.fixture(scope="module")
def browser():
    if (chromium := shutil.which("chromium") or shutil.which("google-chrome")) is None:
        pytest.skip("needs chromium on the PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=FLAGS)
        expect.set_options(timeout=20_000)
        yield browser
        browser.close()


@pytest.fixture(params=[(390, "dark"), (1280, "light")], ids=["phone", "desktop"])
def page(request, browser, site):  # noqa: F811
    """Signed in as the owner. A script's error fails the test. `looks_right` adds the other two pairings."""
    width, scheme = request.param
    context = browser.new_context(
        base_url=site.url, viewport={"width": width, "height": 844}, color_scheme=scheme, has_touch=width < 500
    )
    page, faults = context.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.goto(site.sign_in_link)
    yield page
    context.close()
    assert faults == []
