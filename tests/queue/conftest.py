import pytest


@pytest.fixture
def crew(admin):
    """A team of ada and bob, without cy."""
    return admin.add_team("crew", ["ada", "bob"])["name"]
