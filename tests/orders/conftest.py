import pytest


@pytest.fixture
def cy(store):
    return store.client("cy")


@pytest.fixture
def funded(admin):
    for name in ("ada", "bob", "cy"):
        admin.grant(name, 100)
