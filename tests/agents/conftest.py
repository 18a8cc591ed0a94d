import pytest

from tests.support.real_agents import real_agent


@pytest.fixture
def agent(request, store):
    """The real agent of the class that the test is parametrized with, set up to reach the store as ada."""
    if not store.params("ada").get("host", "/").startswith("/"):
        pytest.skip("only a Unix socket to the store crosses into the agent's network namespace")
    with real_agent(request.param) as agent:
        agent.environment |= {"AGENT_NAME": "ada", "TASKS_DSN": store.dsn("ada"), "TASKS_HOME": f"{agent.home}/tasks"}
        yield agent
