"""What forms.js and the server do for every form, and the navigation."""


def test_the_navigation_fits_with_text_twice_as_large(page):
    page.goto("/runs")
    page.evaluate("document.documentElement.style.fontSize = '200%'")
    assert page.evaluate("document.documentElement.scrollWidth") == page.viewport_size["width"]
    assert page.locator("header a").evaluate_all("all => all.every(a => a.getBoundingClientRect().right <= innerWidth)")
