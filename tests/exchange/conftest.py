import json

import pytest

from taskdb.exchange import export_tasks, import_tasks


@pytest.fixture
def bring(ada, tmp_path):
    """Imports text, or records as JSON Lines."""

    def run(content, client=ada, **options):
        text = content if isinstance(content, str) else "".join(json.dumps(record) + "\n" for record in content)
        (tmp_path / "input").write_text(text, newline="")
        return import_tasks(client, tmp_path / "input", **options)

    return run


@pytest.fixture
def stored(ada):
    """The exported tasks, by title."""
    return lambda client=ada: {task["content"]: task for task in export_tasks(client)}
