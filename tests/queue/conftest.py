import pytest

from taskdb import Admin


@pytest.fixture
def admin(store):
    return store.enter_context(Admin(dsn=store.admin_dsn))


@pytest.fixture
def crew(admin):
    """A team of ada and bob, without cy."""
    return admin.add_team("crew", ["ada", "bob"])["name"]
