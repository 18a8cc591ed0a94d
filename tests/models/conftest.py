import pytest

from taskdb.models import pipeline
from tests.support.providers import FakeProviders


@pytest.fixture
def providers(monkeypatch):
    double = FakeProviders()
    for name, path in (("ANTHROPIC", ""), ("OPENAI", "/v1")):
        monkeypatch.setenv(f"{name}_BASE_URL", double.url + path)
        monkeypatch.setenv(f"{name}_API_KEY", "sk-very-secret")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setattr(pipeline, "_FIRST_BACKOFF_SECONDS", 0)
    yield double
    double.close()
