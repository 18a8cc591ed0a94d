import pytest


@pytest.fixture
def cy(store):
    return store.client("cy")


@pytest.fixture
def owner(store):
    return store.client("owner")


@pytest.fixture
def funded(admin):
    for name in ("ada", "bob", "cy"):
        admin.grant(name, 100)
