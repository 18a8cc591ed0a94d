import json
from contextlib import ExitStack

import mcp
import pytest
from anyio.from_thread import start_blocking_portal

from task_mcp.server import SETS, build_server
from task_mcp.session import Session


@pytest.fixture
def tools_of(store):
    """Starts a server with every tool for a profile. Its function returns a tool's structured result, or its error."""
    with ExitStack() as stack:
        portal = stack.enter_context(start_blocking_portal())

        def start(profile):
            session = stack.enter_context(Session(profile, dsn=store.dsn(profile)))
            server = build_server([tool for tools in SETS.values() for tool in tools], lambda _: session)
            client = stack.enter_context(portal.wrap_async_context_manager(mcp.Client(server)))

            def call(name, /, **arguments):
                result = portal.call(client.call_tool, name, arguments)
                assert json.loads(result.content[0].text) == result.structured_content
                assert result.is_error == ("error" in result.structured_content)
                return result.structured_content

            return call

        yield start


@pytest.fixture
def call(tools_of):
    return tools_of("ada")
