from tests.mcp_server.conftest import call, tools_of  # noqa: F401 (fixtures)
from tests.web.conftest import http, site  # noqa: F401 (fixtures)
