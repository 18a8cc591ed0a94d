import pytest

from tests.mcp_server.conftest import call, tools_of  # noqa: F401 (fixtures)
from tests.support.clones import clone
from tests.web.conftest import http, site  # noqa: F401 (fixtures)


@pytest.fixture
def acme(tmp_path):
    return clone(tmp_path / "acme/api", origin="https://ada:s3cret@example.com/acme/api.git")


@pytest.fixture
def zenith(tmp_path):
    return clone(tmp_path / "zenith/api", origin="git@example.com:zenith/api.git")


@pytest.fixture
def inside(cli, monkeypatch):
    """Runs a command in a folder, and stays there."""

    def run(folder, *arguments):
        monkeypatch.chdir(folder)
        return cli(*arguments)

    return run
