import pytest

from tests.support.looks import looks_right


def test_every_page_looks_right(page, ada):
    task = ada.add("A task", due="2127-01-31", tags=["ux"])["id"]
    for address in ("/", "/board", "/agents", "/tasks", "/facts", "/runs", "/health", "/new", f"/tasks/{task}"):
        page.goto(address)
        looks_right(page)


def test_the_check_of_looks_can_fail(page):
    page.goto("/runs")
    page.evaluate("document.querySelector('main').append(document.createElement('button'))")
    with pytest.raises(AssertionError, match="button-name"):
        looks_right(page)
